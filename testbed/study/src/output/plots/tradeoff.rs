//! Two metrics against each other on one network, with the Pareto front of the schemes and their settings.

use indexmap::{IndexMap, IndexSet};
use plugsync_metrics::Better;

use super::figure::{At, Figure, Group, Key, Mark, Panel, Shape};
use super::limits::Limits;
use super::paint::MOST_LABELS;
use super::pareto;
use super::scale::Span;
use super::series::{Series, family_and_rest};
use super::settings::Tradeoff;
use super::subject::{Subject, Workload, means_and_ends, panel_name};
use crate::Estimate;
use crate::analysis::glossary::meaning;
use crate::analysis::phrases::{capitalized, listed};
use crate::analysis::standings::RuledOut;
use crate::grid::Point;
use crate::results::Cell;

/// The most points of a front that the caption names.
const MOST_NAMED: usize = 12;

/// Each scheme at each of its swept settings. Paths of the network and of the experiment are held, since a front
/// across those would compare unlike things.
pub(super) struct Choices<'r> {
    subject: Subject<'r>,
    held: Point,
    /// The swept paths that vary. Lines run along the first.
    varied: Vec<usize>,
    families: IndexSet<&'r str>,
    workloads: Vec<Workload<'r>>,
    ruled_out: RuledOut<'r>,
}

struct Choice<'r> {
    cell: &'r Cell<'r>,
    estimates: [Estimate; 2],
}

impl Choice<'_> {
    fn at(&self) -> At {
        self.estimates.map(|estimate| estimate.mean)
    }
}

impl<'r> Choices<'r> {
    pub(super) fn of(subject: Subject<'r>) -> Self {
        let study = subject.results.study;
        let (axes, mut held) = (&study.grid.axes, subject.held.clone());
        let is_setting = |place: usize| subject.results.cells.iter().any(|cell| cell.setting[place].is_some());
        let varies = |place: &usize| axes[*place].values.len() > 1 && is_setting(*place);
        let varied = Vec::from_iter((0..axes.len()).filter(varies));
        varied.iter().for_each(|place| held[*place] = None);
        let families = study.schemes.iter().map(|scheme| family_and_rest(&scheme.name).0).collect();
        let ruled_out = RuledOut::among(subject.results, &Vec::from_iter(&subject.results.cells));
        Self { subject, workloads: subject.workloads(&held), held, varied, families, ruled_out }
    }

    /// The figure and its caption. `None` unless at least two choices have both metrics.
    pub(super) fn figure(&self, Tradeoff { x, y }: &Tradeoff, network: &str) -> Option<(Figure, String)> {
        let results = self.subject.results;
        let find = |name: &str| {
            let place = results.metrics.iter().position(|metric| metric.name == name)?;
            Some((place, results.metrics[place].better?))
        };
        let ((x_metric, x_side), (y_metric, y_side)) = find(x).zip(find(y))?;
        let way = |side, lower, higher| if side == Better::Lower { lower } else { higher };
        let mut caption = format!(
            "{} and {} is better. A ring marks a choice that no other beats in both.",
            way(y_side, "Down", "Up"),
            way(x_side, "left", "right")
        );

        let mut limits = [x_metric, y_metric].map(|metric| Limits::on(self.subject, metric));
        let (mut groups, mut has_lines) = (Vec::new(), vec![false; self.families.len()]);
        for Workload { name, networks } in &self.workloads {
            let choice = |&cell: &&'r Cell<'r>| {
                let estimates = [self.subject.estimate(cell, x_metric)?, self.subject.estimate(cell, y_metric)?];
                Some(Choice { cell, estimates })
            };
            let choices = Vec::from_iter(networks.get(network).into_iter().flatten().filter_map(choice));
            if choices.len() < 2 {
                continue;
            }
            let (sound, flawed): (Vec<_>, Vec<_>) =
                choices.iter().partition(|it| self.ruled_out.flaws(it.cell).is_none());
            let costs =
                Vec::from_iter(sound.iter().map(|choice| choice.at()).map(|[x, y]| [x_side.cost(x), y_side.cost(y)]));
            let front = Vec::from_iter(pareto::front(&costs).into_iter().map(|place| sound[place]));
            caption += &self.describe_front(*name, &front, &flawed);

            let lines = self.lines(&choices);
            for (series, points) in &lines {
                has_lines[series.family] |= points.len() > 1;
            }
            let [x, y] = [(0, Span::Fitted), (1, Span::WithZero)].map(|(side, span)| {
                let [means, ends] = means_and_ends(choices.iter().map(|choice| choice.estimates[side]));
                limits[side].scale(span, &means, &ends)
            });
            let marks = [limits[0].marks(&x, 0), limits[1].marks(&y, 1), self.marks(&choices, lines, &front)];
            let panel = Panel { name: panel_name(*name, None), marks: marks.into_iter().flatten().collect() };
            groups.push(Group { x, y, panels: vec![panel] });
        }
        let [x, y] = [x_metric, y_metric].map(|metric| &results.metrics[metric]);
        caption += &format!(" {} {}", meaning(y), meaning(x));

        let keys = self.families.iter().zip(has_lines).enumerate().map(|(place, (family, has_line))| {
            let series = Series::of_family(place);
            (if has_line { Key::LineWithSymbol(series) } else { Key::Symbol(series) }, family.to_string())
        });
        let legend = keys
            .chain([(Key::Front, "Pareto front".into())])
            .chain(limits.into_iter().flat_map(Limits::legend))
            .collect();
        let grid = &results.study.grid;
        let paths = Vec::from_iter(self.varied.iter().map(|place| grid.axes[*place].path.as_str())).join(" and ");
        let varied = if paths.is_empty() { paths } else { format!(", by {paths}") };
        let (y, x) = (capitalized(&y.label), &x.label);
        let title = format!("{y} against {x}, on the network {network}{varied}{}", grid.describe(&self.held));
        Some((Figure::new(title, legend, Shape::Free, groups)?, caption))
    }

