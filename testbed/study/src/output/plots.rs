//! Decides which plots a run has. Each kind of plot makes a [`Figure`], which is laid out for a width and then painted.

mod bars;
mod canvas;
mod context;
mod error;
mod export;
mod figure;
mod layout;
mod limits;
mod paint;
mod pareto;
mod path;
mod pdf;
mod scale;
mod series;
mod style;
mod swept;
mod tradeoff;

use std::collections::BTreeSet;

use super::scene::TraceScene;
use super::trajectory::Trajectory;
use crate::Results;
use crate::formatting::{capitalized, slug};
use context::PlotContext;
pub(super) use export::encode;
use figure::Figure;
pub(super) use scale::extent;
pub(super) use series::SeriesStyle;
use swept::SweepSlice;
use tradeoff::TradeoffPlots;

pub(super) struct Plot {
    /// The file's stem.
    pub(super) name: String,
    /// The heading that the plot stands under in the report.
    pub(super) section: String,
    /// The title that distinguishes the plot from the others in its section.
    pub(super) topic: String,
    /// Text between backticks is an identifier.
    pub(super) caption: String,
    pub(super) prominence: Prominence,
    pub(super) figure: Figure,
}

/// How prominently the report shows a plot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Prominence {
    /// The plot bears on the choice of a scheme.
    Leading,
    Further,
    /// The plot's metric is zero in every trial.
    Blank,
}

/// Every plot, in the order of the report.
pub(super) fn all(results: &Results<'_>) -> Vec<Plot> {
    let connectors = results.study.connectors();
    let (mut plots, mut taken) = (Vec::new(), BTreeSet::new());
    let (series, held) = (SeriesStyle::all(results.study), results.featured_point());
    for (connector, name) in connectors.iter().enumerate() {
        let context = PlotContext { results, connector, series: &series, held: &held };
        for mut plot in
            [tradeoffs(context), sweeps(context), metrics(context), trajectories(context)].into_iter().flatten()
        {
            if connectors.len() > 1 {
                plot.name = format!("{}-{}", slug(name), plot.name);
                plot.section = format!("{name}: {}", plot.section);
            }
            plots.push(Plot { name: unique(&plot.name, &mut taken), ..plot });
        }
    }
    plots
}

fn tradeoffs(context: PlotContext<'_>) -> Vec<Plot> {
    let study = context.results.study;
    let (pairs, mut plots) = (&study.experiment.plots.tradeoffs, Vec::new());
    if pairs.is_empty() {
        return plots;
    }
    let choices = TradeoffPlots::of(context);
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
                prominence: Prominence::Leading,
                figure,
            });
        }
    }
    plots
}

fn sweeps(context: PlotContext<'_>) -> Vec<Plot> {
    let (results, mut plots) = (context.results, Vec::new());
    let grid = &results.study.grid;
    for slice in (0..grid.axes.len()).filter_map(|axis| SweepSlice::along(context, axis)) {
        let path = &slice.axis.path;
        for metric in results.defined_metrics(context.connector) {
            let Some(figure) = swept::figure(context, metric, &slice) else { continue };
            let name = format!("{}-by-{}", slug(&results.metrics[metric].name), slug(path));
            let section = format!("Against {path}{}", grid.describe(&slice.held));
            plots.push(of_metric(context, metric, name, section, figure));
        }
    }
    plots
}

fn metrics(context: PlotContext<'_>) -> Vec<Plot> {
    let results = context.results;
    let plot = |metric: usize| {
        let section = format!("Each metric{}", results.study.grid.describe(context.held));
        Some(of_metric(context, metric, slug(&results.metrics[metric].name), section, bars::figure(context, metric)?))
    };
    results.defined_metrics(context.connector).into_iter().filter_map(plot).collect()
}

fn of_metric(context: PlotContext<'_>, metric: usize, name: String, section: String, figure: Figure) -> Plot {
    let PlotContext { results, connector, .. } = context;
    let required = Vec::from_iter(results.study.requirements.iter().map(|it| (it.connector, it.metric)));
    let leading = if required.is_empty() { results.headlines() } else { required };
    let prominence = match leading.contains(&(connector, metric)) {
        _ if results.is_zero_throughout(connector, metric) => Prominence::Blank,
        true => Prominence::Leading,
        false => Prominence::Further,
    };
    let (topic, caption) =
        (capitalized(&results.name_metric(connector, metric)), results.glossary([metric], "").join(" "));
    Plot { name, section, topic, caption, prominence, figure }
}

fn trajectories(context: PlotContext<'_>) -> Vec<Plot> {
    let (held, mut plots) = (context.results.study.grid.describe(&TraceScene::point(context.results)), Vec::new());
    for scenes in TraceScene::all(context.results, context.connector).chunk_by(|a, b| a.network == b.network) {
        let (network, trajectories) = (scenes[0].network, Vec::from_iter(scenes.iter().filter_map(Trajectory::of)));
        let describe = |Trajectory { workload, entity, reader, .. }: &Trajectory<'_>| {
            format!(
                "Entity `{entity}`{}, as `{reader}` saw it",
                workload.map_or(String::new(), |it| format!(" of `{it}`"))
            )
        };
        let seen = Vec::from_iter(trajectories.iter().map(describe)).join(". ");
        let network_name = format!("{network}{held}");
        let kinds = [
            (
                "path",
                path::figure(context, &network_name, &trajectories),
                "Where it was, and a dot for each frame that showed it",
            ),
            ("error", error::figure(context, &network_name, &trajectories), "The distance from shown to true position"),
        ];
        for (kind, figure, shows) in kinds {
            plots.extend(figure.map(|figure| Plot {
                name: format!("{kind}-{}", slug(network)),
                section: format!("One entity{held}"),
                topic: format!("Its {kind}, on `{network}`"),
                caption: format!("{seen}. {shows}, in the first replication."),
                prominence: Prominence::Further,
                figure,
            }));
        }
    }
    plots
}

/// Makes a file stem unique. Some file systems ignore letter case, so names must differ in more than case.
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
