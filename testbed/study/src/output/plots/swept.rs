//! One metric against one swept path: a panel for each network, and a line for each scheme, with its 95% band.

use super::figure::{Figure, Group, Key, Mark, Panel, Shape};
use super::limits::Limits;
use super::scale::{Scale, Span, Tick};
use super::series::Series;
use super::subject::{Subject, Workload, means_and_ends, panel_name};
use crate::Estimate;
use crate::grid::{Axis, Point, WORKLOAD};
use crate::results::Cell;

/// By the end of a path.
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

/// The cells along one path, with the others held.
pub(super) struct Slice<'r> {
    pub(super) axis: &'r Axis,
    pub(super) held: Point,
    place: usize,
    /// Where each of the path's values is on its axis.
    xs: Vec<f64>,
}

impl<'r> Slice<'r> {
    /// The others are held where the subject holds them, or else at the first values under which this path applies.
    pub(super) fn along(Subject { results, held: usual, .. }: Subject<'r>, place: usize) -> Option<Self> {
        let grid = &results.study.grid;
        let axis = Some(&grid.axes[place]).filter(|axis| axis.values.len() > 1 && axis.path != WORKLOAD)?;
        let holding = |cell: &Cell<'_>| {
            Vec::from_iter(cell.point.iter().zip(usual).map(|(value, usual)| usual.and(value.or(*usual))))
        };
        let departures =
            |point: &Point| Vec::from_iter(point.iter().zip(usual).map(|(value, usual)| (value != usual, *value)));
        let candidates = results.cells.iter().filter(|cell| cell.point[place].is_some()).map(holding);
        let mut held = candidates.min_by_key(departures)?;
        held[place] = None;
        let numbers: Option<Vec<f64>> = axis.values.iter().map(|value| value.number).collect();
        let xs = numbers.unwrap_or_else(|| (0..axis.values.len()).map(|value| value as f64).collect());
        Some(Self { axis, held, place, xs })
    }

    fn scale(&self, subject: Subject<'_>) -> Scale {
        let Axis { path, values } = self.axis;
        let texts = values.iter().map(|value| value.brief.clone());
        if !self.axis.is_numeric() {
            return subject.quantity(path, None).names(texts.collect());
        }
        let unit = UNITS.iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, unit)| *unit);
        let ticks = self.xs.iter().zip(texts).map(|(&value, text)| Tick { value, text });
        subject.quantity(path, unit).scale(Span::Fitted, &self.xs, &[]).with_ticks(ticks.collect())
    }

    /// The line through one scheme's cells on one network.
    fn line(&self, subject: Subject<'_>, metric: usize, cells: &[&Cell<'_>]) -> Line {
        let is_unchanged = cells.iter().all(|cell| cell.point[self.place].is_none());
        let points = cells.iter().flat_map(|cell| {
            let estimate = subject.estimate(cell, metric);
            let xs = cell.point[self.place].map_or(&self.xs[..], |value| &self.xs[value..=value]);
            xs.iter().map(move |x| (*x, estimate))
        });
        let mut points = Vec::from_iter(points);
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Line {
            scheme: cells[0].places.scheme,
            series: subject.series[cells[0].places.scheme],
            points,
            is_unchanged,
            is_joined: is_unchanged || self.axis.is_numeric(),
        }
    }
}

struct Line {
    scheme: usize,
    series: Series,
    /// From left to right. A scheme that lacks the path has its one value at each.
    points: Vec<(f64, Option<Estimate>)>,
    is_unchanged: bool,
    /// Nothing lies between two values that are no numbers.
    is_joined: bool,
}

impl Line {
    /// The stretches in which `height` is defined.
    fn stretches<T>(&self, height: impl Fn(Estimate) -> Option<T>) -> Vec<Vec<(f64, T)>> {
        let point = |(x, estimate): &(f64, Option<Estimate>)| Some((*x, height((*estimate)?)?));
        let stretches = self.points.split(|it| point(it).is_none()).filter(|stretch| !stretch.is_empty());
        let stretches = stretches.flat_map(|stretch| stretch.chunks(if self.is_joined { stretch.len() } else { 1 }));
        stretches.map(|stretch| stretch.iter().filter_map(point).collect()).collect()
    }

    fn bands(&self) -> impl Iterator<Item = Mark> {
        self.stretches(Estimate::interval).into_iter().map(|stretch| match stretch[..] {
            [(x, (low, high))] => Mark::Whisker(Some(self.series), [[x, low], [x, high]]),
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
pub(super) fn figure(subject: Subject<'_>, metric: usize, slice: &Slice<'_>) -> Option<Figure> {
    let (study, mut limits) = (subject.results.study, Limits::on(subject, metric));
    let (mut is_varied, mut has_values, mut has_bands) = (vec![false; study.schemes.len()], false, false);
    let group = |Workload { name, networks }| {
        let lines_of = |cells: &[&Cell<'_>]| {
            Vec::from_iter(cells.chunk_by(|a, b| a.scheme == b.scheme).map(|cells| slice.line(subject, metric, cells)))
        };
        let mut panels = Vec::from_iter(networks.iter().map(|(network, cells)| (network, lines_of(cells))));
        panels.retain(|(_, lines)| lines.iter().any(|line| !line.is_unchanged));
        let lines = panels.iter().flat_map(|(_, lines)| lines);
        lines.clone().for_each(|line| is_varied[line.scheme] |= !line.is_unchanged);
        let [means, ends] = means_and_ends(lines.flat_map(|line| &line.points).filter_map(|point| point.1));
        has_values |= !means.is_empty();
        has_bands |= !ends.is_empty();

        let note = if means.is_empty() { " (undefined)" } else { "" };
        let y = limits.scale(Span::WithZero, &means, &ends);
        let panels = panels.iter().map(|(network, lines)| Panel {
            name: panel_name(name, Some(&format!("network {network}{note}"))),
            marks: lines
                .iter()
                .flat_map(Line::bands)
                .chain(limits.marks(&y, 1))
                .chain(lines.iter().flat_map(Line::strokes))
                .collect(),
        });
        Group { panels: panels.collect(), x: slice.scale(subject), y }
    };
    let groups = subject.workloads(&slice.held).into_iter().map(group).collect();

    let legend = study.schemes.iter().enumerate().map(|(place, scheme)| match is_varied[place] {
        true => (Key::LineWithSymbol(subject.series[place]), scheme.name.clone()),
        false => (Key::Dashes(subject.series[place]), format!("{} (unchanged)", scheme.name)),
    });
    let (bands, held) = (if has_bands { ", with 95% bands" } else { "" }, study.grid.describe(&slice.held));
    let title = format!("{}{bands}{held}", subject.title(metric));
    Figure::new(title, legend.chain(limits.legend()).collect(), Shape::Free, groups).filter(|_| has_values)
}