    fn series(&self, choice: &Choice<'_>) -> Series {
        self.subject.series[choice.cell.places.scheme]
    }

    /// What tells a choice from the others of its family.
    fn setting(&self, choice: &Choice<'r>) -> String {
        let labels = Vec::from_iter(self.subject.results.study.grid.labels(&choice.cell.point));
        let values = self.varied.iter().filter_map(|place| Some(labels[*place]?.brief.as_str()));
        Vec::from_iter(family_and_rest(choice.cell.scheme).1.into_iter().chain(values)).join(", ")
    }

    /// Whether the first varied path, if there is one, has numbers for a line to run along.
    fn is_ordered(&self) -> bool {
        self.varied.first().is_none_or(|first| self.subject.results.study.grid.axes[*first].is_numeric())
    }

    /// The choices of one family that differ only in the first varied path, in the order of its values. Without one, they
    /// differ in their names, and are in the order of the numbers that those go on with, or else of the experiment.
    fn lines(&self, choices: &[Choice<'r>]) -> Vec<(Series, Vec<At>)> {
        let axes = &self.subject.results.study.grid.axes;
        let mut lines: IndexMap<_, Vec<(Option<f64>, At)>> = IndexMap::new();
        for choice @ Choice { cell, .. } in choices {
            let swept = self.varied.first().and_then(|first| Some(&axes[*first].values[cell.point[*first]?]));
            let named = || family_and_rest(cell.scheme).1?.split(' ').next()?.parse().ok();
            let others = self.varied.iter().skip(usize::from(self.is_ordered())).map(|place| cell.point[*place]);
            let line = (self.series(choice).family, swept.map(|_| cell.places.scheme), Vec::from_iter(others));
            lines.entry(line).or_default().push((swept.map_or_else(named, |label| label.number), choice.at()));
        }
        let lines = lines.into_iter().map(|((family, scheme, _), mut points)| {
            if points.iter().all(|(setting, _)| setting.is_some()) {
                points.sort_by(|a, b| a.0.unwrap_or_default().total_cmp(&b.0.unwrap_or_default()));
            }
            let series = scheme.map_or(Series::of_family(family), |scheme| self.subject.series[scheme]);
            (series, points.into_iter().map(|(_, at)| at).collect())
        });
        lines.collect()
    }

    fn marks(&self, choices: &[Choice<'r>], lines: Vec<(Series, Vec<At>)>, front: &[&Choice<'r>]) -> Vec<Mark> {
        // A staircase, since nothing was measured between two points: a larger budget buys the same until the next.
        let steps = front.windows(2).flat_map(|pair| [pair[0].at(), [pair[1].at()[0], pair[0].at()[1]]]);
        let mut marks = Vec::from_iter(front.last().map(|last| Mark::Guide(steps.chain([last.at()]).collect())));
        marks.extend(
            lines.into_iter().filter(|(_, points)| points.len() > 1).map(|(it, points)| Mark::Line(it, points)),
        );
        for choice in choices {
            let (series, [x, y]) = (self.series(choice), choice.at());
            let [across, up] = choice.estimates.map(Estimate::interval);
            marks.extend(across.map(|(low, high)| Mark::Whisker(Some(series), [[low, y], [high, y]])));
            marks.extend(up.map(|(low, high)| Mark::Whisker(Some(series), [[x, low], [x, high]])));
            marks.push(Mark::Symbol(series, [x, y]));
        }
        for tied in front.chunk_by(|a, b| a.at() == b.at()) {
            let settings = tied.iter().map(|choice| self.setting(choice)).filter(|setting| !setting.is_empty());
            let label = Vec::from_iter(IndexSet::<_>::from_iter(settings)).join(" or ");
            marks.push(Mark::Ring(tied[0].at()));
            marks.extend((!label.is_empty()).then(|| Mark::Label(tied[0].at(), label)));
        }
        // Those of the front came first, so they get room first. In a crowd, more labels would hide the points.
        let others = if choices.len() <= MOST_LABELS { choices } else { &[] };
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

    fn describe_front(&self, workload: Option<&str>, front: &[&Choice<'r>], flawed: &[&Choice<'r>]) -> String {
        let name = |choice: &&Choice<'r>| match (family_and_rest(choice.cell.scheme).0, self.setting(choice)) {
            (family, setting) if setting.is_empty() => family.into(),
            (family, setting) => format!("{family} ({setting})"),
        };
        let more = front.len().checked_sub(MOST_NAMED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        let names = Vec::from_iter(front.iter().take(MOST_NAMED).map(name).chain(more)).join("; ");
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
