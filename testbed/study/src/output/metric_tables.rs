//! The tables of every metric, for the report, Markdown and LaTeX.

use super::table::{MAX_ROWS, TableCell, TextTable, put_recommended_first};
use crate::Results;
use crate::formatting::{UNDEFINED, format_estimate};
use crate::measured::LEADING_METRICS;
use crate::results::ResultCell;

/// More columns would not fit a page.
const METRICS_PER_TABLE: usize = 4;

/// For each connector, its metrics in a few tables, with a row for every scheme, network and point of the sweep.
pub(super) fn of_metrics(results: &Results<'_>) -> Vec<TextTable> {
    let (mut tables, mut cells) = (Vec::new(), Vec::from_iter(&results.cells));
    put_recommended_first(results, &mut cells, |cell| (vec![cell.scheme], &cell.point));
    for (connector, name) in results.study.connectors().into_iter().enumerate() {
        for metrics in tabled_metrics(results, connector).chunks(METRICS_PER_TABLE) {
            let row = |cell: &ResultCell<'_>| {
                let entries = metrics.iter().map(|&metric| {
                    let published = results.reference(cell, connector, metric).map(|figure| format!(" [{figure}]"));
                    (format_estimate(cell.estimate(connector, metric)) + &published.unwrap_or_default()).into()
                });
                keys_of(results, cell).chain(entries).collect()
            };
            let labels = Vec::from_iter(metrics.iter().map(|metric| results.metrics[*metric].label.as_str()));
            let (title, rows) = (format!("Connector {name}: {}", labels.join(", ")), cells.iter().copied().map(row));
            tables.push(TextTable { title, rows: rows.collect(), ..with_header(results, &[], metrics, "summary.csv") });
        }
    }
    tables
}

/// A table of each reader's first few metrics, for each connector that has several readers but not too many for a
/// table.
pub(super) fn of_readers(results: &Results<'_>) -> Vec<TextTable> {
    let table = |(connector, name): (usize, &str)| {
        let metrics = Vec::from_iter(tabled_metrics(results, connector).into_iter().take(METRICS_PER_TABLE));
        let readers = results.cells.iter().flat_map(|cell| cell.readers.iter().map(move |reader| (cell, reader)));
        let rows =
            readers.filter(|(_, (reader, _))| reader.connector == connector).filter_map(|(cell, (reader, values))| {
                let estimates = Vec::from_iter(metrics.iter().map(|metric| values[*metric].estimate()));
                let entries = [reader.name.clone()].into_iter().chain(estimates.iter().map(|it| format_estimate(*it)));
                estimates
                    .iter()
                    .any(Option::is_some)
                    .then(|| keys_of(results, cell).chain(entries.map(TableCell::from)).collect())
            });
        let rows = Vec::from_iter(rows.take(MAX_ROWS + 1));
        let title = format!("Connector {name}: each reader");
        (results.cells.len() + 1..=MAX_ROWS).contains(&rows.len()).then(|| TextTable {
            title,
            rows,
            ..with_header(results, &["reader"], &metrics, "readers.csv")
        })
    };
    results.study.connectors().into_iter().enumerate().filter_map(table).collect()
}

/// A measured game's tables have only what its logs give, and begin with what its players notice.
fn tabled_metrics(results: &Results<'_>, connector: usize) -> Vec<usize> {
    let mut metrics = results.defined_metrics(connector);
    if results.study.is_measured() {
        metrics.retain(|metric| results.judged_cells().iter().any(|cell| cell.estimate(connector, *metric).is_some()));
        let rank = |metric: &usize| LEADING_METRICS.iter().position(|name| *name == results.metrics[*metric].name);
        metrics.sort_by_key(|metric| rank(metric).unwrap_or(LEADING_METRICS.len()));
    }
    metrics
}

/// A table with the header and notes for `metrics`, but without a title or rows.
fn with_header(results: &Results<'_>, more_keys: &[&str], metrics: &[usize], csv_file: &'static str) -> TextTable {
    let keys = [&["scheme", "network"], &swept_paths(results)[..], more_keys].concat();
    let columns = metrics.iter().map(|metric| match &results.metrics[*metric] {
        metric if metric.unit.is_empty() => metric.name.clone(),
        metric => format!("{} ({})", metric.name, metric.unit),
    });
    TextTable {
        note: legend(results),
        glossary: results.glossary(metrics.iter().copied(), &more_keys.join(" ")),
        csv_file,
        head: keys.iter().map(ToString::to_string).chain(columns).collect(),
        keys: keys.len(),
        ..TextTable::default()
    }
}

fn keys_of<'r>(results: &'r Results<'_>, cell: &'r ResultCell<'_>) -> impl Iterator<Item = TableCell> + 'r {
    [cell.scheme, cell.network].into_iter().chain(swept_in(results, cell)).map(TableCell::from)
}

pub(super) fn swept_paths<'r>(results: &'r Results<'_>) -> Vec<&'r str> {
    results.study.grid.axes.iter().map(|axis| axis.path.as_str()).collect()
}

pub(super) fn swept_in<'r>(results: &'r Results<'_>, cell: &ResultCell<'_>) -> Vec<&'r str> {
    results.study.grid.labels(&cell.point).map(|label| label.map_or(UNDEFINED, |label| &label.short)).collect()
}

/// The note that explains how to read the tables.
pub(super) fn legend(results: &Results<'_>) -> String {
    let has_reference = results.study.experiment.reference.values().any(|figures| !figures.is_empty());
    let has_gaps = results.cells.iter().any(|cell| cell.point.contains(&None));
    results.method()
        + if has_reference { " Published figures are in brackets." } else { "" }
        + if has_gaps { " A dash under a swept path means that it does not apply." } else { "" }
}
