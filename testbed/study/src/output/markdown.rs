//! The conclusion and the tables as Markdown, to go into a document as they are.

use super::findings::{Entry, Finding};
use crate::Results;
use crate::analysis::conclusion::Block;

pub(super) fn document(results: &Results<'_>, tables: &[Finding]) -> String {
    let conclusion = String::from_iter(results.conclusion_blocks().iter().map(block));
    format!("# {}\n{conclusion}{}", text(results.study.name()), String::from_iter(tables.iter().map(table)))
}

fn block(block: &Block) -> String {
    match block {
        Block::List { lead, items } => format!("\n{}\n{}", sentence(lead), list(items)),
        // RON quotes a name, and may write its angle brackets so. Then no viewer takes them for markup.
        Block::Code { lead, lines } => {
            format!("\n{}\n\n    {}\n", sentence(lead), lines.join("\n    ").replace('<', "\\u{3c}"))
        }
        Block::Answer { .. } | Block::Text(_) => format!("\n{}\n", sentence(&block.to_string())),
    }
}

fn list(items: &[String]) -> String {
    let lines = String::from_iter(items.iter().map(|item| format!("- {}\n", sentence(item))));
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}

fn table(Finding { title, note, glossary, head, rows, keys, .. }: &Finding) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let row = |row: &Vec<Entry>| line(row.iter().map(|entry| text(&entry.text)).collect());
    let rule = "|---".repeat(*keys) + &"|--:".repeat(head.len() - keys);
    let (head, rows) = (line(head.iter().map(|it| text(it)).collect()), String::from_iter(rows.iter().map(row)));
    format!("\n## {}\n\n{head}{rule}|\n{rows}\n{}\n{}", text(title), sentence(note), list(glossary))
}

/// The backticks of a sentence cannot be told from a user's, so none of them starts code.
fn sentence(words: &str) -> String {
    text(&words.replace('`', "\""))
}

/// Nothing in the result is markup.
fn text(text: &str) -> String {
    let letters = Vec::from_iter(text.chars());
    let is_in_word = |at: usize| {
        [at.wrapping_sub(1), at + 1].iter().all(|it| letters.get(*it).is_some_and(|it| it.is_alphanumeric()))
    };
    let escape = |(at, letter): (usize, &char)| match letter {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '_' if is_in_word(at) => "_".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    letters.iter().enumerate().map(escape).collect()
}
