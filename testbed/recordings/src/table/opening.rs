//! Splits the first lines of a file, trying each separator to find the one that yields numbers.

use std::cmp::Reverse;

use super::header::{MIN_FAMILIAR_NAMES, count_familiar};
use super::rows::check_width;
use super::{Search, Separator, splitter};
use crate::limits::MAX_OPENING_LINES;
use crate::values::{Vector, is_value, parse_with_either_mark};
use crate::{FileKind, ReadError};

pub(super) struct Line<'a> {
    pub(super) number: usize,
    /// Where the line starts in the text, in bytes.
    pub(super) offset: usize,
    pub(super) text: &'a str,
    /// Empty for a comment.
    pub(super) cells: Vec<String>,
    pub(super) is_data: bool,
    values: usize,
}

impl Line<'_> {
    pub(super) fn comment(&self) -> Option<&str> {
        self.text.trim_start().strip_prefix('#').map(|comment| comment.trim_start_matches('#').trim())
    }

    pub(super) fn has_value(&self) -> bool {
        self.values > 0
    }
}

/// The separator, and the first lines that are not blank.
pub(super) fn read<'t>(text: &'t str, search: &Search) -> Result<(Separator, Vec<Line<'t>>), ReadError> {
    let declared = text.lines().next().and_then(Separator::declared_by);
    let mut separator = declared.or_else(|| detect_separator(text, search)).unwrap_or(Separator::Comma);
    let mut lines = split_lines(text, separator, search.subject);
    if search.subject == FileKind::Latency && is_one_column(&lines, search) {
        separator = Separator::Nothing;
        lines = split_lines(text, separator, search.subject);
    }
    for line in &lines {
        check_width(line.cells.len()).map_err(|error| error.at(line.number))?;
    }
    Ok((separator, lines))
}

/// The median number of cells in the lines of data.
pub(super) fn usual_width(lines: &[Line]) -> Option<usize> {
    let mut widths: Vec<_> = lines.iter().filter(|line| line.is_data).map(|line| line.cells.len()).collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied()
}

fn detect_separator(text: &str, search: &Search) -> Option<Separator> {
    Separator::ALL.into_iter().min_by_key(|&separator| {
        let lines = split_lines(text, separator, search.subject);
        // Spaces also split `Player 1 | 0 | 5`, but leave its real separator standing alone.
        let is_separator = |cell: &String| Separator::ALL.iter().any(|other| cell.as_bytes() == [other.byte()]);
        let rows = lines.iter().filter(|line| line.is_data && !line.cells.iter().any(is_separator));
        let values: usize = rows.map(|line| line.values).sum();
        let first_width = if values == 0 { lines.first().map_or(0, |line| line.cells.len()) } else { 0 };
        // The commas of a vector yield numbers too, but only the real separator also splits the header into names.
        let is_header = |line: &Line| !line.is_data && count_familiar(&line.cells, search) >= MIN_FAMILIAR_NAMES;
        Reverse((values > 0 && lines.iter().any(is_header), values, first_width))
    })
}

/// Whether each line is one number. `12,5` is, unless a header has two names or the first parts count upwards.
fn is_one_column(lines: &[Line], search: &Search) -> bool {
    let is_number = |line: &&Line| {
        let number = search.subject.number_in(line.text.trim().trim_matches('"'));
        parse_with_either_mark(number).is_some()
    };
    let rows = Vec::from_iter(lines.iter().filter(|line| line.is_data));
    if rows.iter().copied().filter(is_number).count() * 2 <= rows.len() {
        return false;
    }
    let above = lines.iter().take_while(|line| !line.is_data).last().filter(|line| line.comment().is_none());
    let names = search.header.map(<[_]>::len).or(above.map(|line| line.cells.len()));
    let counters = rows.iter().map(|line| line.cells[0].parse::<u64>().ok().filter(|_| line.cells.len() == 2));
    let counts_up = || counters.collect::<Option<Vec<_>>>().is_some_and(|all| all.is_sorted_by(|a, b| a < b));
    match (usual_width(lines), names) {
        (Some(1), _) | (Some(2), Some(1)) => true,
        (Some(2), None) => !counts_up(),
        _ => false,
    }
}

fn split_lines(text: &str, separator: Separator, subject: FileKind) -> Vec<Line<'_>> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').zip(1..).filter_map(|(text, number)| {
        let offset = end;
        end += text.len();
        let is_rule = text.contains("---") || text.contains("===");
        let is_blank =
            text.chars().all(|c| c.is_whitespace() || ",;|\"".contains(c) || (is_rule && "-=+:".contains(c)));
        let text = text.trim_end_matches(['\r', '\n']);
        (!is_blank).then(|| Line { number, offset, text, cells: Vec::new(), is_data: false, values: 0 })
    });
    let mut lines: Vec<_> = lines.take(MAX_OPENING_LINES).collect();
    let all_cells = splitter::split_lines(lines.iter().map(|line| line.text), separator);
    for (line, cells) in lines.iter_mut().zip(all_cells).filter(|(line, _)| line.comment().is_none()) {
        // A line that is one vector is a row that another separator splits.
        let may_be_vector = |cell: &&String| subject == FileKind::Movement && cells.len() > 1 && !is_value(cell);
        let vectors = cells.iter().filter(may_be_vector).filter(|cell| Vector::parse(cell).is_some()).count();
        line.values = subject.values_in(&cells) + vectors;
        line.is_data = subject.is_row(cells.len() + vectors, line.values + vectors);
        line.cells = cells;
    }
    lines
}
