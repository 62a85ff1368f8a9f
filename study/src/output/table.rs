//! The tables of every metric, for the report and the typeset files.

use crate::results::Cell;
use crate::{Estimate, Results};

/// More would not fit a page.
const METRICS_PER_TABLE: usize = 4;
pub(super) const UNDEFINED: &str = "–";

/// Some metrics of one connector, for every scheme, network and point of the sweep.
pub(super) struct Table<'r> {
    pub(super) paths: Vec<&'r str>,
    pub(super) metrics: Vec<&'r str>,
    pub(super) rows: Vec<Row<'r>>,
}

pub(super) struct Row<'r> {
    pub(super) scheme: &'r str,
    pub(super) network: &'r str,
    /// The value of each swept path.
    pub(super) swept: Vec<&'r str>,
    /// For each metric, the measured value and the published one.
    pub(super) entries: Vec<(String, Option<f64>)>,
}

pub(super) fn tables<'r>(results: &'r Results<'_>, connector: usize) -> Vec<Table<'r>> {
    let table = |metrics: &[usize]| {
        let rows = results.cells.iter().map(|cell| {
            let entry =
                |&metric: &usize| (entry(cell.estimate(connector, metric)), results.reference(cell, connector, metric));
            Row {
                scheme: cell.scheme,
                network: cell.network,
                swept: swept_in(results, cell),
                entries: metrics.iter().map(entry).collect(),
            }
        });
        Table {
            paths: swept_paths(results),
            metrics: metrics.iter().map(|metric| results.metrics[*metric].name.as_str()).collect(),
            rows: rows.collect(),
        }
    };
    results.defined_metrics(connector).chunks(METRICS_PER_TABLE).map(table).collect()
}

pub(super) fn swept_paths<'r>(results: &'r Results<'_>) -> Vec<&'r str> {
    results.study.grid.axes.iter().map(|axis| axis.path.as_str()).collect()
}

pub(super) fn swept_in<'r>(results: &'r Results<'_>, cell: &Cell<'_>) -> Vec<&'r str> {
    results.study.grid.labels(&cell.point).map(|label| label.map_or(UNDEFINED, |label| &label.brief)).collect()
}

/// What a reader needs to know to read the tables.
pub(super) fn legend(results: &Results<'_>) -> String {
    let has_reference = results.study.experiment.reference.values().any(|figures| !figures.is_empty());
    let has_gaps = results.cells.iter().any(|cell| cell.point.contains(&None));
    results.method()
        + if has_reference { " Published figures are in brackets." } else { "" }
        + if has_gaps { " A dash under a swept path means that it does not apply." } else { "" }
}

impl<'r> Table<'r> {
    /// The rows of each scheme on each network.
    pub(super) fn blocks(&self) -> impl Iterator<Item = &[Row<'r>]> {
        self.rows.chunk_by(|a, b| (a.scheme, a.network) == (b.scheme, b.network))
    }
}

/// A mean to three digits and its margin to the same place, unless that would give the margin more than two.
pub(crate) fn entry(estimate: Option<Estimate>) -> String {
    match estimate.map(|estimate| (estimate.mean, estimate.widest_margin())) {
        None => UNDEFINED.into(),
        Some((mean, Some(margin))) if margin > 0.0 => {
            let leader = mean.abs().max(margin * 10.0);
            format!("{} ± {}", to_place_of(mean, leader), to_place_of(margin, leader))
        }
        Some((mean, _)) => to_place_of(mean, mean),
    }
}

/// A number, rounded where the third digit of `leader` is.
pub(crate) fn to_place_of(number: f64, leader: f64) -> String {
    // The nudge keeps 9.996 from being shown as 10.00.
    let magnitude = libm::log10(leader.abs() * 1.0005).floor();
    match magnitude {
        _ if leader == 0.0 => format!("{number:.0}"),
        -5.0..9.0 => format!("{number:.*}", (2.0 - magnitude).max(0.0) as usize),
        _ => format!("{number:.2e}"),
    }
}
