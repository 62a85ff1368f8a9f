//! The top of the page: which scheme to use, why, and at what price.

use html_escape::encode_text;

use super::html::{list, paragraph};
use crate::Results;
use crate::analysis::conclusion::ConclusionBlock;

pub(super) fn section(results: &Results<'_>) -> String {
    let blocks = results.conclusion_blocks();
    let text = String::from_iter(blocks.iter().map(ConclusionBlock::to_string));
    let warnings = results.warnings().into_iter().map(|warning| paragraph("warning", &format!("Warning: {warning}.")));
    let notes = [list("note", &results.glossary_of(&text)), paragraph("note", &results.method())];
    blocks.iter().map(block).chain(warnings).chain(notes).collect()
}

fn block(block: &ConclusionBlock) -> String {
    match block {
        ConclusionBlock::Answer { headline, reason } => paragraph("answer", headline) + &paragraph("reason", reason),
        ConclusionBlock::Text(text) => paragraph("", text),
        ConclusionBlock::List { lead, items } => paragraph("lead", lead) + &list("", items),
        ConclusionBlock::Code { lead, lines } => {
            format!("{}<pre>{}</pre>\n", paragraph("lead", lead), encode_text(&lines.join("\n")))
        }
    }
}
