//! One metric against one swept path: a panel for each network, and a line for each scheme, with its 95% band.

use plotters::prelude::*;
use plotters::series::DashedLineSeries;
use plotters::style::text_anchor::{HPos, VPos};

use super::ruler::Ruler;
use super::style::{self, Chart, GRID, INK, Key, LINE, PADDING, PlotError, TEXT, font};
use crate::grid::{Axis, Point};
use crate::results::Cell;
use crate::study::Scheme;
use crate::{Estimate, Results};

/// The height of a panel's data, in pixels.
const HEIGHT: i32 = 280;
/// Its width, alone and beside another.
const WIDE: i32 = 632;
const NARROW: i32 = 352;
const BAND_OPACITY: f64 = 0.2;

/// The cells along one path, with the others held.
pub(super) struct Slice<'r> {
    pub(super) axis: &'r Axis,
    pub(super) held: Point,
    place: usize,
    /// The networks on which the path applies, each with its cells.
    panels: Vec<(&'r str, Vec<&'r Cell<'r>>)>,
}

impl<'r> Slice<'r> {
    /// The others are held at their first values, or at the first under which this path applies.
    pub(super) fn along(results: &'r Results<'_>, place: usize) -> Option<Self> {
        let axis = Some(&results.study.grid.axes[place]).filter(|axis| axis.values.len() > 1)?;
        let varied = results.cells.iter().filter(|cell| cell.point[place].is_some());
        let mut held = varied.map(|cell| Vec::from_iter(cell.point.iter().map(|value| value.or(Some(0))))).min()?;
        held[place] = None;
        let cells = Vec::from_iter(results.cells_at(&held));
        let on = |network| (network, Vec::from_iter(cells.iter().copied().filter(|cell| cell.network == network)));
        let panels = results.study.networks().into_iter().map(on);
        let panels = panels.filter(|(_, cells)| cells.iter().any(|cell| cell.point[place].is_some())).collect();
        Some(Self { axis, held, place, panels })
    }
}

/// One scheme on one network.
struct Line {
    /// From left to right. A scheme that lacks the path has its one value at both ends.
    points: Vec<(f64, Option<Estimate>)>,
    is_unchanged: bool,
}

impl Line {
    fn new(cells: impl Iterator<Item = (Option<usize>, Option<Estimate>)>, ruler: &Ruler) -> Self {
        let mut line = Self { points: Vec::new(), is_unchanged: false };
        for (value, estimate) in cells {
            match value {
                Some(value) => line.points.push((ruler.places[value], estimate)),
                None => line = Self { points: vec![(0.0, estimate), (1.0, estimate)], is_unchanged: true },
            }
        }
        line.points.sort_by(|a, b| a.0.total_cmp(&b.0));
        line
    }

    /// The stretches in which `height` is defined.
    fn stretches<T>(&self, height: impl Fn(Estimate) -> Option<T>) -> Vec<Vec<(f64, T)>> {
        let point = |(x, estimate): &(f64, Option<Estimate>)| Some((*x, height((*estimate)?)?));
        let stretches = self.points.split(|it| point(it).is_none()).filter(|stretch| !stretch.is_empty());
        stretches.map(|stretch| stretch.iter().filter_map(point).collect()).collect()
    }
}

