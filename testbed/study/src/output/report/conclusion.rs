//! The top of the page: which scheme to use, why, and at what price.

use html_escape::encode_text;

use super::html::{list, paragraph};
use crate::Results;
use crate::analysis::conclusion::Block;

pub(super) fn section(results: &Results<'_>) -> String {
    let blocks = results.conclusion_blocks();
    let text = String::from_iter(blocks.iter().map(Block::to_string));
    let warnings = results.warnings().into_iter().map(|warning| paragraph("warning", &format!("Warning: {warning}.")));
    let notes = [list("note", &results.glossary_of(&text)), paragraph("note", &results.method())];
    blocks.iter().map(block).chain(warnings).chain(notes).collect()
}

fn block(block: &Block) -> String {
    match block {
        Block::Answer { headline, reason } => paragraph("answer", headline) + &paragraph("reason", reason),
        Block::Text(text) => paragraph("", text),
        Block::List { lead, items } => paragraph("lead", lead) + &list("", items),
        Block::Code { lead, lines } => {
            format!("{}<pre>{}</pre>\n", paragraph("lead", lead), encode_text(&lines.join("\n")))
        }
    }
}
