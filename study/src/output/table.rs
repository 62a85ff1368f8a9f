//! The tables that the terminal and the report both show.

use comfy_table::{CellAlignment, presets};

use super::findings::{Finding, brief_findings};
use crate::results::Cell;
use crate::{Estimate, Results};

/// More would not fit a terminal or a page.
const METRICS_PER_TABLE: usize = 4;
/// With this many swept paths, the terminal has a table for each scheme and network, whose names then need no columns.
const PATHS_TO_SPLIT: usize = 3;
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

/// Every table, and then the conclusion, as text.
pub fn terminal_tables(results: &Results<'_>) -> String {
    let mut paragraphs = Vec::new();
    for (connector, name) in results.study.connectors().into_iter().enumerate() {
        paragraphs.push(format!("{}: connector {name}", results.study.name()));
        paragraphs.extend(tables(results, connector).iter().map(Table::to_text));
    }
    paragraphs.push(legend(results));
    paragraphs.extend(brief_findings(results).iter().map(Finding::to_text));
    paragraphs.push(results.conclusion().join("\n"));
    paragraphs.join("\n\n")
}

impl Finding {
    pub(crate) fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.head).add_rows(&self.rows);
        table.column_iter_mut().skip(self.keys).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        format!("{}\n\n{}\n\n{}", self.title, table.trim_fmt(), self.note)
    }
}

impl<'r> Table<'r> {
    /// The rows of each scheme on each network.
    pub(super) fn blocks(&self) -> impl Iterator<Item = &[Row<'r>]> {
        self.rows.chunk_by(|a, b| (a.scheme, a.network) == (b.scheme, b.network))
    }

    fn to_text(&self) -> String {
        if self.paths.len() < PATHS_TO_SPLIT {
            return self.lay_out(&self.rows, 0);
        }
        let titled = |rows: &[Row<'_>]| format!("{} on {}\n{}", rows[0].scheme, rows[0].network, self.lay_out(rows, 2));
        Vec::from_iter(self.blocks().map(titled)).join("\n\n")
    }

    /// Some of the rows, without the first `skipped` columns.
    fn lay_out(&self, rows: &[Row<'_>], skipped: usize) -> String {
        let published = |figure: Option<f64>| figure.map_or(String::new(), |figure| format!(" [{figure}]"));
        let widest = |column: usize| rows.iter().map(|row| published(row.entries[column].1).len()).max().unwrap_or(0);
        let widths: Vec<_> = (0..self.metrics.len()).map(widest).collect();
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.head()[skipped..]);
        for Row { scheme, network, swept, entries } in rows {
            let keys = [scheme, network].into_iter().chain(swept).map(ToString::to_string);
            let entries = entries.iter().zip(&widths);
            let entries =
                entries.map(|((measured, figure), width)| format!("{measured}{:<width$}", published(*figure)));
            table.add_row(keys.chain(entries).skip(skipped));
        }
        table.column_iter_mut().skip(2 - skipped).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        table.trim_fmt()
    }

    /// A path takes a line for each step, so that it is little wider than its values. All heads end on the last line.
    fn head(&self) -> Vec<String> {
        let names = ["scheme", "network"].iter().chain(&self.paths).chain(&self.metrics);
        let heads = Vec::from_iter(names.map(|name| Vec::from_iter(name.split_inclusive('.'))));
        let height = heads.iter().map(Vec::len).max().unwrap_or(1);
        heads.iter().map(|lines| "\n".repeat(height - lines.len()) + &lines.join("\n")).collect()
    }
}

/// A mean to three digits, and its margin to the same place.
pub(crate) fn entry(estimate: Option<Estimate>) -> String {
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
