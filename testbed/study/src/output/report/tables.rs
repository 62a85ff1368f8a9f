//! The page's tables. `tables.js` adds their filters, and fits them to a phone.

use html_escape::encode_text;

use super::html::{SizeBudget, class_attribute, collapsible, heading, link, list, paragraph};
use crate::Results;
use crate::output::metric_tables::{legend, of_metrics, of_readers};
use crate::output::table::{MAX_ROWS, TableCell, TextTable};

/// A table under its heading.
pub(super) fn open(text_table: &TextTable) -> String {
    heading(&text_table.title) + &paragraph("note", &text_table.note) + &table(text_table)
}

pub(super) fn measurements(results: &Results<'_>, mut budget: SizeBudget) -> String {
    let (mut parts, mut is_cut) = (String::new(), results.cells.len() > MAX_ROWS);
    for (index, mut text_table) in of_metrics(results).into_iter().chain(of_readers(results)).enumerate() {
        text_table.left_out = text_table.rows.len().saturating_sub(MAX_ROWS);
        text_table.rows.truncate(MAX_ROWS);
        match budget.charge(collapsible(&text_table.title, index == 0, &table(&text_table))) {
            Some(part) => parts += &part,
            None => is_cut = true,
        }
    }
    let cut = if is_cut { " The page has room for only a part of these tables; `summary.csv` has all." } else { "" };
    paragraph("note", &(legend(results) + cut)) + &parts
}

fn table(TextTable { glossary, csv_file, head, rows, left_out, keys, .. }: &TextTable) -> String {
    let cut = if *left_out > 0 { format!(" data-left-out=\"{left_out}\"") } else { String::new() };
    // A long path may break after each of its steps.
    let head = head.iter().enumerate().map(|(column, name)| match column < *keys {
        true => format!("<th scope=\"col\">{}</th>", encode_text(name).replace('.', ".<wbr>")),
        false => format!("<th scope=\"col\" class=\"figure\">{}</th>", encode_text(name)),
    });
    let cell = |(column, TableCell { text, verdict }): (usize, &TableCell)| {
        let class = class_attribute(&verdict.map_or(String::new(), |verdict| verdict.to_string()));
        match column < *keys {
            true => format!("<th scope=\"row\">{}</th>", encode_text(text)),
            false => format!("<td{class}>{}</td>", encode_text(text)),
        }
    };
    let rows = rows.iter().map(|row| format!("<tr>{}</tr>\n", String::from_iter(row.iter().enumerate().map(cell))));
    format!(
        "<div class=\"scrolls\" tabindex=\"0\"><table{cut}>\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>\n\
         {}<p class=\"note files\">As {}, {} or {}.</p>\n",
        String::from_iter(head),
        String::from_iter(rows),
        list("note", glossary),
        link(csv_file, "CSV"),
        link("tables.tex", "LaTeX"),
        link("tables.md", "Markdown"),
    )
}