/// `None` if the metric is undefined all along the slice.
pub(super) fn draw(
    results: &Results<'_>,
    connector: usize,
    metric: usize,
    slice: &Slice<'_>,
) -> Result<Option<String>, PlotError> {
    let (study, definition) = (results.study, &results.metrics[metric]);
    let [left, top, right, bottom] = PADDING;
    let columns = match slice.panels.len() {
        _ if Ruler::wanted_pixels(slice.axis) > NARROW => 1,
        0 | 1 => 1,
        2 | 4 => 2,
        _ => 3,
    };
    let pixels = if columns == 1 { WIDE } else { NARROW };
    let width = left + pixels + right;
    let ruler = Ruler::new(slice.axis, pixels);
    let lines_of = |(_, cells): &(&str, Vec<&Cell<'_>>)| {
        let by_scheme = cells.chunk_by(|a, b| a.scheme == b.scheme);
        let point = |cell: &&Cell<'_>| (cell.point[slice.place], cell.estimate(connector, metric));
        Vec::from_iter(by_scheme.map(|cells| Line::new(cells.iter().map(point), &ruler)))
    };
    let panels = Vec::from_iter(slice.panels.iter().map(lines_of));
    let estimates = Vec::from_iter(panels.iter().flatten().flat_map(|line| &line.points).filter_map(|point| point.1));
    if estimates.is_empty() {
        return Ok(None);
    }
    let ends = estimates.iter().flat_map(|it| [-1.0, 1.0].map(|side| it.mean + side * it.margin.unwrap_or(0.0)));
    let (low, high) = style::extent(ends.chain([0.0]));

    let key = |(place, scheme): (usize, &Scheme)| match panels.iter().all(|it| it[place].is_unchanged) {
        true => (Key::Dashes(style::colour(place)), format!("{} (unchanged)", scheme.name)),
        false => (Key::Stroke(style::colour(place)), scheme.name.clone()),
    };
    let keys = Vec::from_iter(study.schemes.iter().enumerate().map(key));
    let legend = Vec::from_iter(keys.iter().map(|(key, name)| (*key, name.as_str())));
    let bands = if estimates.iter().any(|it| it.margin.is_some()) { ", with 95% bands" } else { "" };
    let (of, held) = (study.connectors()[connector], study.grid.describe(&slice.held));
    let title = format!("{} of {of}{bands}{held}", definition.name);

    let name = |(network, _): &(&str, _)| style::wrap(&format!("network {network}"), TEXT, pixels);
    let names = Vec::from_iter(slice.panels.iter().map(name));
    let x_title = style::wrap(&ruler.title, TEXT, pixels + 2 * right);
    let heading = 10 + LINE * names.iter().map(Vec::len).max().unwrap_or(1) as i32;
    let ticks = LINE * ruler.ticks.iter().map(|(_, lines)| lines.len()).max().unwrap_or(1) as i32;
    let extra = ticks + LINE * (x_title.len() as i32 - 2);
    let rows = panels.len().div_ceil(columns);
    let size = (columns as i32 * width, rows as i32 * (heading + top + HEIGHT + bottom + extra));

    let svg = style::canvas(&title, &legend, size, |area| {
        for ((panel, lines), name) in area.split_evenly((rows, columns)).iter().zip(&panels).zip(&names) {
            let (centred, middle) = (font(TEXT, (HPos::Center, VPos::Top)), left + pixels / 2);
            style::draw_lines(panel, name, &centred, (middle, 12))?;
            let (inside, y_title) =
                (panel.margin(heading, extra, 0, 0), format!("{} ({})", definition.name, definition.unit));
            // A little room below keeps a line at zero off the axis.
            let (floor, ceiling) = (low - 0.03 * (high - low), high + 0.05 * (high - low));
            let mut chart = style::chart(&inside, [0.0..1.0, floor..ceiling], ["", &y_title], 0)?;
            let axis = heading + top + HEIGHT;
            for (place, text) in &ruler.ticks {
                chart.plotting_area().draw(&PathElement::new([(*place, floor), (*place, ceiling)], GRID))?;
                let x = left + (place * f64::from(pixels - 1)) as i32;
                panel.draw(&PathElement::new([(x, axis), (x, axis + 5)], INK))?;
                style::draw_lines(panel, text, &font(TEXT - 1, (HPos::Center, VPos::Top)), (x, axis + 10))?;
            }
            style::draw_lines(panel, &x_title, &centred, (middle, axis + ticks + 15))?;
            lines.iter().zip(0..).try_for_each(|(line, scheme)| draw_band(&mut chart, line, scheme))?;
            lines.iter().zip(0..).try_for_each(|(line, scheme)| draw_line(&mut chart, line, scheme, lines.len()))?;
        }
        Ok(())
    });
    svg.map(Some)
}

fn draw_band(chart: &mut Chart<'_, '_>, line: &Line, scheme: usize) -> Result<(), PlotError> {
    let colour = style::colour(scheme).mix(BAND_OPACITY);
    for stretch in line.stretches(Estimate::interval) {
        let lower = stretch.iter().map(|(x, (low, _))| (*x, *low));
        let outline = Vec::from_iter(lower.chain(stretch.iter().rev().map(|(x, (_, high))| (*x, *high))));
        match stretch.len() {
            1 => chart.plotting_area().draw(&PathElement::new(outline, colour.stroke_width(8)))?,
            _ => chart.plotting_area().draw(&Polygon::new(outline, colour.filled()))?,
        }
    }
    Ok(())
}

fn draw_line(chart: &mut Chart<'_, '_>, line: &Line, scheme: usize, schemes: usize) -> Result<(), PlotError> {
    let colour = style::colour(scheme);
    // Later dots are smaller, so that schemes with the same figures all show.
    let radius = 3 + 2 * (schemes.min(4) - 1).saturating_sub(scheme) as i32;
    for stretch in line.stretches(|estimate| Some(estimate.mean)) {
        if line.is_unchanged {
            chart.draw_series(DashedLineSeries::new(stretch, 8, 6, colour.stroke_width(2)))?;
        } else {
            chart.draw_series(LineSeries::new(stretch.clone(), colour.stroke_width(2)))?;
            chart.draw_series(stretch.into_iter().map(|point| Circle::new(point, radius, colour.filled())))?;
        }
    }
    Ok(())
}
