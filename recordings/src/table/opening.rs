//! Splits the first lines of a file, trying each separator to find the one that yields numbers.

use std::cmp::Reverse;

use super::Separator;
use super::rows::check_width;
use super::splitter::Splitter;
use crate::ReadError;
use crate::limits::MAX_OPENING_LINES;
use crate::values::is_value;

/// A time, x and y.
const MIN_COLUMNS: usize = 3;

pub(super) struct Line<'a> {
    pub(super) number: usize,
    /// Where the line starts in the text, in bytes.
    pub(super) offset: usize,
    pub(super) text: &'a str,
    /// Empty for a comment.
    pub(super) cells: Vec<String>,
    values: usize,
}

impl Line<'_> {
    pub(super) fn comment(&self) -> Option<&str> {
        self.text.trim_start().strip_prefix('#').map(|comment| comment.trim_start_matches('#').trim())
    }

    pub(super) fn has_value(&self) -> bool {
        self.values > 0
    }

    /// Two values are enough, so that a time in an unknown format is reported as such.
    pub(super) fn is_data(&self) -> bool {
        self.cells.len() >= MIN_COLUMNS && self.values >= 2
    }
}

/// The separator, and the first lines that are not blank.
pub(super) fn read(text: &str) -> Result<(Separator, Vec<Line<'_>>), ReadError> {
    let declared = text.lines().next().and_then(Separator::declared_by);
    let separator = declared.or_else(|| detect_separator(text)).unwrap_or(Separator::Comma);
    let lines = split_lines(text, separator);
    for line in &lines {
        check_width(line.cells.len()).map_err(|error| error.at(line.number))?;
    }
    Ok((separator, lines))
}

fn detect_separator(text: &str) -> Option<Separator> {
    Separator::ALL.into_iter().min_by_key(|&separator| {
        let lines = split_lines(text, separator);
        // Spaces also split `Player 1 | 0 | 5`, but leave its real separator standing alone.
        let is_separator = |cell: &String| Separator::ALL.iter().any(|other| cell.as_bytes() == [other.byte()]);
        let rows = lines.iter().filter(|line| line.is_data() && !line.cells.iter().any(is_separator));
        let values: usize = rows.map(|line| line.values).sum();
        let first_width = if values == 0 { lines.first().map_or(0, |line| line.cells.len()) } else { 0 };
        Reverse((values, first_width))
    })
}

fn split_lines(text: &str, separator: Separator) -> Vec<Line<'_>> {
    let mut splitter = Splitter::new(separator);
    let mut end = 0;
    let lines = text.split_inclusive('\n').zip(1..).filter_map(|(text, number)| {
        let offset = end;
        end += text.len();
        let is_blank = text.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"'));
        (!is_blank).then(|| Line {
            number,
            offset,
            text: text.trim_end_matches(['\r', '\n']),
            cells: Vec::new(),
            values: 0,
        })
    });
    let mut lines: Vec<_> = lines.take(MAX_OPENING_LINES).collect();
    for line in lines.iter_mut().filter(|line| line.comment().is_none()) {
        line.cells = splitter.split(line.text);
        line.values = line.cells.iter().filter(|cell| is_value(cell)).count();
    }
    lines
}
