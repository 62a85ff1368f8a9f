//! The plot of two metrics against each other on one network, with the Pareto front of the schemes and their settings.

use indexmap::{IndexMap, IndexSet};
use plugsync_metrics::Better;

use super::context::{PlotContext, WorkloadCells, means_and_ends, panel_name};
use super::figure::{DataPoint, Figure, LegendKey, Mark, PanelGroup, PanelShape, PlotPanel};
use super::limits::RequirementLines;
use super::paint::MAX_LABELS;
use super::pareto;
use super::scale::AxisRange;
use super::series::{SeriesStyle, family_and_rest};
use crate::Estimate;
use crate::analysis::glossary::meaning;
use crate::analysis::standings::RuledOut;
use crate::experiment::plots::Tradeoff;
use crate::formatting::{capitalized, listed};
use crate::grid::GridPoint;
use crate::results::ResultCell;
use crate::sorting::sort_by;

/// The maximum number of points on the front that the caption names.
const MAX_NAMED: usize = 12;

/// Each scheme at each of its swept settings. Paths of the network and of the experiment are fixed, since a front
/// across different conditions would compare unlike things.
pub(super) struct TradeoffPlots<'r> {
    context: PlotContext<'r>,
    held: GridPoint,
    /// The axes of the settings that vary. Lines run along the first of these axes.
    varied: Vec<usize>,
    families: IndexSet<&'r str>,
    workloads: Vec<WorkloadCells<'r>>,
    ruled_out: RuledOut<'r>,
}

struct TradeoffPoint<'r> {
    cell: &'r ResultCell<'r>,
    estimates: [Estimate; 2],
}

impl TradeoffPoint<'_> {
    fn at(&self) -> DataPoint {
        self.estimates.map(|estimate| estimate.mean)
    }
}

impl<'r> TradeoffPlots<'r> {
    pub(super) fn of(context: PlotContext<'r>) -> Self {
        let study = context.results.study;
        let (axes, mut held) = (&study.grid.axes, context.held.clone());
        let is_setting = |index: usize| context.results.cells.iter().any(|cell| cell.setting[index].is_some());
        let varies = |index: &usize| axes[*index].values.len() > 1 && is_setting(*index);
        let varied = Vec::from_iter((0..axes.len()).filter(varies));
        for index in &varied {
            held[*index] = None;
        }
        let families = study.schemes.iter().map(|scheme| family_and_rest(&scheme.name).0).collect();
        let ruled_out = RuledOut::among(context.results, &Vec::from_iter(&context.results.cells));
        Self { context, workloads: context.workloads(&held), held, varied, families, ruled_out }
    }

