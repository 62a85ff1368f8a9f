//! The plot of one metric against one swept path: a panel for each network, and a line for each scheme, with its 95%
//! band.

use super::context::{PlotContext, WorkloadCells, means_and_ends, panel_name};
use super::figure::{Figure, LegendKey, Mark, PanelGroup, PanelShape, PlotPanel};
use super::limits::RequirementLines;
use super::scale::{AxisRange, AxisScale, AxisTick};
use super::series::SeriesStyle;
use crate::Estimate;
use crate::grid::{GridPoint, SweepAxis, WORKLOAD};
use crate::results::ResultCell;
use crate::sorting::sort_by;

/// The unit of a swept path, by the path's suffix.
const UNITS: [(&str, &str); 9] = [
    ("_ms", "ms"),
    (".ms", "ms"),
    ("_hz", "Hz"),
    ("_kbps", "kbit/s"),
    ("_deg", "degrees"),
    ("_per_s", "per second"),
    ("_s", "s"),
    (".speed", "world units/s"),
    ("warp_threshold", "world units"),
];

/// The cells along one swept path, with the other paths fixed.
pub(super) struct SweepSlice<'r> {
    pub(super) axis: &'r SweepAxis,
    pub(super) held: GridPoint,
    index: usize,
    /// The x coordinate of each of the path's values.
    xs: Vec<f64>,
}

impl<'r> SweepSlice<'r> {
    /// The slice along the axis with this index. The other paths are fixed at the context's `held` values, or else at
    /// the first values under which this path applies.
    pub(super) fn along(PlotContext { results, held: usual, .. }: PlotContext<'r>, index: usize) -> Option<Self> {
        let grid = &results.study.grid;
        let axis = Some(&grid.axes[index]).filter(|axis| axis.values.len() > 1 && axis.path != WORKLOAD)?;
        let holding = |cell: &ResultCell<'_>| {
            Vec::from_iter(cell.point.iter().zip(usual).map(|(value, usual)| usual.and(value.or(*usual))))
        };
        let departures =
            |point: &GridPoint| Vec::from_iter(point.iter().zip(usual).map(|(value, usual)| (value != usual, *value)));
        let candidates = results.cells.iter().filter(|cell| cell.point[index].is_some()).map(holding);
        let mut held = candidates.min_by_key(departures)?;
        held[index] = None;
        let numbers: Option<Vec<f64>> = axis.values.iter().map(|value| value.number).collect();
        let xs = numbers.unwrap_or_else(|| (0..axis.values.len()).map(|value| value as f64).collect());
        Some(Self { axis, held, index, xs })
    }

    fn scale(&self, context: PlotContext<'_>) -> AxisScale {
        let SweepAxis { path, values } = self.axis;
        let texts = values.iter().map(|value| value.short.clone());
        if !self.axis.is_numeric() {
            return context.quantity(path, None).names(texts.collect());
        }
        let unit = UNITS.iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, unit)| *unit);
        let ticks = self.xs.iter().zip(texts).map(|(&value, text)| AxisTick { value, text });
        context.quantity(path, unit).scale(AxisRange::Fitted, &self.xs, &[]).with_ticks(ticks.collect())
    }

    /// The line through one scheme's cells on one network.
    fn line(&self, context: PlotContext<'_>, metric: usize, cells: &[&ResultCell<'_>]) -> SchemeLine {
        let is_unchanged = cells.iter().all(|cell| cell.point[self.index].is_none());
        let points = cells.iter().flat_map(|cell| {
            let estimate = context.estimate(cell, metric);
            let xs = cell.point[self.index].map_or(&self.xs[..], |value| &self.xs[value..=value]);
            xs.iter().map(move |x| (*x, estimate))
        });
        let mut points = Vec::from_iter(points);
        sort_by(&mut points, |a, b| a.0.total_cmp(&b.0));
        SchemeLine {
            scheme: cells[0].indices.scheme,
            series: context.series[cells[0].indices.scheme],
            points,
            is_unchanged,
            is_joined: is_unchanged || self.axis.is_numeric(),
        }
    }
}

