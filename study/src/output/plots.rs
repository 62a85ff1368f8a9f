//! Which plots a run has. Each kind makes a [`Figure`], which is laid out for a width and then painted.

mod bars;
mod error;
mod export;
mod figure;
mod layout;
mod paint;
mod pareto;
mod path;
mod pen;
mod scale;
mod settings;
mod style;
mod subject;
mod swept;
mod tradeoff;

use std::collections::BTreeSet;

use plugsync_metrics::Definition;

use super::slug;
use crate::Results;
use crate::trace::{Journey, Scene};
pub(super) use export::encode;
use figure::Figure;
pub(super) use figure::Series;
pub(super) use scale::extent;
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
    pub(super) caption: String,
    pub(super) figure: Figure,
}

/// Every plot, in the order of the report.
pub(super) fn all(results: &Results<'_>) -> Vec<Plot> {
    let connectors = results.study.connectors();
    let (mut plots, mut taken) = (Vec::new(), BTreeSet::new());
    for (connector, name) in connectors.iter().enumerate() {
        let subject = Subject { results, connector };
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
    let (choices, pairs, mut plots) = (Choices::of(subject), &study.experiment.plots.tradeoffs, Vec::new());
    for pair in pairs {
        let metrics = if pairs.len() > 1 { format!("{}-{}-", slug(&pair.y), slug(&pair.x)) } else { String::new() };
        for network in study.networks() {
            let Some((figure, caption)) = choices.figure(pair, network) else { continue };
            let name = format!("tradeoff-{metrics}{}", slug(network));
            plots.push(Plot { name, section: "Trade-offs".into(), caption, figure });
        }
    }
    plots
}

fn sweeps(subject: Subject<'_>) -> Vec<Plot> {
    let (results, mut plots) = (subject.results, Vec::new());
    let grid = &results.study.grid;
    for slice in (0..grid.axes.len()).filter_map(|axis| Slice::along(results, axis)) {
        let path = &slice.axis.path;
        for metric in results.defined_metrics(subject.connector) {
            let Some(figure) = swept::figure(subject, metric, &slice) else { continue };
            let definition = &results.metrics[metric];
            let name = format!("{}-by-{}", slug(&definition.name), slug(path));
            let section = format!("Against {path}{}", grid.describe(&slice.held));
            plots.push(Plot { name, section, caption: about(definition), figure });
        }
    }
    plots
}

fn metrics(subject: Subject<'_>) -> Vec<Plot> {
    let grid = &subject.results.study.grid;
    let plot = |metric: usize| {
        let definition = &subject.results.metrics[metric];
        let section = format!("Each metric{}", grid.describe(&grid.origin()));
        Some(Plot {
            name: slug(&definition.name),
            section,
            caption: about(definition),
            figure: bars::figure(subject, metric)?,
        })
    };
    subject.results.defined_metrics(subject.connector).into_iter().filter_map(plot).collect()
}

fn journeys(subject: Subject<'_>) -> Vec<Plot> {
    let (grid, mut plots) = (&subject.results.study.grid, Vec::new());
    let held = grid.describe(&grid.origin());
    for scenes in Scene::all(subject.results, subject.connector).chunk_by(|a, b| a.network == b.network) {
        let (network, journeys) = (scenes[0].network, Vec::from_iter(scenes.iter().filter_map(Scene::journey)));
        let witness = |Journey { workload, entity, reader, .. }: &Journey<'_>| {
            format!("Entity {entity}{}, as {reader} saw it", workload.map_or(String::new(), |it| format!(" of {it}")))
        };
        let seen = Vec::from_iter(journeys.iter().map(witness)).join(". ");
        let place = format!("{network}{held}");
        let kinds = [
            ("path", path::figure(subject, &place, &journeys), "Where it was, and a dot for each frame that showed it"),
            ("error", error::figure(subject, &place, &journeys), "The distance from shown to true position"),
        ];
        for (kind, figure, shows) in kinds {
            let (name, section) = (format!("{kind}-{}", slug(network)), format!("One entity{held}"));
            let caption = format!("{seen}. {shows}, in the first replication.");
            plots.extend(figure.map(|figure| Plot { name, section, caption, figure }));
        }
    }
    plots
}

fn about(Definition { name, about, .. }: &Definition) -> String {
    format!("{name}: {about}")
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
