//! The tables as LaTeX, to go into a document as they are. `scripts/check-latex` compiles them.

use super::findings::{Entry, Finding};

const HEADING: &str = r"% \input this file. It needs \usepackage{booktabs,longtable}, and under pdflatex \usepackage[T1]{fontenc}.
% Names outside the Latin script need lualatex or xelatex, with a font that has them. pdflatex prints their code points.
\protected\def\plugsyncletter#1#2{\ifdefined\Umathcode#1\else[U+#2]\allowbreak\fi}
";
/// About what fits across the text of an `article`, in the tables' type size.
const LINE_CHARS: usize = 80;
const CHAR_PT: f64 = 4.25;
/// The gap between two columns.
const GAP_CHARS: usize = 2;
/// A column is as wide as the longest word of its head, and at least this, unless its entries are wider.
const HEAD_CHARS: usize = 10;
/// The width of a letter that is printed as its code point.
const CODE_POINT_CHARS: usize = 10;
/// So many columns of figures are narrowed rather than parted, which keeps a difference beside its verdict.
const UNPARTED: usize = 2;
/// No column is narrowed to less.
const LEAST_CHARS: usize = 6;
/// After these, a line of a narrowed column may break.
const BREAKS: [char; 5] = ['.', '_', '/', '=', '-'];

pub(super) fn document(tables: &[Finding]) -> String {
    HEADING.to_owned() + &String::from_iter(tables.iter().map(table))
}

/// A table that is too wide for a page becomes several, each with the key columns.
fn table(finding: &Finding) -> String {
    let Finding { title, note, glossary, head, rows, keys, .. } = finding;
    let width = |column: usize| {
        let pieces = head[column].split_inclusive(|letter| letter == ' ' || BREAKS.contains(&letter));
        let entries = rows.iter().map(|row| row[column].text.as_str());
        pieces.chain(entries).map(chars).fold(chars(&head[column]).min(HEAD_CHARS), usize::max)
    };
    let mut parts = Vec::<Vec<Column>>::new();
    for column in (*keys..head.len()).map(|place| Column { place, chars: width(place) }) {
        match parts.last_mut() {
            Some(part)
                if head.len() - keys <= UNPARTED || line_chars(part) + column.chars + GAP_CHARS <= LINE_CHARS =>
            {
                part.push(column)
            }
            _ => parts.push((0..*keys).map(|place| Column { place, chars: width(place) }).chain([column]).collect()),
        }
    }
    let caption = |place: usize| match place {
        0 => format!("{title}. {note} {}", glossary.join(" ")),
        _ => format!("{title}, continued."),
    };
    parts.into_iter().enumerate().map(|(place, part)| longtable(finding, &narrowed(part), &caption(place))).collect()
}

struct Column {
    place: usize,
    chars: usize,
}

/// How many ordinary characters are as wide as a text.
fn chars(text: &str) -> usize {
    text.chars().map(|letter| if is_beyond_pdflatex(letter) { CODE_POINT_CHARS } else { 1 }).sum()
}

/// The encoding T1 has Latin-1 and most of Latin Extended-A, and [`text`] has commands for the dash and the ellipsis.
fn is_beyond_pdflatex(letter: char) -> bool {
    matches!(letter, 'Ħ' | 'ħ' | 'ĸ' | 'Ŀ' | 'ŀ' | 'ŉ' | 'Ŧ' | 'ŧ' | '\u{17f}'..) && !['–', '…'].contains(&letter)
}

fn line_chars(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.chars + GAP_CHARS).sum()
}

/// Takes from the widest columns until all fit the line.
fn narrowed(mut columns: Vec<Column>) -> Vec<Column> {
    for column in &mut columns {
        column.chars = column.chars.min(LINE_CHARS);
    }
    while line_chars(&columns) > LINE_CHARS
        && let Some(widest) = columns.iter_mut().filter(|it| it.chars > LEAST_CHARS).max_by_key(|it| it.chars)
    {
        widest.chars -= 1;
    }
    columns
}

fn longtable(Finding { title, head, rows, keys, .. }: &Finding, columns: &[Column], caption: &str) -> String {
    let is_key = |column: &Column| column.place < *keys;
    // A text that is too long for its column gets a box, in which it breaks into lines.
    let cell = |column: &Column, content: &str, anchor: char| {
        if chars(content) <= column.chars {
            return text(content);
        }
        let (width, side) = (column.chars as f64 * CHAR_PT, if is_key(column) { "right" } else { "left" });
        format!(
            "\\parbox[{anchor}]{{{width}pt}}{{\\ragged{side}\\strut{{}}{}\\strut}}",
            breakable(content, column.chars)
        )
    };
    // The empty group keeps a line that starts with `[` or `*` from being read as an option of the one before.
    let line = |cells: Vec<String>| format!("{{}}{} \\\\\n", cells.join(" & "));
    let row = |row: &Vec<Entry>| line(columns.iter().map(|it| cell(it, &row[it.place].text, 't')).collect());
    let head = line(columns.iter().map(|it| cell(it, &head[it.place], 'b')).collect());
    let (head, rows) = (format!("\\toprule\n{head}\\midrule\n"), String::from_iter(rows.iter().map(row)));
    let sides = String::from_iter(columns.iter().map(|column| if is_key(column) { 'l' } else { 'r' }));
    let (title, caption) = (text(title), text(caption.trim_end()));
    format!(
        "\n{{\\footnotesize\\setlength{{\\tabcolsep}}{{4pt}}\\setlength{{\\LTcapwidth}}{{\\linewidth}}\\sloppy\n\
         \\begin{{longtable}}{{{sides}}}\n\\caption[{{{title}}}]{{{caption}}} \\\\\n\
         {head}\\endfirsthead\n{head}\\endhead\n{rows}\\bottomrule\n\\end{{longtable}}}}\n"
    )
}

/// The same as [`text`], where lines may break inside names, and anywhere in a word that is longer than a line.
fn breakable(content: &str, line_chars: usize) -> String {
    const BREAK: &str = "\\allowbreak{}";
    let piece = |piece: &str| match chars(piece.trim_end()) > line_chars {
        true => Vec::from_iter(piece.chars().map(|letter| text(&letter.to_string()))).join(BREAK),
        false => text(piece),
    };
    let word = |word: &str| match word.trim_end().parse::<f64>() {
        Ok(_) => text(word),
        Err(_) => Vec::from_iter(word.split_inclusive(BREAKS).map(piece)).join(BREAK),
    };
    content.split_inclusive(' ').map(word).collect()
}

/// Nothing in the result is a command.
fn text(content: &str) -> String {
    let mut is_quoting = false;
    let escape = |letter: char| match letter {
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
    String::from_iter(content.chars().map(escape)).replace("--", "-{}-{}").replace(",,", ",{},{}")
}