struct SchemeLine {
    scheme: usize,
    series: SeriesStyle,
    /// Sorted by x. A scheme that lacks the swept path has its one value at every x.
    points: Vec<(f64, Option<Estimate>)>,
    is_unchanged: bool,
    /// False if the swept values are not numbers, since nothing lies between such values.
    is_joined: bool,
}

impl SchemeLine {
    /// The runs of consecutive points for which `height` is defined.
    fn stretches<T>(&self, height: impl Fn(Estimate) -> Option<T>) -> Vec<Vec<(f64, T)>> {
        let point = |(x, estimate): &(f64, Option<Estimate>)| Some((*x, height((*estimate)?)?));
        let stretches = self.points.split(|it| point(it).is_none()).filter(|stretch| !stretch.is_empty());
        let stretches = stretches.flat_map(|stretch| stretch.chunks(if self.is_joined { stretch.len() } else { 1 }));
        stretches.map(|stretch| stretch.iter().filter_map(point).collect()).collect()
    }

    fn bands(&self) -> impl Iterator<Item = Mark> {
        self.stretches(Estimate::interval).into_iter().map(|stretch| match stretch[..] {
            [(x, (low, high))] => Mark::ErrorBar(Some(self.series), [[x, low], [x, high]]),
            _ => Mark::Band(self.series, stretch),
        })
    }

    fn strokes(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for stretch in self.stretches(|estimate| Some(estimate.mean)) {
            let points = Vec::from_iter(stretch.into_iter().map(|(x, y)| [x, y]));
            if self.is_unchanged {
                marks.push(Mark::Dashes(self.series, points));
            } else {
                marks.push(Mark::Line(self.series, points.clone()));
                marks.extend(points.into_iter().map(|point| Mark::Symbol(self.series, point)));
            }
        }
        marks
    }
}

/// `None` if the metric is undefined all along the slice.
pub(super) fn figure(context: PlotContext<'_>, metric: usize, slice: &SweepSlice<'_>) -> Option<Figure> {
    let (study, mut limits) = (context.results.study, RequirementLines::on(context, metric));
    let (mut is_varied, mut has_values, mut has_bands) = (vec![false; study.schemes.len()], false, false);
    let group = |WorkloadCells { name, networks }| {
        let lines_of = |cells: &[&ResultCell<'_>]| {
            Vec::from_iter(cells.chunk_by(|a, b| a.scheme == b.scheme).map(|cells| slice.line(context, metric, cells)))
        };
        let mut panels = Vec::from_iter(networks.iter().map(|(network, cells)| (network, lines_of(cells))));
        panels.retain(|(_, lines)| lines.iter().any(|line| !line.is_unchanged));
        let lines = panels.iter().flat_map(|(_, lines)| lines);
        for line in lines.clone() {
            is_varied[line.scheme] |= !line.is_unchanged;
        }
        let [means, ends] = means_and_ends(lines.flat_map(|line| &line.points).filter_map(|point| point.1));
        has_values |= !means.is_empty();
        has_bands |= !ends.is_empty();

        let note = if means.is_empty() { " (undefined)" } else { "" };
        let y = limits.scale(AxisRange::WithZero, &means, &ends);
        let panels = panels.iter().map(|(network, lines)| PlotPanel {
            name: panel_name(name, Some(&format!("network {network}{note}"))),
            marks: lines
                .iter()
                .flat_map(SchemeLine::bands)
                .chain(limits.marks(&y, 1))
                .chain(lines.iter().flat_map(SchemeLine::strokes))
                .collect(),
        });
        PanelGroup { panels: panels.collect(), x: slice.scale(context), y }
    };
    let groups = context.workloads(&slice.held).into_iter().map(group).collect();

    let legend = study.schemes.iter().enumerate().map(|(index, scheme)| match is_varied[index] {
        true => (LegendKey::LineWithSymbol(context.series[index]), scheme.name.clone()),
        false => (LegendKey::Dashes(context.series[index]), format!("{} (unchanged)", scheme.name)),
    });
    let (bands, held) = (if has_bands { ", with 95% bands" } else { "" }, study.grid.describe(&slice.held));
    let title = format!("{}{bands}{held}", context.title(metric));
    Figure::new(title, legend.chain(limits.legend()).collect(), PanelShape::Free, groups).filter(|_| has_values)
}
