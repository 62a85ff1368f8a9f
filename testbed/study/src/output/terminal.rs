//! What a run prints: for each connector a table of the deciding metrics, and then the conclusion.

use comfy_table::{CellAlignment, presets};
use indexmap::IndexSet;
use plugsync_metrics::stock_metrics;

use super::analysis_tables::{ratios, shifts};
use super::metric_tables::{legend, swept_in, swept_paths};
use super::table::TextTable;
use crate::analysis::flaws::FlawKind;
use crate::analysis::judgements::RequirementVerdict;
use crate::formatting::{figure, format_estimate, listed};
use crate::requirements::Requirement;
use crate::results::ResultCell;
use crate::{Estimate, Results};

/// The metrics shown by default, in addition to those that the experiment names.
const DEFAULT_METRICS: [&str; 6] =
    ["fidelity", "jumps_hz", "own_warps_hz", "feedback_ms", "disagreement", "wire_bytes_per_s"];
/// `missing` gets a column if it is above this in any cell.
const NOTABLY_MISSING: f64 = 0.02;
/// With at least this many swept paths, each scheme and network gets its own table, which saves the two columns for
/// their names.
const PATHS_TO_SPLIT: usize = 3;

/// A column of the table: one metric of one connector.
struct MetricColumn<'r> {
    connector: usize,
    metric: usize,
    /// The requirement, if the column shows the worst reader's value for it rather than the mean.
    of_worst_reader: Option<&'r Requirement>,
}

/// The tables, and then the conclusion, as text.
pub fn terminal_tables(results: &Results<'_>) -> String {
    let mut paragraphs = Vec::new();
    for (connector, name) in results.study.connectors().into_iter().enumerate() {
        paragraphs.push(format!("{}: connector {name}", results.study.name()));
        let columns = columns(results, connector).into_iter();
        let (folded, shown): (Vec<_>, Vec<_>) = columns.partition(|column| column.constant(results).is_some());
        if swept_paths(results).len() < PATHS_TO_SPLIT {
            paragraphs.push(table(results, &results.cells, (connector, &shown), 0));
        } else {
            paragraphs.extend(results.cells.chunk_by(|a, b| a.indices == b.indices).map(|cells| {
                format!(
                    "{} on {}\n{}",
                    cells[0].scheme,
                    cells[0].network,
                    table(results, cells, (connector, &shown), 2)
                )
            }));
        }
        let folded =
            folded.iter().filter_map(|it| Some(format!("`{}` is {}", it.name(results), it.constant(results)?)));
        let folded = Vec::from_iter(folded).join(", ");
        paragraphs.extend((!folded.is_empty()).then(|| format!("In every row, {folded}.")));
    }
    paragraphs.push(format!("{} `summary.csv` has every metric.", legend(results)));
    paragraphs.extend([shifts(results), ratios(results)].iter().flatten().map(TextTable::to_text));
    paragraphs.extend(results.conclusion());
    paragraphs.join("\n\n")
}

/// The columns to show: required metrics, those with published figures, the experiment's own, the defaults, and those
/// that show a flaw.
fn columns<'r>(results: &'r Results<'_>, connector: usize) -> Vec<MetricColumn<'r>> {
    let required = results.study.requirements.iter().filter(|requirement| requirement.connector == connector);
    let (of_readers, of_means): (Vec<_>, Vec<_>) = required.partition(|requirement| requirement.is_on_each_reader);
    let all = 0..results.metrics.len();
    let is_published =
        |metric: &usize| results.cells.iter().any(|it| results.reference(it, connector, *metric).is_some());
    let published = Vec::from_iter(all.clone().filter(is_published));
    let mut metrics = IndexSet::<usize>::from_iter(of_means.iter().map(|requirement| requirement.metric));
    metrics.extend(published.iter().copied().chain(all.skip(stock_metrics().len())));
    if published.is_empty() {
        let has_error = results.metric("fidelity_p95").is_some_and(|metric| metrics.contains(&metric));
        let usual = DEFAULT_METRICS.into_iter().filter(|name| !(has_error && *name == "fidelity"));
        metrics.extend(usual.filter_map(|name| results.metric(name)));
    }
    let is_found = |kind: &FlawKind| results.cells.iter().any(|cell| results.flaw(cell, connector, *kind).is_some());
    metrics.extend(FlawKind::ALL.into_iter().filter(is_found).filter_map(|kind| results.metric(kind.metric())));
    metrics.extend(results.metric("missing").filter(|metric| {
        results.cells.iter().filter_map(|cell| cell.estimate(connector, *metric)).any(|it| it.mean > NOTABLY_MISSING)
    }));
    let defined = results.defined_metrics(connector);
    let of_readers =
        of_readers.into_iter().map(|it| MetricColumn { connector, metric: it.metric, of_worst_reader: Some(it) });
    let others = metrics.into_iter().filter(|metric| defined.contains(metric));
    of_readers.chain(others.map(|metric| MetricColumn { connector, metric, of_worst_reader: None })).collect()
}