    /// The figure and its caption. `None` unless at least two choices have both metrics.
    pub(super) fn figure(&self, Tradeoff { x, y }: &Tradeoff, network: &str) -> Option<(Figure, String)> {
        let results = self.context.results;
        let find = |name: &str| {
            let index = results.metrics.iter().position(|metric| metric.name == name)?;
            Some((index, results.metrics[index].better?))
        };
        let ((x_metric, x_side), (y_metric, y_side)) = find(x).zip(find(y))?;
        let way = |side, lower, higher| if side == Better::Lower { lower } else { higher };
        let mut caption = format!(
            "{} and {} is better. A ring marks a choice that no other beats in both.",
            way(y_side, "Down", "Up"),
            way(x_side, "left", "right")
        );

        let mut limits = [x_metric, y_metric].map(|metric| RequirementLines::on(self.context, metric));
        let (mut groups, mut has_lines) = (Vec::new(), vec![false; self.families.len()]);
        for WorkloadCells { name, networks } in &self.workloads {
            let choice = |&cell: &&'r ResultCell<'r>| {
                let estimates = [self.context.estimate(cell, x_metric)?, self.context.estimate(cell, y_metric)?];
                Some(TradeoffPoint { cell, estimates })
            };
            let choices = Vec::from_iter(networks.get(network).into_iter().flatten().filter_map(choice));
            if choices.len() < 2 {
                continue;
            }
            let (eligible, flawed): (Vec<_>, Vec<_>) =
                choices.iter().partition(|it| self.ruled_out.flaws(it.cell).is_none());
            let costs = Vec::from_iter(
                eligible.iter().map(|choice| choice.at()).map(|[x, y]| [x_side.cost(x), y_side.cost(y)]),
            );
            let front = Vec::from_iter(pareto::front(&costs).into_iter().map(|index| eligible[index]));
            caption += &self.describe_front(*name, &front, &flawed);

            let lines = self.lines(&choices);
            for (series, points) in &lines {
                has_lines[series.family] |= points.len() > 1;
            }
            let [x, y] = [(0, AxisRange::Fitted), (1, AxisRange::WithZero)].map(|(side, span)| {
                let [means, ends] = means_and_ends(choices.iter().map(|choice| choice.estimates[side]));
                limits[side].scale(span, &means, &ends)
            });
            let marks = [limits[0].marks(&x, 0), limits[1].marks(&y, 1), self.marks(&choices, lines, &front)];
            let panel = PlotPanel { name: panel_name(*name, None), marks: marks.into_iter().flatten().collect() };
            groups.push(PanelGroup { x, y, panels: vec![panel] });
        }
        let [x, y] = [x_metric, y_metric].map(|metric| &results.metrics[metric]);
        caption += &format!(" {} {}", meaning(y), meaning(x));

        let keys = self.families.iter().zip(has_lines).enumerate().map(|(index, (family, has_line))| {
            let series = SeriesStyle::of_family(index);
            (if has_line { LegendKey::LineWithSymbol(series) } else { LegendKey::Symbol(series) }, family.to_string())
        });
        let legend = keys
            .chain([(LegendKey::Front, "Pareto front".into())])
            .chain(limits.into_iter().flat_map(RequirementLines::legend))
            .collect();
        let grid = &results.study.grid;
        let paths = Vec::from_iter(self.varied.iter().map(|index| grid.axes[*index].path.as_str())).join(" and ");
        let varied = if paths.is_empty() { paths } else { format!(", by {paths}") };
        let (y, x) = (capitalized(&y.label), &x.label);
        let title = format!("{y} against {x}, on the network {network}{varied}{}", grid.describe(&self.held));
        Some((Figure::new(title, legend, PanelShape::Free, groups)?, caption))
    }

    fn series(&self, choice: &TradeoffPoint<'_>) -> SeriesStyle {
        self.context.series[choice.cell.indices.scheme]
    }

    /// The label that distinguishes a choice from the others of its family.
    fn setting(&self, choice: &TradeoffPoint<'r>) -> String {
        let labels = Vec::from_iter(self.context.results.study.grid.labels(&choice.cell.point));
        let values = self.varied.iter().filter_map(|index| Some(labels[*index]?.short.as_str()));
        Vec::from_iter(family_and_rest(choice.cell.scheme).1.into_iter().chain(values)).join(", ")
    }

    /// Whether the first varied path, if there is one, has numbers for a line to run along.
    fn is_ordered(&self) -> bool {
        self.varied.first().is_none_or(|first| self.context.results.study.grid.axes[*first].is_numeric())
    }

