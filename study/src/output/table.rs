//! The tables that the terminal and the report both show.

use comfy_table::{CellAlignment, presets};

use crate::{Estimate, Results};

/// More would not fit a terminal or a page.
const METRICS_PER_TABLE: usize = 4;
pub(super) const UNDEFINED: &str = "–";

/// Some metrics of one connector, for every scheme and network.
pub(super) struct Table<'r> {
    pub(super) metrics: Vec<&'r str>,
    pub(super) rows: Vec<Row<'r>>,
}

pub(super) struct Row<'r> {
    pub(super) scheme: &'r str,
    pub(super) network: &'r str,
    /// For each metric, the measured value and the published one.
    pub(super) entries: Vec<(String, Option<f64>)>,
}

pub(super) fn tables<'r>(results: &'r Results<'_>, connector: usize) -> Vec<Table<'r>> {
    let table = |metrics: &[usize]| {
        let rows = results.cells.iter().map(|cell| {
            let entry =
                |&metric: &usize| (entry(cell.estimate(connector, metric)), results.reference(cell, connector, metric));
            Row { scheme: cell.scheme, network: cell.network, entries: metrics.iter().map(entry).collect() }
        });
        Table {
            metrics: metrics.iter().map(|metric| results.metrics[*metric].name.as_str()).collect(),
            rows: rows.collect(),
        }
    };
    results.defined_metrics(connector).chunks(METRICS_PER_TABLE).map(table).collect()
}

/// What a reader needs to know to read the tables.
pub(super) fn legend(results: &Results<'_>) -> String {
    let has_reference = results.study.experiment.reference.values().any(|figures| !figures.is_empty());
    results.study.method() + if has_reference { " Published figures are in brackets." } else { "" }
}

/// Every table, as text.
pub fn terminal_tables(results: &Results<'_>) -> String {
    let mut paragraphs = Vec::new();
    for (connector, name) in results.study.connectors().into_iter().enumerate() {
        paragraphs.push(format!("{}: connector {name}", results.study.name()));
        paragraphs.extend(tables(results, connector).iter().map(Table::to_text));
    }
    paragraphs.push(legend(results));
    paragraphs.join("\n\n")
}

impl Table<'_> {
    fn to_text(&self) -> String {
        let published = |figure: Option<f64>| figure.map_or(String::new(), |figure| format!(" [{figure}]"));
        let widest =
            |column: usize| self.rows.iter().map(|row| published(row.entries[column].1).len()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.metrics.len()).map(widest).collect();
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(["scheme", "network"].iter().chain(&self.metrics));
        for Row { scheme, network, entries } in &self.rows {
            let entries = entries.iter().zip(&widths);
            let entries =
                entries.map(|((measured, figure), width)| format!("{measured}{:<width$}", published(*figure)));
            table.add_row([scheme.to_string(), network.to_string()].into_iter().chain(entries));
        }
        table.column_iter_mut().skip(2).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        table.trim_fmt()
    }
}

/// A mean to three digits, and its margin to the same place.
pub(super) fn entry(estimate: Option<Estimate>) -> String {
    match estimate {
        None => UNDEFINED.into(),
        Some(Estimate { mean, margin: Some(margin), .. }) if margin > 0.0 => {
            format!("{} ± {}", to_place_of(mean, mean), to_place_of(margin, mean))
        }
        Some(Estimate { mean, .. }) => to_place_of(mean, mean),
    }
}

/// A number, rounded where the third digit of `leader` is.
pub(super) fn to_place_of(number: f64, leader: f64) -> String {
    // The nudge keeps 9.996 from being shown as 10.00.
    let magnitude = libm::log10(leader.abs() * 1.0005).floor();
    match magnitude {
        _ if leader == 0.0 => format!("{number:.0}"),
        -5.0..9.0 => format!("{number:.*}", (2.0 - magnitude).max(0.0) as usize),
        _ => format!("{number:.2e}"),
    }
}
