//! One metric: a group of bars for each network, a bar for each scheme, with intervals and published figures.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, VPos};

use super::style::{self, Chart, DIAMOND, INK, Key, LINE, PADDING, PlotError, TEXT, font};
use crate::output::table::{UNDEFINED, to_place_of};
use crate::{Estimate, Results};

/// The share of a network's place that its bars fill.
const FILL: f64 = 0.84;
const BAR_PIXELS: i32 = 52;

struct Bar {
    scheme: usize,
    centre: f64,
    estimate: Option<Estimate>,
    published: Option<f64>,
}

impl Bar {
    /// Every height that the bar marks.
    fn heights(&self) -> impl Iterator<Item = f64> {
        let (low, high) = self.estimate.and_then(Estimate::interval).unzip();
        [Some(0.0), self.estimate.map(|estimate| estimate.mean), low, high, self.published].into_iter().flatten()
    }
}

pub(super) fn draw(results: &Results<'_>, connector: usize, metric: usize) -> Result<String, PlotError> {
    let (schemes, networks, definition) = (&results.study.schemes, results.study.networks(), &results.metrics[metric]);
    let origin = results.study.grid.origin();
    let thickness = FILL / schemes.len().max(2) as f64;
    let bars = results.cells_at(&origin).enumerate().map(|(place, cell)| {
        let (scheme, network) = (place / networks.len(), place % networks.len());
        let centre = network as f64 + 0.5 + (scheme as f64 - (schemes.len() - 1) as f64 / 2.0) * thickness;
        Bar {
            scheme,
            centre,
            estimate: cell.estimate(connector, metric),
            published: results.reference(cell, connector, metric),
        }
    });
    let bars: Vec<_> = bars.collect();

    let mut legend: Vec<_> =
        (0..).map(|place| Key::Block(style::colour(place))).zip(schemes.iter().map(|scheme| &*scheme.name)).collect();
    legend.extend(bars.iter().any(|bar| bar.published.is_some()).then_some((Key::Diamond, "published")));
    let has_intervals = bars.iter().any(|bar| bar.estimate.is_some_and(|estimate| estimate.margin.is_some()));
    let title = format!(
        "{} of {}{}{}",
        definition.name,
        results.study.connectors()[connector],
        if has_intervals { ", with 95% intervals" } else { "" },
        results.study.grid.describe(&origin)
    );

    let sides = PADDING[0] + PADDING[2];
    let group = (schemes.len() as i32 * BAR_PIXELS).max(120).max((760 - sides) / networks.len() as i32);
    let labels: Vec<_> = networks.iter().map(|network| style::wrap(network, TEXT - 1, group - 12)).collect();
    let extra = (labels.iter().map(Vec::len).max().unwrap_or(1) as i32 - 1) * LINE;
    let (low, high) = style::extent(bars.iter().flat_map(Bar::heights));

    style::canvas(&title, &legend, (sides + group * networks.len() as i32, 400 + extra), |area| {
        let ranges = [0.0..networks.len() as f64, low..high + 0.12 * (high - low)];
        let (above, y_label) = (area.margin(0, extra, 0, 0), format!("{} ({})", definition.name, definition.unit));
        let mut chart = style::chart(&above, ranges, ["", &y_label], 0)?;
        bars.iter().try_for_each(|bar| draw_bar(&mut chart, bar, thickness * 0.47))?;

        let (centred, axis) = (font(TEXT - 1, (HPos::Center, VPos::Top)), 400 - PADDING[3]);
        for (lines, place) in labels.iter().zip(0..) {
            style::draw_lines(area, lines, &centred, (PADDING[0] + group * place + group / 2, axis + 10))?;
        }
        let middle = PADDING[0] + group * networks.len() as i32 / 2;
        area.draw_text("network", &font(TEXT, (HPos::Center, VPos::Top)), (middle, axis + extra + 36))
    })
}

fn draw_bar(chart: &mut Chart<'_, '_>, bar: &Bar, half: f64) -> Result<(), PlotError> {
    let (area, x) = (chart.plotting_area(), bar.centre);
    if let Some(Estimate { mean, .. }) = bar.estimate {
        area.draw(&Rectangle::new([(x - half, 0.0), (x + half, mean)], style::colour(bar.scheme).filled()))?;
    }
    if let Some((low, high)) = bar.estimate.and_then(Estimate::interval) {
        let cap = |y: f64| [(x - half / 2.5, y), (x + half / 2.5, y)];
        let strokes = [cap(low), [(x, low), (x, high)], cap(high)];
        strokes.into_iter().try_for_each(|stroke| area.draw(&PathElement::new(stroke, INK)))?;
    }
    if let Some(figure) = bar.published {
        let diamond = Polygon::new(DIAMOND, WHITE.filled());
        area.draw(&(EmptyElement::at((x, figure)) + diamond + PathElement::new(DIAMOND, INK.stroke_width(2))))?;
    }
    let label = bar.estimate.map_or(UNDEFINED.into(), |estimate| to_place_of(estimate.mean, estimate.mean));
    let top = Bar { published: None, ..*bar }.heights().fold(0.0, f64::max);
    // The label stays with its bar, unless the published figure is in its way.
    let in_the_way =
        |figure: &f64| (-4..36).contains(&(chart.backend_coord(&(x, top)).1 - chart.backend_coord(&(x, *figure)).1));
    let (height, lift) = bar.published.filter(in_the_way).map_or((top, -4), |figure| (figure.max(top), -9));
    area.draw(
        &(EmptyElement::at((x, height)) + Text::new(label, (0, lift), font(TEXT - 4, (HPos::Center, VPos::Bottom)))),
    )
}
