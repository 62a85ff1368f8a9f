//! Which plots a run has. Each kind makes a [`Figure`], which is laid out for a width and then painted.

mod bars;
mod error;
mod export;
mod figure;
mod layout;
mod limits;
mod paint;
mod pareto;
mod path;
mod pen;
mod scale;
mod series;
mod settings;
mod style;
mod subject;
mod swept;
mod tradeoff;

use std::collections::BTreeSet;

use super::slug;
use crate::Results;
use crate::analysis::phrases::capitalized;
use crate::trace::{Journey, Scene};
pub(super) use export::encode;
use figure::Figure;
pub(super) use scale::extent;
pub(super) use series::Series;
pub(super) use settings::Format;
pub(crate) use settings::PlotSettings;
use subject::Subject;
use swept::Slice;
use tradeoff::Choices;

pub(super) struct Plot {
    /// The file's stem.
    pub(super) name: String,
    /// The heading that it stands under in the report.
    pub(super) section: String,
    /// What tells it from the others under that heading.
    pub(super) topic: String,
    /// What stands between backticks is a name.
    pub(super) caption: String,
    pub(super) interest: Interest,
    pub(super) figure: Figure,
}

/// How much a plot tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Interest {
    /// It bears on the choice of a scheme.
    Leading,
    Further,
    /// Its metric is zero throughout.
    Blank,
}

/// Every plot, in the order of the report.
pub(super) fn all(results: &Results<'_>) -> Vec<Plot> {
    let connectors = results.study.connectors();
    let (mut plots, mut taken) = (Vec::new(), BTreeSet::new());
    let (series, held) = (Series::all(results.study), results.featured_point());
    for (connector, name) in connectors.iter().enumerate() {
        let subject = Subject { results, connector, series: &series, held: &held };
        for mut plot in [tradeoffs(subject), sweeps(subject), metrics(subject), journeys(subject)].into_iter().flatten()
        {
            if connectors.len() > 1 {
                (plot.name, plot.section) =
                    (format!("{}-{}", slug(name), plot.name), format!("{name}: {}", plot.section));
            }
            plots.push(Plot { name: unique(&plot.name, &mut taken), ..plot });
        }
    }
    plots
}

fn tradeoffs(subject: Subject<'_>) -> Vec<Plot> {
    let study = subject.results.study;
    let (pairs, mut plots) = (&study.experiment.plots.tradeoffs, Vec::new());
    if pairs.is_empty() {
        return plots;
    }
    let choices = Choices::of(subject);
    for pair in pairs {
        let metrics = if pairs.len() > 1 { format!("{}-{}-", slug(&pair.y), slug(&pair.x)) } else { String::new() };
        for network in study.networks() {
            let Some((figure, caption)) = choices.figure(pair, network) else { continue };
            let name = format!("tradeoff-{metrics}{}", slug(network));
            let topic = format!("`{}` against `{}`, on `{network}`", pair.y, pair.x);
            plots.push(Plot {
                name,
                section: "Trade-offs".into(),
                topic,
                caption,
                interest: Interest::Leading,
                figure,
            });
        }
    }
    plots
}

fn sweeps(subject: Subject<'_>) -> Vec<Plot> {
    let (results, mut plots) = (subject.results, Vec::new());
    let grid = &results.study.grid;
    for slice in (0..grid.axes.len()).filter_map(|axis| Slice::along(subject, axis)) {
        let path = &slice.axis.path;
        for metric in results.defined_metrics(subject.connector) {
            let Some(figure) = swept::figure(subject, metric, &slice) else { continue };
            let name = format!("{}-by-{}", slug(&results.metrics[metric].name), slug(path));
            let section = format!("Against {path}{}", grid.describe(&slice.held));
            plots.push(of_metric(subject, metric, name, section, figure));
        }
    }
    plots
}

fn metrics(subject: Subject<'_>) -> Vec<Plot> {
    let results = subject.results;
    let plot = |metric: usize| {
        let section = format!("Each metric{}", results.study.grid.describe(subject.held));
        Some(of_metric(subject, metric, slug(&results.metrics[metric].name), section, bars::figure(subject, metric)?))
    };
    results.defined_metrics(subject.connector).into_iter().filter_map(plot).collect()
}

fn of_metric(subject: Subject<'_>, metric: usize, name: String, section: String, figure: Figure) -> Plot {
    let Subject { results, connector, .. } = subject;
    let required = Vec::from_iter(results.study.requirements.iter().map(|it| (it.connector, it.metric)));
    let leading = if required.is_empty() { results.headlines() } else { required };
    let interest = match leading.contains(&(connector, metric)) {
        _ if results.is_zero_throughout(connector, metric) => Interest::Blank,
        true => Interest::Leading,
        false => Interest::Further,
    };
    let (topic, caption) =
        (capitalized(&results.name_metric(connector, metric)), results.glossary([metric], "").join(" "));
    Plot { name, section, topic, caption, interest, figure }
}

fn journeys(subject: Subject<'_>) -> Vec<Plot> {
    let (held, mut plots) = (subject.results.study.grid.describe(&Scene::point(subject.results)), Vec::new());
    for scenes in Scene::all(subject.results, subject.connector).chunk_by(|a, b| a.network == b.network) {
        let (network, journeys) = (scenes[0].network, Vec::from_iter(scenes.iter().filter_map(Journey::of)));
        let witness = |Journey { workload, entity, reader, .. }: &Journey<'_>| {
            format!(
                "Entity `{entity}`{}, as `{reader}` saw it",
                workload.map_or(String::new(), |it| format!(" of `{it}`"))
            )
        };
        let seen = Vec::from_iter(journeys.iter().map(witness)).join(". ");
        let place = format!("{network}{held}");
        let kinds = [
            ("path", path::figure(subject, &place, &journeys), "Where it was, and a dot for each frame that showed it"),
            ("error", error::figure(subject, &place, &journeys), "The distance from shown to true position"),
        ];
        for (kind, figure, shows) in kinds {
            plots.extend(figure.map(|figure| Plot {
                name: format!("{kind}-{}", slug(network)),
                section: format!("One entity{held}"),
                topic: format!("Its {kind}, on `{network}`"),
                caption: format!("{seen}. {shows}, in the first replication."),
                interest: Interest::Further,
                figure,
            }));
        }
    }
    plots
}

/// Some file systems ignore letter case, so names must differ in more than that.
fn unique(stem: &str, taken: &mut BTreeSet<String>) -> String {
    let mut name = stem.to_owned();
    for number in 2.. {
        if taken.insert(name.to_lowercase()) {
            break;
        }
        name = format!("{stem}-{number}");
    }
    name
}
