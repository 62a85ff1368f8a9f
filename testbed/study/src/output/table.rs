//! The tables of every metric, for the report and the typeset files.

use super::findings::{Entry, Finding, MOST_ROWS, put_recommended_first};
use crate::results::Cell;
use crate::{Estimate, Results};

/// More would not fit a page.
const METRICS_PER_TABLE: usize = 4;
pub(super) const UNDEFINED: &str = "–";

/// For each connector, its metrics in a few tables, with a row for every scheme, network and point of the sweep.
pub(super) fn of_metrics(results: &Results<'_>) -> Vec<Finding> {
    let (mut tables, mut cells) = (Vec::new(), Vec::from_iter(&results.cells));
    put_recommended_first(results, &mut cells, |cell| (vec![cell.scheme], &cell.point));
    for (connector, name) in results.study.connectors().into_iter().enumerate() {
        for metrics in results.defined_metrics(connector).chunks(METRICS_PER_TABLE) {
            let row = |cell: &Cell<'_>| {
                let entries = metrics.iter().map(|&metric| {
                    let published = results.reference(cell, connector, metric).map(|figure| format!(" [{figure}]"));
                    (entry(cell.estimate(connector, metric)) + &published.unwrap_or_default()).into()
                });
                keys_of(results, cell).chain(entries).collect()
            };
            let labels = Vec::from_iter(metrics.iter().map(|metric| results.metrics[*metric].label.as_str()));
            let (title, rows) = (format!("Connector {name}: {}", labels.join(", ")), cells.iter().copied().map(row));
            tables.push(Finding { title, rows: rows.collect(), ..headed(results, &[], metrics, "summary.csv") });
        }
    }
    tables
}

/// For each connector that has several readers, and not too many for a table, the first few metrics of each.
pub(super) fn of_readers(results: &Results<'_>) -> Vec<Finding> {
    let table = |(connector, name): (usize, &str)| {
        let metrics = Vec::from_iter(results.defined_metrics(connector).into_iter().take(METRICS_PER_TABLE));
        let readers = results.cells.iter().flat_map(|cell| cell.readers.iter().map(move |reader| (cell, reader)));
        let rows =
            readers.filter(|(_, (reader, _))| reader.connector == connector).filter_map(|(cell, (reader, values))| {
                let estimates = Vec::from_iter(metrics.iter().map(|metric| values[*metric].estimate()));
                let entries = [reader.name.clone()].into_iter().chain(estimates.iter().map(|it| entry(*it)));
                estimates
                    .iter()
                    .any(Option::is_some)
                    .then(|| keys_of(results, cell).chain(entries.map(Entry::from)).collect())
            });
        let rows = Vec::from_iter(rows.take(MOST_ROWS + 1));
        let title = format!("Connector {name}: each reader");
        (results.cells.len() + 1..=MOST_ROWS).contains(&rows.len()).then(|| Finding {
            title,
            rows,
            ..headed(results, &["reader"], &metrics, "readers.csv")
        })
    };
    results.study.connectors().into_iter().enumerate().filter_map(table).collect()
}

/// A table of some metrics, without its title and rows.
fn headed(results: &Results<'_>, more_keys: &[&str], metrics: &[usize], sheet: &'static str) -> Finding {
    let keys = [&["scheme", "network"], &swept_paths(results)[..], more_keys].concat();
    let columns = metrics.iter().map(|metric| match &results.metrics[*metric] {
        metric if metric.unit.is_empty() => metric.name.clone(),
        metric => format!("{} ({})", metric.name, metric.unit),
    });
    Finding {
        note: legend(results),
        glossary: results.glossary(metrics.iter().copied(), &more_keys.join(" ")),
        sheet,
        head: keys.iter().map(ToString::to_string).chain(columns).collect(),
        keys: keys.len(),
        ..Finding::default()
    }
}

fn keys_of<'r>(results: &'r Results<'_>, cell: &'r Cell<'_>) -> impl Iterator<Item = Entry> + 'r {
    [cell.scheme, cell.network].into_iter().chain(swept_in(results, cell)).map(Entry::from)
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
    let text = match magnitude {
        _ if leader == 0.0 => format!("{number:.0}"),
        -5.0..9.0 => format!("{number:.*}", (2.0 - magnitude).max(0.0) as usize),
        _ => format!("{number:.2e}"),
    };
    // A small negative number rounds to zero, which has no sign.
    match text.strip_prefix('-') {
        Some(digits) if digits.parse() == Ok(0.0) => digits.into(),
        _ => text,
    }
}
