//! The page's tables.

use html_escape::encode_text;

use super::html::{Allowance, heading, paragraph, prose};
use crate::Results;
use crate::output::findings::Finding;
use crate::output::table::{Row, Table, entry, legend, swept_in, swept_paths, tables};

/// Past this, only the CSV files have them.
const MOST_ROWS: usize = 500;
const READER_METRICS: usize = 4;

pub(super) fn finding(Finding { title, note, head, rows, keys }: &Finding) -> String {
    let row = |cells: &Vec<String>| {
        let (keys, entries) = cells.split_at(*keys);
        table_row(keys, entries.iter().map(|entry| prose(entry)))
    };
    let (keys, columns) = head.split_at(*keys);
    heading(title) + &paragraph("note", note) + &grid(keys, columns, rows.iter().map(row).collect())
}

pub(super) fn measurements(results: &Results<'_>, mut allowance: Allowance) -> String {
    let (mut parts, mut is_cut) = (String::new(), results.cells.len() > MOST_ROWS);
    for (connector, name) in results.study.connectors().into_iter().enumerate() {
        parts += &heading(&format!("Connector {name}"));
        for part in tables(results, connector).into_iter().map(table).chain([readers(results, connector)]) {
            allowance.admit(part).map_or_else(|| is_cut = true, |part| parts += &part);
        }
    }
    let cut = if is_cut { " The page has room for only a part of these tables; `summary.csv` has all." } else { "" };
    paragraph("note", &(legend(results) + cut)) + &parts
}

fn table(mut table: Table<'_>) -> String {
    table.rows.truncate(MOST_ROWS);
    let row = |row: &Row<'_>| {
        let published = |figure: Option<f64>| figure.map_or(String::new(), |figure| format!(" <i>[{figure}]</i>"));
        let entries = row.entries.iter().map(|(measured, figure)| format!("{measured}{}", published(*figure)));
        table_row(&[&[row.scheme, row.network], &row.swept[..]].concat(), entries)
    };
    // In a sweep, a rule parts each scheme and network from the next.
    let rule = if table.paths.is_empty() { "" } else { "</tbody><tbody>\n" };
    let blocks = Vec::from_iter(table.blocks().map(|block| String::from_iter(block.iter().map(row))));
    grid(&[&["scheme", "network"], &table.paths[..]].concat(), &table.metrics, blocks.join(rule))
}

/// The leading metrics for each reader, if there are several.
fn readers(results: &Results<'_>, connector: usize) -> String {
    let metrics: Vec<_> = results.defined_metrics(connector).into_iter().take(READER_METRICS).collect();
    let mut rows = Vec::new();
    for cell in &results.cells {
        for (reader, values) in cell.readers.iter().filter(|(reader, _)| reader.connector == connector) {
            let estimates: Vec<_> = metrics.iter().map(|metric| values[*metric].estimate()).collect();
            if estimates.iter().any(Option::is_some) {
                let keys = [vec![cell.scheme, cell.network], swept_in(results, cell), vec![&reader.name]].concat();
                rows.push(table_row(&keys, estimates.into_iter().map(entry)));
            }
            if rows.len() > MOST_ROWS {
                return paragraph("note", "The figures for each reader are in `readers.csv`.");
            }
        }
    }
    if rows.len() <= results.cells.len() {
        return String::new();
    }
    let names: Vec<_> = metrics.iter().map(|metric| results.metrics[*metric].name.as_str()).collect();
    let table =
        grid(&[vec!["scheme", "network"], swept_paths(results), vec!["reader"]].concat(), &names, rows.concat());
    format!("<details>\n<summary>For each reader</summary>\n{table}</details>\n")
}

fn grid<T: AsRef<str>>(keys: &[T], columns: &[T], rows: String) -> String {
    // A long path may break after each of its steps.
    let key = |key: &T| format!("<th scope=\"col\">{}</th>", encode_text(key).replace('.', ".<wbr>"));
    let column = |name: &T| format!("<th scope=\"col\" class=\"figure\">{}</th>", prose(name.as_ref()));
    let head = String::from_iter(keys.iter().map(key).chain(columns.iter().map(column)));
    format!(
        "<div class=\"scrolls\" tabindex=\"0\"><table>\n<thead><tr>{head}</tr></thead>\n\
         <tbody>\n{rows}</tbody></table></div>\n"
    )
}

/// The keys are text, and the entries markup.
fn table_row(keys: &[impl AsRef<str>], entries: impl Iterator<Item = String>) -> String {
    let keys: String = keys.iter().map(|key| format!("<th scope=\"row\">{}</th>", encode_text(key))).collect();
    format!("<tr>{keys}{}</tr>\n", entries.map(|entry| format!("<td>{entry}</td>")).collect::<String>())
}
