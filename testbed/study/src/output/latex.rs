//! The tables as LaTeX, ready to include in a document. `scripts/check-latex` compiles them.

use super::table::{TableCell, TextTable};

const HEADING: &str = r"% \input this file. It needs \usepackage{booktabs,longtable}, and under pdflatex \usepackage[T1]{fontenc}.
% Names outside the Latin script need lualatex or xelatex, with a font that has them. pdflatex prints their code points.
\protected\def\plugsyncletter#1#2{\ifdefined\Umathcode#1\else[U+#2]\allowbreak\fi}
";
/// About how many characters fit across the text of an `article`, in the tables' type size.
const LINE_CHARS: usize = 80;
const CHAR_PT: f64 = 4.25;
/// The gap between two columns.
const GAP_CHARS: usize = 2;
/// A header wraps only if it is longer than this. A column is also as wide as its header's longest word, and as its
/// entries.
const HEAD_CHARS: usize = 10;
/// The width of a letter that is printed as its code point.
const CODE_POINT_CHARS: usize = 10;
/// A table with at most this many data columns is narrowed rather than split, which keeps a difference beside its
/// verdict.
const MAX_UNSPLIT_COLUMNS: usize = 2;
/// No column is narrowed below this width.
const MIN_CHARS: usize = 6;
/// The characters after which a line of a narrowed column may break.
const BREAKS: [char; 5] = ['.', '_', '/', '=', '-'];

pub(super) fn document(tables: &[TextTable]) -> String {
    HEADING.to_owned() + &String::from_iter(tables.iter().map(table))
}

/// A table that is too wide for a page is split into several, each of which repeats the key columns.
fn table(text_table: &TextTable) -> String {
    let TextTable { title, note, glossary, head, rows, keys, .. } = text_table;
    let width = |column: usize| {
        let pieces = head[column].split_inclusive(|letter| letter == ' ' || BREAKS.contains(&letter));
        let entries = rows.iter().map(|row| row[column].text.as_str());
        pieces.chain(entries).map(chars).fold(chars(&head[column]).min(HEAD_CHARS), usize::max)
    };
    let mut parts = Vec::<Vec<LatexColumn>>::new();
    for column in (*keys..head.len()).map(|index| LatexColumn { index, chars: width(index) }) {
        match parts.last_mut() {
            Some(part)
                if head.len() - keys <= MAX_UNSPLIT_COLUMNS
                    || line_chars(part) + column.chars + GAP_CHARS <= LINE_CHARS =>
            {
                part.push(column)
            }
            _ => {
                parts.push((0..*keys).map(|index| LatexColumn { index, chars: width(index) }).chain([column]).collect())
            }
        }
    }
    let caption = |index: usize| match index {
        0 => format!("{title}. {note} {}", glossary.join(" ")),
        _ => format!("{title}, continued."),
    };
    parts.into_iter().enumerate().map(|(index, part)| longtable(text_table, &narrowed(part), &caption(index))).collect()
}

struct LatexColumn {
    index: usize,
    chars: usize,
}

/// The printed width of a text, in ordinary characters.
fn chars(text: &str) -> usize {
    text.chars().map(|letter| if is_beyond_pdflatex(letter) { CODE_POINT_CHARS } else { 1 }).sum()
}

/// Whether pdflatex cannot print a letter. The T1 encoding has Latin-1 and most of Latin Extended-A, and [`escape`] has
/// commands for the dash and the ellipsis.
fn is_beyond_pdflatex(letter: char) -> bool {
    matches!(letter, 'Ħ' | 'ħ' | 'ĸ' | 'Ŀ' | 'ŀ' | 'ŉ' | 'Ŧ' | 'ŧ' | '\u{17f}'..) && !['–', '…'].contains(&letter)
}

fn line_chars(columns: &[LatexColumn]) -> usize {
    columns.iter().map(|column| column.chars + GAP_CHARS).sum()
}

