//! Prints a tree as RON text.

use std::fmt;
use std::path::Path;

use crate::Tree;
use crate::parse::is_plain_name;
use crate::tree::TreeKind;

const MAX_LINE_WIDTH: usize = 110;
const MAX_SHORT_ITEM_LEN: usize = 24;
const INDENT: &str = "    ";

impl Tree {
    /// Prints the value over several lines, for a file. `rename` gives the text for each file path in the value.
    pub fn pretty(&self, rename: &dyn Fn(&Path) -> String) -> String {
        self.print(Some(0), rename) + "\n"
    }

    /// Like [`pretty`](Self::pretty), but on one line of any length.
    pub fn on_one_line(&self, rename: &dyn Fn(&Path) -> String) -> String {
        self.print(None, rename)
    }

    fn printed_name(&self) -> String {
        match (self.name(), &self.kind, self.children.len()) {
            (None, ..) => String::new(),
            (Some(name @ "Some"), TreeKind::Tuple, 1) | (Some(name @ "None"), _, 0) => name.into(),
            // Unless they form an option, ron accepts `Some` and `None` as names only with the raw prefix.
            (Some(name @ ("Some" | "None")), ..) => format!("r#{name}"),
            (Some(name), ..) => identifier(name),
        }
    }

    /// Prints on one line if there is no `depth`, or if the line is short.
    fn print(&self, depth: Option<usize>, rename: &dyn Fn(&Path) -> String) -> String {
        let name = self.printed_name();
        let (open, close) = match &self.kind {
            TreeKind::Literal(text) => return without_zero_fraction(text).into(),
            TreeKind::Text(text) => return quote(text),
            TreeKind::File(path) => return quote(&rename(path)),
            TreeKind::Struct | TreeKind::Placeholder if self.children.is_empty() && !name.is_empty() => return name,
            TreeKind::Struct | TreeKind::Tuple | TreeKind::Placeholder => ('(', ')'),
            TreeKind::List => ('[', ']'),
            TreeKind::Map => ('{', '}'),
        };
        let parts = |depth: Option<usize>| {
            self.children.iter().map(move |child| match (&child.key, &self.kind) {
                (Some(key), TreeKind::Map) => format!("{}: {}", key.print(None, rename), child.print(depth, rename)),
                (Some(key), _) => {
                    format!("{}: {}", identifier(key.text().unwrap_or_default()), child.print(depth, rename))
                }
                (None, _) => child.print(depth, rename),
            })
        };
        let line = format!("{name}{open}{}{close}", parts(None).collect::<Vec<_>>().join(", "));
        let lead = |depth: usize| depth * INDENT.len() + self.key().map_or(0, str::len);
        match depth.filter(|depth| lead(*depth) + line.len() > MAX_LINE_WIDTH) {
            None => line,
            Some(depth) => {
                let margin = INDENT.repeat(depth);
                let mut lines: Vec<String> = Vec::new();
                for part in parts(Some(depth + 1)) {
                    // Short items, such as the points of a path, share lines.
                    let has_room = |line: &&mut String| {
                        line.len() + part.len() < MAX_LINE_WIDTH && part.len() <= MAX_SHORT_ITEM_LEN
                    };
                    match lines.last_mut().filter(has_room).filter(|_| self.kind == TreeKind::List) {
                        Some(line) => *line += &format!(" {part},"),
                        None => lines.push(format!("{margin}{INDENT}{part},")),
                    }
                }
                format!("{name}{open}\n{}\n{margin}{close}", lines.join("\n"))
            }
        }
    }
}

/// Shortens `2.0` to `2`. `.0` and `-0.0` are left alone, since one would lose its only digit and the other its sign.
fn without_zero_fraction(literal: &str) -> &str {
    let is_whole = |text: &&str| text.parse::<i64>().is_ok_and(|integer| integer.to_string() == *text);
    literal.strip_suffix(".0").filter(is_whole).unwrap_or(literal)
}

fn identifier(name: &str) -> String {
    if is_plain_name(name) { name.into() } else { format!("r#{name}") }
}

/// Quotes a string. Rust's escapes are valid in RON.
fn quote(text: &str) -> String {
    format!("{text:?}")
}

impl fmt::Display for Tree {
    /// Prints the value on one line, with each file path reduced to its file name.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(None, &|path| path.file_name().unwrap_or_default().to_string_lossy().into()))
    }
}