impl MetricColumn<'_> {
    fn name<'r>(&'r self, results: &'r Results<'_>) -> &'r str {
        self.of_worst_reader.map_or(&results.metrics[self.metric].name, |requirement| &requirement.subject)
    }

    fn estimate(&self, results: &Results<'_>, cell: &ResultCell<'_>) -> Option<Estimate> {
        match self.of_worst_reader {
            Some(requirement) => results.judge(cell, requirement).estimate,
            None => cell.estimate(self.connector, self.metric),
        }
    }

    fn published(&self, results: &Results<'_>, cell: &ResultCell<'_>) -> String {
        let figure = results.reference(cell, self.connector, self.metric).filter(|_| self.of_worst_reader.is_none());
        figure.map_or(String::new(), |figure| format!(" [{figure}]"))
    }

    /// The column's value, if it is zero in every row, or the same in all of several rows. A sentence then replaces the
    /// column.
    fn constant(&self, results: &Results<'_>) -> Option<String> {
        let mut shown = results.cells.iter().map(|cell| self.estimate(results, cell).map(|it| figure(it.mean)));
        let first = shown.next()??;
        let is_constant =
            shown.all(|other| other.as_ref() == Some(&first)) && (first == "0" || results.cells.len() > 1);
        let is_published = results.cells.iter().any(|cell| !self.published(results, cell).is_empty());
        (is_constant && !is_published).then_some(first)
    }
}

/// Renders the rows for `cells`, without the first `skipped` columns.
fn table(
    results: &Results<'_>,
    cells: &[ResultCell<'_>],
    (connector, columns): (usize, &[MetricColumn<'_>]),
    skipped: usize,
) -> String {
    let has_verdicts = results.study.requirements.iter().any(|requirement| requirement.connector == connector);
    let keys = ["scheme", "network"].into_iter().chain(swept_paths(results)).map(|name| (name, ""));
    let key_count = keys.clone().count();
    let figures = columns.iter().map(|column| (column.name(results), results.metrics[column.metric].unit.as_str()));
    let heads = keys.chain(figures).chain(has_verdicts.then_some(("requirements", "")));
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(head(heads.skip(skipped)));
    let widest =
        |column: &MetricColumn<'_>| cells.iter().map(|it| column.published(results, it).len()).max().unwrap_or(0);
    let widths = Vec::from_iter(columns.iter().map(widest));
    for cell in cells {
        let keys = [cell.scheme, cell.network].into_iter().chain(swept_in(results, cell)).map(String::from);
        let entries = columns.iter().zip(&widths).map(|(column, width)| {
            format!("{}{:<width$}", format_estimate(column.estimate(results, cell)), column.published(results, cell))
        });
        table.add_row(keys.chain(entries).chain(has_verdicts.then(|| verdict(results, cell, connector))).skip(skipped));
    }
    for column in table.column_iter_mut().take(key_count + columns.len() - skipped).skip(2 - skipped) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}

/// The header cells. A path takes a line for each step, so that its column is little wider than its values. Units go on
/// the last line.
fn head<'h>(heads: impl Iterator<Item = (&'h str, &'h str)>) -> Vec<String> {
    let heads = Vec::from_iter(heads.map(|(name, unit)| Vec::from_iter(name.split_inclusive('.').chain([unit]))));
    let height = heads.iter().map(Vec::len).max().unwrap_or(1);
    heads.iter().map(|lines| "\n".repeat(height - lines.len()) + &lines.join("\n")).collect()
}

/// A cell's verdict, such as `met` or `broken: jumps_hz`.
fn verdict(results: &Results<'_>, cell: &ResultCell<'_>, connector: usize) -> String {
    let judgements = Vec::from_iter(results.judgements(cell).filter(|it| it.requirement.connector == connector));
    match judgements.iter().map(|judgement| judgement.verdict).max() {
        None | Some(RequirementVerdict::Met) => RequirementVerdict::Met.to_string(),
        Some(worst) => {
            let named = judgements.iter().filter(|it| it.verdict == worst).map(|it| it.requirement.subject.clone());
            format!("{worst}: {}", listed(&Vec::from_iter(named)))
        }
    }
}

impl TextTable {
    pub(crate) fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        let rows = self.rows.iter().map(|row| Vec::from_iter(row.iter().map(|entry| &entry.text)));
        table.load_style(presets::NOTHING).set_header(&self.head).add_rows(rows);
        for column in table.column_iter_mut().skip(self.keys) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        format!("{}\n\n{}\n\n{}", self.title, table.trim_fmt(), self.note)
    }
}