/// Narrows the widest columns until all columns fit the line.
fn narrowed(mut columns: Vec<LatexColumn>) -> Vec<LatexColumn> {
    for column in &mut columns {
        column.chars = column.chars.min(LINE_CHARS);
    }
    while line_chars(&columns) > LINE_CHARS
        && let Some(widest) = columns.iter_mut().filter(|it| it.chars > MIN_CHARS).max_by_key(|it| it.chars)
    {
        widest.chars -= 1;
    }
    columns
}

fn longtable(TextTable { title, head, rows, keys, .. }: &TextTable, columns: &[LatexColumn], caption: &str) -> String {
    let is_key = |column: &LatexColumn| column.index < *keys;
    // A text that is too long for its column gets a box, in which it breaks into lines.
    let cell = |column: &LatexColumn, content: &str, anchor: char| {
        if chars(content) <= column.chars {
            return escape(content);
        }
        let (width, side) = (column.chars as f64 * CHAR_PT, if is_key(column) { "right" } else { "left" });
        format!(
            "\\parbox[{anchor}]{{{width}pt}}{{\\ragged{side}\\strut{{}}{}\\strut}}",
            breakable(content, column.chars)
        )
    };
    // The empty group keeps a row that starts with `[` or `*` from being read as an option of the previous row's `\\`.
    let line = |cells: Vec<String>| format!("{{}}{} \\\\\n", cells.join(" & "));
    let row = |row: &Vec<TableCell>| line(columns.iter().map(|it| cell(it, &row[it.index].text, 't')).collect());
    let head = line(columns.iter().map(|it| cell(it, &head[it.index], 'b')).collect());
    let (head, rows) = (format!("\\toprule\n{head}\\midrule\n"), String::from_iter(rows.iter().map(row)));
    let sides = String::from_iter(columns.iter().map(|column| if is_key(column) { 'l' } else { 'r' }));
    let (title, caption) = (escape(title), escape(caption.trim_end()));
    format!(
        "\n{{\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\\setlength{{\\LTcapwidth}}{{\\linewidth}}\\sloppy\n\
         \\begin{{longtable}}{{{sides}}}\n\\caption[{{{title}}}]{{{caption}}} \\\\\n\
         {head}\\endfirsthead\n{head}\\endhead\n{rows}\\bottomrule\n\\end{{longtable}}}}\n"
    )
}

/// Like [`escape`], but allows line breaks inside identifiers, and anywhere in a word that is longer than a line.
fn breakable(content: &str, line_chars: usize) -> String {
    const BREAK: &str = "\\allowbreak{}";
    let piece = |piece: &str| match chars(piece.trim_end()) > line_chars {
        true => Vec::from_iter(piece.chars().map(|letter| escape(&letter.to_string()))).join(BREAK),
        false => escape(piece),
    };
    let word = |word: &str| match word.trim_end().parse::<f64>() {
        Ok(_) => escape(word),
        Err(_) => Vec::from_iter(word.split_inclusive(BREAKS).map(piece)).join(BREAK),
    };
    content.split_inclusive(' ').map(word).collect()
}

/// Escapes text so that LaTeX reads none of it as a command.
fn escape(content: &str) -> String {
    let mut is_quoting = false;
    let escape_letter = |letter: char| match letter {
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '±' => "$\\pm$".into(),
        '–' => "\\textendash{}".into(),
        '…' => "\\dots{}".into(),
        '`' => {
            is_quoting = !is_quoting;
            if is_quoting { "{`}" } else { "{'}" }.into()
        }
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        _ if letter.is_control() => " ".into(),
        _ if is_beyond_pdflatex(letter) => {
            format!("\\plugsyncletter{{{letter}}}{{{:04X}}}", u32::from(letter))
        }
        _ => letter.to_string(),
    };
    // Two hyphens would become a dash, and two commas a quotation mark.
    String::from_iter(content.chars().map(escape_letter)).replace("--", "-{}-{}").replace(",,", ",{},{}")
}
