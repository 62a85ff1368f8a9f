//! The conclusion and the tables as Markdown, ready to include in a document.

use super::table::{TableCell, TextTable};
use crate::Results;
use crate::analysis::conclusion::ConclusionBlock;

pub(super) fn document(results: &Results<'_>, tables: &[TextTable]) -> String {
    let conclusion = String::from_iter(results.conclusion_blocks().iter().map(block));
    format!("# {}\n{conclusion}{}", escape(results.study.name()), String::from_iter(tables.iter().map(table)))
}

fn block(block: &ConclusionBlock) -> String {
    match block {
        ConclusionBlock::List { lead, items } => format!("\n{}\n{}", sentence(lead), list(items)),
        // `<` occurs only in RON strings, where it may be written as an escape. Then no viewer takes it for markup.
        ConclusionBlock::Code { lead, lines } => {
            format!("\n{}\n\n    {}\n", sentence(lead), lines.join("\n    ").replace('<', "\\u{3c}"))
        }
        ConclusionBlock::Answer { .. } | ConclusionBlock::Text(_) => format!("\n{}\n", sentence(&block.to_string())),
    }
}

fn list(items: &[String]) -> String {
    let lines = String::from_iter(items.iter().map(|item| format!("- {}\n", sentence(item))));
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}

fn table(TextTable { title, note, glossary, head, rows, keys, .. }: &TextTable) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let row = |row: &Vec<TableCell>| line(row.iter().map(|entry| escape(&entry.text)).collect());
    let rule = "|---".repeat(*keys) + &"|--:".repeat(head.len() - keys);
    let (head, rows) = (line(head.iter().map(|it| escape(it)).collect()), String::from_iter(rows.iter().map(row)));
    format!("\n## {}\n\n{head}{rule}|\n{rows}\n{}\n{}", escape(title), sentence(note), list(glossary))
}

/// Escapes a sentence. Backticks become quotes, since the sentence's own cannot be told from those in a user's names.
fn sentence(words: &str) -> String {
    escape(&words.replace('`', "\""))
}

/// Escapes text so that Markdown reads none of it as markup.
fn escape(text: &str) -> String {
    let letters = Vec::from_iter(text.chars());
    let is_in_word = |at: usize| {
        [at.wrapping_sub(1), at + 1].iter().all(|it| letters.get(*it).is_some_and(|it| it.is_alphanumeric()))
    };
    let escape_letter = |(at, letter): (usize, &char)| match letter {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '_' if is_in_word(at) => "_".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    letters.iter().enumerate().map(escape_letter).collect()
}
