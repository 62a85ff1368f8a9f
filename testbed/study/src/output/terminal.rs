//! What a run prints: for each connector, one table of the figures that decide, and then the conclusion.

use comfy_table::{CellAlignment, presets};
use indexmap::IndexSet;
use plugsync_metrics::stock_metrics;

use super::findings::{Finding, ratios, shifts};
use super::table::{entry, legend, swept_in, swept_paths};
use crate::analysis::flaws::FlawKind;
use crate::analysis::judgements::Verdict;
use crate::analysis::phrases::{figure, listed};
use crate::requirements::Requirement;
use crate::results::Cell;
use crate::{Estimate, Results};

/// What decides between schemes, besides what the experiment itself names.
const USUAL: [&str; 6] = ["fidelity", "jumps_hz", "own_warps_hz", "feedback_ms", "disagreement", "wire_bytes_per_s"];
/// `missing` gets a column once it is above this somewhere.
const NOTABLY_MISSING: f64 = 0.02;
/// With this many swept paths, there is a table for each scheme and network, whose names then need no columns.
const PATHS_TO_SPLIT: usize = 3;

/// One figure of each cell.
struct Column<'r> {
    connector: usize,
    metric: usize,
    /// If it is the worst reader's figure that is required.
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
            paragraphs.extend(results.cells.chunk_by(|a, b| a.places == b.places).map(|cells| {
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
    paragraphs.extend([shifts(results), ratios(results)].iter().flatten().map(Finding::to_text));
    paragraphs.extend(results.conclusion());
    paragraphs.join("\n\n")
}

/// Those of the requirements, the published figures, the experiment's own metrics, the usual ones, and of any flaw.
fn columns<'r>(results: &'r Results<'_>, connector: usize) -> Vec<Column<'r>> {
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
        let usual = USUAL.into_iter().filter(|name| !(has_error && *name == "fidelity"));
        metrics.extend(usual.filter_map(|name| results.metric(name)));
    }
    let is_found = |kind: &FlawKind| results.cells.iter().any(|cell| results.flaw(cell, connector, *kind).is_some());
    metrics.extend(FlawKind::ALL.into_iter().filter(is_found).filter_map(|kind| results.metric(kind.metric())));
    metrics.extend(results.metric("missing").filter(|metric| {
        results.cells.iter().filter_map(|cell| cell.estimate(connector, *metric)).any(|it| it.mean > NOTABLY_MISSING)
    }));
    let defined = results.defined_metrics(connector);
    let of_readers =
        of_readers.into_iter().map(|it| Column { connector, metric: it.metric, of_worst_reader: Some(it) });
    let others = metrics.into_iter().filter(|metric| defined.contains(metric));
    of_readers.chain(others.map(|metric| Column { connector, metric, of_worst_reader: None })).collect()
}

impl Column<'_> {
    fn name<'r>(&'r self, results: &'r Results<'_>) -> &'r str {
        self.of_worst_reader.map_or(&results.metrics[self.metric].name, |requirement| &requirement.subject)
    }

    fn estimate(&self, results: &Results<'_>, cell: &Cell<'_>) -> Option<Estimate> {
        match self.of_worst_reader {
            Some(requirement) => results.judge(cell, requirement).estimate,
            None => cell.estimate(self.connector, self.metric),
        }
    }

    fn published(&self, results: &Results<'_>, cell: &Cell<'_>) -> String {
        let figure = results.reference(cell, self.connector, self.metric).filter(|_| self.of_worst_reader.is_none());
        figure.map_or(String::new(), |figure| format!(" [{figure}]"))
    }

    /// Its value, if that is zero throughout, or the same in all of several rows.
    fn constant(&self, results: &Results<'_>) -> Option<String> {
        let mut shown = results.cells.iter().map(|cell| self.estimate(results, cell).map(|it| figure(it.mean)));
        let first = shown.next()??;
        let is_constant =
            shown.all(|other| other.as_ref() == Some(&first)) && (first == "0" || results.cells.len() > 1);
        let is_published = results.cells.iter().any(|cell| !self.published(results, cell).is_empty());
        (is_constant && !is_published).then_some(first)
    }
}

/// Some of the rows, without the first `skipped` columns.
fn table(
    results: &Results<'_>,
    cells: &[Cell<'_>],
    (connector, columns): (usize, &[Column<'_>]),
    skipped: usize,
) -> String {
    let has_verdicts = results.study.requirements.iter().any(|requirement| requirement.connector == connector);
    let keys = ["scheme", "network"].into_iter().chain(swept_paths(results)).map(|name| (name, ""));
    let key_count = keys.clone().count();
    let figures = columns.iter().map(|column| (column.name(results), results.metrics[column.metric].unit.as_str()));
    let heads = keys.chain(figures).chain(has_verdicts.then_some(("requirements", "")));
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(head(heads.skip(skipped)));
    let widest = |column: &Column<'_>| cells.iter().map(|it| column.published(results, it).len()).max().unwrap_or(0);
    let widths = Vec::from_iter(columns.iter().map(widest));
    for cell in cells {
        let keys = [cell.scheme, cell.network].into_iter().chain(swept_in(results, cell)).map(String::from);
        let entries = columns.iter().zip(&widths).map(|(column, width)| {
            format!("{}{:<width$}", entry(column.estimate(results, cell)), column.published(results, cell))
        });
        table.add_row(keys.chain(entries).chain(has_verdicts.then(|| verdict(results, cell, connector))).skip(skipped));
    }
    for column in table.column_iter_mut().take(key_count + columns.len() - skipped).skip(2 - skipped) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}

/// A path takes a line for each step, so that it is little wider than its values. The units stand on the last line.
fn head<'h>(heads: impl Iterator<Item = (&'h str, &'h str)>) -> Vec<String> {
    let heads = Vec::from_iter(heads.map(|(name, unit)| Vec::from_iter(name.split_inclusive('.').chain([unit]))));
    let height = heads.iter().map(Vec::len).max().unwrap_or(1);
    heads.iter().map(|lines| "\n".repeat(height - lines.len()) + &lines.join("\n")).collect()
}

/// Such as `met`, or `broken: jumps_hz`.
fn verdict(results: &Results<'_>, cell: &Cell<'_>, connector: usize) -> String {
    let judgements = Vec::from_iter(results.judgements(cell).filter(|it| it.requirement.connector == connector));
    match judgements.iter().map(|judgement| judgement.verdict).max() {
        None | Some(Verdict::Met) => Verdict::Met.to_string(),
        Some(worst) => {
            let named = judgements.iter().filter(|it| it.verdict == worst).map(|it| it.requirement.subject.clone());
            format!("{worst}: {}", listed(&Vec::from_iter(named)))
        }
    }
}

impl Finding {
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
