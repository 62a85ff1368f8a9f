//! The plots, as SVG.

mod bars;
mod error;
mod path;
mod ruler;
mod settings;
mod style;
mod swept;
mod tradeoff;

use std::collections::BTreeSet;

use plugsync_metrics::Definition;

use super::slug;
use crate::Results;
use crate::trace::{Moment, Trace};
pub(crate) use settings::PlotSettings;
use style::PlotError;
use swept::Slice;

const TRADEOFF: &str = "What each scheme's fidelity costs. Down and left is better.";

pub(super) struct Plot {
    /// The file's stem.
    pub(super) name: String,
    pub(super) connector: usize,
    /// The heading that it stands under in the report of a sweep.
    pub(super) section: Option<String>,
    pub(super) caption: String,
    pub(super) svg: String,
}

/// Each scheme's name, and one entity as it was shown under that scheme.
type Paths<'r> = [(&'r str, Vec<Moment>)];

pub(super) fn draw(results: &Results<'_>) -> Result<Vec<Plot>, PlotError> {
    style::load_font();
    let connectors = results.study.connectors();
    let grid = &results.study.grid;
    let slices = Vec::from_iter((0..grid.axes.len()).filter_map(|axis| Slice::along(results, axis)));
    let first_values = (!grid.axes.is_empty()).then(|| "At the first value of each swept path".to_owned());
    let (mut plots, mut taken) = (Vec::new(), BTreeSet::new());
    for (connector, connector_name) in connectors.iter().enumerate() {
        let mut add = |section: Option<String>, stem: String, caption: String, svg: String| {
            let stem = if connectors.len() > 1 { format!("{}-{stem}", slug(connector_name)) } else { stem };
            plots.push(Plot { name: unique(&stem, &mut taken), connector, section, caption, svg });
        };
        let has_position =
            results.study.schemes[0].plan.architecture().syncs[connector].terms.schema.position().is_some();
        let networks = if has_position { results.study.networks() } else { Vec::new() };
        for (place, slice) in slices.iter().enumerate() {
            let (path, held) = (&slice.axis.path, grid.describe(&slice.held));
            let section = Some(format!("Against {path}{held}"));
            for metric in results.defined_metrics(connector) {
                let Some(svg) = swept::draw(results, connector, metric, slice)? else { continue };
                let Definition { name, about, .. } = &results.metrics[metric];
                add(section.clone(), format!("{}-by-{}", slug(name), slug(path)), format!("{name}: {about}"), svg);
            }
            for network in networks.iter().filter(|_| place == 0) {
                let varies = format!(", as {path} varies");
                if let Some(svg) = tradeoff::draw(results, connector, network, &slice.held, &varies)? {
                    add(section.clone(), format!("tradeoff-{}", slug(network)), TRADEOFF.into(), svg);
                }
            }
        }
        let mut add = |stem: String, caption: String, svg: String| add(first_values.clone(), stem, caption, svg);
        for metric in results.defined_metrics(connector) {
            let definition = &results.metrics[metric];
            let caption = format!("{}: {}", definition.name, definition.about);
            add(slug(&definition.name), caption, bars::draw(results, connector, metric)?);
        }
        for network in networks {
            if slices.is_empty()
                && let Some(svg) = tradeoff::draw(results, connector, network, &grid.origin(), "")?
            {
                add(format!("tradeoff-{}", slug(network)), TRADEOFF.into(), svg);
            }
            let cells = results.cells.iter().filter(|cell| cell.network == network);
            let (schemes, traces): (Vec<_>, Vec<_>) =
                cells.filter_map(|cell| Some((cell.scheme, cell.traces.get(connector)?))).unzip();
            let reader = traces.iter().find_map(|trace| trace.reader.as_ref());
            let Some((entity, reader)) = Trace::best_subject(&traces).zip(reader) else { continue };
            let paths: Vec<_> = schemes.into_iter().zip(traces.iter().map(|trace| trace.path(entity))).collect();
            let place = format!("{network}{}", grid.describe(&grid.origin()));
            let subject = format!("Entity {entity}, as {reader} saw it in the first replication");
            let caption = format!("{subject}: where it was, and a dot for each frame in which it was shown.");
            add(format!("path-{}", slug(network)), caption, path::draw(&place, &paths)?);
            let caption = format!("{subject}: the distance from shown to true position.");
            add(format!("error-{}", slug(network)), caption, error::draw(&place, &paths)?);
        }
    }
    Ok(plots)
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
