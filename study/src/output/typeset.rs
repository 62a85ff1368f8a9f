//! The tables as Markdown and as LaTeX, to go into a document as they are.

use std::io::{self, Write};

use super::findings::{Finding, findings};
use super::folder::Stage;
use super::table::{Row, legend, tables};
use crate::Results;

const LATEX_HEADING: &str = "\
% \\input this file. It needs \\usepackage{booktabs,longtable}, and under pdflatex \\usepackage[T1]{fontenc}.
% Names outside the Latin script need lualatex or xelatex, with a font that has them.
";
/// About what fits across the text of an `article`, in the tables' type size.
const LATEX_LINE_CHARS: usize = 84;
/// The gap between two columns.
const LATEX_GAP_CHARS: usize = 2;
/// A column's head is broken into lines no longer than this, unless its entries are.
const LATEX_HEAD_CHARS: usize = 10;

pub(super) fn write(results: &Results<'_>, stage: &mut Stage) -> io::Result<()> {
    let all = Vec::from_iter(metric_tables(results).into_iter().chain(findings(results)));
    let conclusion = String::from_iter(results.conclusion().iter().map(|it| format!("\n{}\n", markdown_sentence(it))));
    let opening = format!("# {}\n{conclusion}", markdown_text(results.study.name()));
    stage.create("tables.md")?.write_all((opening + &String::from_iter(all.iter().map(markdown))).as_bytes())?;
    stage
        .create("tables.tex")?
        .write_all((LATEX_HEADING.to_owned() + &String::from_iter(all.iter().map(latex))).as_bytes())
}

fn metric_tables(results: &Results<'_>) -> Vec<Finding> {
    let row = |Row { scheme, network, swept, entries }: &Row<'_>| {
        let published = |figure: &Option<f64>| figure.map_or(String::new(), |figure| format!(" [{figure}]"));
        let entries = entries.iter().map(|(measured, figure)| format!("{measured}{}", published(figure)));
        [scheme, network].into_iter().chain(swept).map(ToString::to_string).chain(entries).collect()
    };
    let connectors = results.study.connectors().into_iter().enumerate();
    let named = connectors.flat_map(|(place, name)| tables(results, place).into_iter().map(move |table| (name, table)));
    let findings = named.map(|(connector, table)| Finding {
        title: format!("Connector {connector}"),
        note: legend(results),
        head: ["scheme", "network"].iter().chain(&table.paths).chain(&table.metrics).map(ToString::to_string).collect(),
        rows: table.rows.iter().map(row).collect(),
        keys: 2 + table.paths.len(),
    });
    findings.collect()
}

fn markdown(Finding { title, note, head, rows, keys }: &Finding) -> String {
    let line =
        |cells: &Vec<String>| format!("| {} |\n", Vec::from_iter(cells.iter().map(|it| markdown_text(it))).join(" | "));
    let rule = "|---".repeat(*keys) + &"|--:".repeat(head.len() - keys);
    let (title, note, rows) = (markdown_text(title), markdown_sentence(note), String::from_iter(rows.iter().map(line)));
    format!("\n## {title}\n\n{}{rule}|\n{rows}\n{note}\n", line(head))
}

/// The backticks of a sentence cannot be told from a user's, so none of them starts code.
fn markdown_sentence(text: &str) -> String {
    markdown_text(&text.replace('`', "\""))
}

/// Nothing in the result is markup.
fn markdown_text(text: &str) -> String {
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

/// A table that is too wide for a page becomes several, each with the key columns.
fn latex(finding: &Finding) -> String {
    let Finding { title, note, head, rows, keys } = finding;
    let entry_chars = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let head = Vec::from_iter(head.iter().enumerate().map(|(at, it)| lines(it, entry_chars(at).max(LATEX_HEAD_CHARS))));
    let width = |column: &usize| {
        head[*column].iter().map(|line| line.chars().count()).fold(entry_chars(*column), usize::max) + LATEX_GAP_CHARS
    };
    let mut parts = Vec::<Vec<usize>>::new();
    for column in *keys..head.len() {
        match parts.last_mut() {
            Some(part) if part.iter().chain([&column]).map(width).sum::<usize>() <= LATEX_LINE_CHARS => {
                part.push(column)
            }
            _ => parts.push((0..*keys).chain([column]).collect()),
        }
    }
    let table = |(place, columns): (usize, &Vec<usize>)| {
        let side = |column: &usize| if column < keys { "l" } else { "r" };
        // The empty group keeps a line that starts with `[` or `*` from being read as an option of the one before.
        let line = |cells: Vec<String>| format!("{{}}{} \\\\\n", cells.join(" & "));
        let stacked = |column: &usize| match &Vec::from_iter(head[*column].iter().map(|it| latex_text(it.trim())))[..] {
            [only] => only.clone(),
            lines => format!("\\shortstack[{}]{{{}}}", side(column), lines.join("\\\\{}")),
        };
        let head = format!("\\toprule\n{}\\midrule\n", line(columns.iter().map(stacked).collect()));
        let rows =
            String::from_iter(rows.iter().map(|row| line(columns.iter().map(|it| latex_text(&row[*it])).collect())));
        let caption = latex_text(&if place == 0 { format!("{title}. {note}") } else { format!("{title}, continued.") });
        let sides = String::from_iter(columns.iter().map(side));
        format!(
            "\n{{\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\n\\begin{{longtable}}{{{sides}}}\n\
             \\caption{{{caption}}} \\\\\n{head}\\endfirsthead\n{head}\\endhead\n{rows}\\bottomrule\n\\end{{longtable}}}}\n"
        )
    };
    parts.iter().enumerate().map(table).collect()
}

/// Breaks a head after its spaces, dots and underscores.
fn lines(head: &str, most_chars: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for piece in head.split_inclusive([' ', '.', '_']) {
        match lines.last_mut() {
            Some(line) if line.chars().count() + piece.chars().count() <= most_chars => line.push_str(piece),
            _ => lines.push(piece.into()),
        }
    }
    lines
}

fn latex_text(text: &str) -> String {
    let mut is_quoting = false;
    let escape = |letter: char| match letter {
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '±' => "$\\pm$".into(),
        '–' => "--".into(),
        '…' => "\\dots{}".into(),
        '`' => {
            is_quoting = !is_quoting;
            if is_quoting { "`" } else { "'" }.into()
        }
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}