    /// Joins into a line the choices of one family that differ only in the first varied path, in the order of that
    /// path's values. If no path varies, a line joins the schemes of a family, ordered by the number that follows the
    /// family in their names, or else as the experiment lists them.
    fn lines(&self, choices: &[TradeoffPoint<'r>]) -> Vec<(SeriesStyle, Vec<DataPoint>)> {
        let axes = &self.context.results.study.grid.axes;
        let mut lines: IndexMap<_, Vec<(Option<f64>, DataPoint)>> = IndexMap::new();
        for choice @ TradeoffPoint { cell, .. } in choices {
            let swept = self.varied.first().and_then(|first| Some(&axes[*first].values[cell.point[*first]?]));
            let named = || family_and_rest(cell.scheme).1?.split(' ').next()?.parse().ok();
            let others = self.varied.iter().skip(usize::from(self.is_ordered())).map(|index| cell.point[*index]);
            let line = (self.series(choice).family, swept.map(|_| cell.indices.scheme), Vec::from_iter(others));
            lines.entry(line).or_default().push((swept.map_or_else(named, |label| label.number), choice.at()));
        }
        let lines = lines.into_iter().map(|((family, scheme, _), mut points)| {
            if points.iter().all(|(setting, _)| setting.is_some()) {
                sort_by(&mut points, |a, b| a.0.unwrap_or_default().total_cmp(&b.0.unwrap_or_default()));
            }
            let series = scheme.map_or(SeriesStyle::of_family(family), |scheme| self.context.series[scheme]);
            (series, points.into_iter().map(|(_, at)| at).collect())
        });
        lines.collect()
    }

    fn marks(
        &self,
        choices: &[TradeoffPoint<'r>],
        lines: Vec<(SeriesStyle, Vec<DataPoint>)>,
        front: &[&TradeoffPoint<'r>],
    ) -> Vec<Mark> {
        // The front is a staircase, since nothing was measured between two points: a larger budget buys nothing until
        // the next point.
        let steps = front.windows(2).flat_map(|pair| [pair[0].at(), [pair[1].at()[0], pair[0].at()[1]]]);
        let mut marks = Vec::from_iter(front.last().map(|last| Mark::Guide(steps.chain([last.at()]).collect())));
        marks.extend(
            lines.into_iter().filter(|(_, points)| points.len() > 1).map(|(it, points)| Mark::Line(it, points)),
        );
        for choice in choices {
            let (series, [x, y]) = (self.series(choice), choice.at());
            let [across, up] = choice.estimates.map(Estimate::interval);
            marks.extend(across.map(|(low, high)| Mark::ErrorBar(Some(series), [[low, y], [high, y]])));
            marks.extend(up.map(|(low, high)| Mark::ErrorBar(Some(series), [[x, low], [x, high]])));
            marks.push(Mark::Symbol(series, [x, y]));
        }
        for tied in front.chunk_by(|a, b| a.at() == b.at()) {
            let settings = tied.iter().map(|choice| self.setting(choice)).filter(|setting| !setting.is_empty());
            let label = Vec::from_iter(IndexSet::<_>::from_iter(settings)).join(" or ");
            marks.push(Mark::Ring(tied[0].at()));
            marks.extend((!label.is_empty()).then(|| Mark::Label(tied[0].at(), label)));
        }
        // The front's labels were added first, so they get room first. With many choices, more labels would hide the
        // points.
        let others = if choices.len() <= MAX_LABELS { choices } else { &[] };
        let mut labelled = Vec::new();
        for choice in others.iter().filter(|it| front.iter().all(|best| best.at() != it.at())) {
            let label = (choice.at(), self.setting(choice));
            if !label.1.is_empty() && !labelled.contains(&label) {
                labelled.push(label);
            }
        }
        marks.extend(labelled.into_iter().map(|(at, text)| Mark::Label(at, text)));
        marks
    }

    fn describe_front(
        &self,
        workload: Option<&str>,
        front: &[&TradeoffPoint<'r>],
        flawed: &[&TradeoffPoint<'r>],
    ) -> String {
        let name = |choice: &&TradeoffPoint<'r>| match (family_and_rest(choice.cell.scheme).0, self.setting(choice)) {
            (family, setting) if setting.is_empty() => family.into(),
            (family, setting) => format!("{family} ({setting})"),
        };
        let more = front.len().checked_sub(MAX_NAMED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        let names = Vec::from_iter(front.iter().take(MAX_NAMED).map(name).chain(more)).join("; ");
        let workload = workload.map_or(String::new(), |it| format!(" of {it}"));
        if front.is_empty() {
            return format!(" A flaw rules out every choice{workload}, so there is no front.");
        }
        let mut text = format!(" On the front{workload}, by their means: {names}.");
        if !flawed.is_empty() {
            text += &format!(
                " Kept off it, since a flaw rules them out: {}.",
                listed(&Vec::from_iter(flawed.iter().map(name)))
            );
        }
        text
    }
}
