//! The page's tables. `tables.js` adds their filters, and fits them to a phone.

use html_escape::encode_text;

use super::html::{Allowance, class_attribute, foldable, heading, link, list, paragraph};
use crate::Results;
use crate::output::findings::{Entry, Finding, MOST_ROWS};
use crate::output::table::{legend, of_metrics, of_readers};

/// A table under its heading.
pub(super) fn open(finding: &Finding) -> String {
    heading(&finding.title) + &paragraph("note", &finding.note) + &table(finding)
}

pub(super) fn measurements(results: &Results<'_>, mut allowance: Allowance) -> String {
    let (mut parts, mut is_cut) = (String::new(), results.cells.len() > MOST_ROWS);
    for (place, mut finding) in of_metrics(results).into_iter().chain(of_readers(results)).enumerate() {
        finding.left_out = finding.rows.len().saturating_sub(MOST_ROWS);
        finding.rows.truncate(MOST_ROWS);
        match allowance.admit(foldable(&finding.title, place == 0, &table(&finding))) {
            Some(part) => parts += &part,
            None => is_cut = true,
        }
    }
    let cut = if is_cut { " The page has room for only a part of these tables; `summary.csv` has all." } else { "" };
    paragraph("note", &(legend(results) + cut)) + &parts
}

fn table(Finding { glossary, sheet, head, rows, left_out, keys, .. }: &Finding) -> String {
    let cut = if *left_out > 0 { format!(" data-left-out=\"{left_out}\"") } else { String::new() };
    // A long path may break after each of its steps.
    let head = head.iter().enumerate().map(|(column, name)| match column < *keys {
        true => format!("<th scope=\"col\">{}</th>", encode_text(name).replace('.', ".<wbr>")),
        false => format!("<th scope=\"col\" class=\"figure\">{}</th>", encode_text(name)),
    });
    let cell = |(column, Entry { text, verdict }): (usize, &Entry)| {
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
        link(sheet, "CSV"),
        link("tables.tex", "LaTeX"),
        link("tables.md", "Markdown"),
    )
}
