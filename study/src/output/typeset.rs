//! The tables as Markdown and as LaTeX, to go into a document as they are.

use std::io::{self, Write};

use super::findings::{Finding, findings};
use super::folder::Stage;
use super::table::{Row, legend, tables};
use crate::Results;

const LATEX_HEADING: &str =
    "% \\input this file. It needs \\usepackage{booktabs,longtable} and \\usepackage[T1]{fontenc}.\n";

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

fn latex(Finding { title, note, head, rows, keys }: &Finding) -> String {
    // The empty group keeps a row that starts with `[` or `*` from being read as an option of the line before.
    let line = |cells: &Vec<String>| {
        format!("{{}}{} \\\\\n", Vec::from_iter(cells.iter().map(|it| latex_text(it))).join(" & "))
    };
    let columns = "l".repeat(*keys) + &"r".repeat(head.len() - keys);
    let (title, note, rows) = (latex_text(title), latex_text(note), String::from_iter(rows.iter().map(line)));
    let head = format!("\\toprule\n{}\\midrule\n", line(head));
    format!(
        "\n{{\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\n\\begin{{longtable}}{{{columns}}}\n\
         \\caption{{{title}. {note}}} \\\\\n{head}\\endfirsthead\n{head}\\endhead\n{rows}\\bottomrule\n\\end{{longtable}}}}\n"
    )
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
