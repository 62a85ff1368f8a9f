//! Finds the names of the columns among the first lines.

use std::cmp::Reverse;
use std::fmt;

use super::line::{OpeningLine, usual_width};
use super::search::{MIN_FAMILIAR_NAMES, count_familiar};
use super::{Separator, TableSearch, splitter};
use crate::column_name::{ColumnName, is_unit};
use crate::error::quote;
use crate::limits::MAX_OPENING_LINES;
use crate::{FileKind, ReadError};

pub(crate) struct TableHeader {
    /// One name for each column, all empty if the header is absent.
    pub(crate) names: Vec<String>,
    /// The cells of the line above the header, which may name groups of columns.
    pub(crate) groups: Vec<String>,
    pub(crate) source: HeaderSource,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HeaderSource {
    Line(usize),
    Comment(usize),
    Parameter,
    Keys,
    Absent,
}

impl fmt::Display for HeaderSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Comment(line) => write!(formatter, "the comment on line {line}"),
            Self::Parameter => formatter.write_str("the `header` parameter"),
            Self::Keys => formatter.write_str("the keys of JSON Lines"),
            Self::Absent => formatter.write_str("none"),
        }
    }
}

/// Returns the header, and the index of the first line below it.
pub(super) fn find(lines: &[OpeningLine], search: &TableSearch) -> Result<(TableHeader, usize), ReadError> {
    if let Some(index) = most_familiar_line(lines, search) {
        return Ok(on_line(lines, index));
    }
    let width = usual_width(lines).ok_or_else(|| no_table(lines, search.file_kind))?;
    let fits = |line: &OpeningLine| line.is_data && line.cells.len() == width;
    let first_row = lines.iter().position(fits).unwrap_or(0);
    let above = &lines[..first_row];
    let is_names = |line: &OpeningLine| {
        !line.has_value() && join_units(&line.cells).len() == width && (width == 1 || !is_units(line))
    };
    if let Some(header) = above.iter().rev().find_map(|line| split_another_way(line, width, search)) {
        Ok((header, first_row))
    } else if let Some(index) = above.iter().rposition(is_names) {
        Ok(on_line(lines, index))
    } else if let Some(header) = above.last().and_then(|line| above_filled_columns(line, &lines[first_row], width)) {
        Ok((header, first_row))
    } else {
        Ok((
            TableHeader { names: vec![String::new(); width], groups: Vec::new(), source: HeaderSource::Absent },
            first_row,
        ))
    }
}

/// The index of the first line with the most familiar names. On a tie, a line as wide as the rows wins over prose that
/// only mentions the names.
fn most_familiar_line(lines: &[OpeningLine], search: &TableSearch) -> Option<usize> {
    let width = usual_width(lines);
    let candidates = lines.iter().enumerate().filter(|(_, line)| !line.is_data);
    let scored = candidates.map(|(index, line)| (index, line, count_familiar(&line.cells, search)));
    let best = scored
        .filter(|&(_, _, familiar)| familiar >= MIN_FAMILIAR_NAMES)
        .min_by_key(|&(_, line, familiar)| Reverse((familiar, Some(join_units(&line.cells).len()) == width)));
    best.map(|(index, ..)| index)
}

/// Takes the names from the line at `index`, and their units from the next line if that is a row of units.
fn on_line(lines: &[OpeningLine], index: usize) -> (TableHeader, usize) {
    let mut names = join_units(&lines[index].cells);
    let units = lines.get(index + 1).filter(|line| is_units(line));
    // With spaces as the separator, a shorter row of units does not show which columns have none.
    let is_aligned = |line: &&OpeningLine| line.cells.len() >= names.len() || !line.text.trim_end().contains(' ');
    let aligned = units.filter(is_aligned);
    for (name, unit) in names.iter_mut().zip(aligned.iter().flat_map(|line| &line.cells)) {
        if is_unit(unit) && !ColumnName::new(name).has_unit() {
            *name = format!("{name} ({})", unit.trim_matches(['(', ')', '[', ']']));
        }
    }
    let groups = index.checked_sub(1).map(|above| lines[above].cells.clone()).unwrap_or_default();
    (
        TableHeader { names, groups, source: HeaderSource::Line(lines[index].number) },
        index + 1 + usize::from(units.is_some()),
    )
}

fn is_units(line: &OpeningLine) -> bool {
    !line.has_value() && line.cells.iter().any(|cell| is_unit(cell))
}

/// Reads a header that does not use the rows' separator. It may be a comment, and may start with a label such as
/// `columns:`.
fn split_another_way(line: &OpeningLine, width: usize, search: &TableSearch) -> Option<TableHeader> {
    let text = line.comment().or((!line.has_value()).then_some(line.text))?;
    let lists = Vec::from_iter(text.split_once(':').map(|(_, list)| list).into_iter().chain([text]));
    let mut splits = Separator::ALL.into_iter().flat_map(|it| splitter::split_lines(lists.iter().copied(), it));
    let names = splits.find_map(|cells| {
        let names = join_units(&cells);
        (names.len() == width && count_familiar(&names, search) >= MIN_FAMILIAR_NAMES.min(width)).then_some(names)
    })?;
    let source = if line.comment().is_some() { HeaderSource::Comment } else { HeaderSource::Line };
    Some(TableHeader { names, groups: Vec::new(), source: source(line.number) })
}

/// Reads the header of a table that is aligned with spaces, as PowerShell prints it. An empty column there has a name
/// but no cells, so its name is dropped.
fn above_filled_columns(line: &OpeningLine, row: &OpeningLine, width: usize) -> Option<TableHeader> {
    let (mut names, mut end) = (Vec::new(), 0);
    for name in &line.cells {
        let start = end + line.text[end..].find(name.as_str())?;
        end = start + name.len();
        let below = row.text.as_bytes().get(start..end.min(row.text.len()))?;
        names.extend(below.iter().any(|byte| *byte != b' ').then(|| name.clone()));
    }
    let is_header = !line.has_value() && line.text.contains("  ") && names.len() == width;
    is_header.then(|| TableHeader { names, groups: Vec::new(), source: HeaderSource::Line(line.number) })
}

/// Rejoins names such as `x (m)`, which a separator of spaces splits in two.
fn join_units(cells: &[String]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for cell in cells {
        match names.last_mut() {
            Some(name) if cell.starts_with(['(', '[']) && is_unit(cell) => *name = format!("{name} {cell}"),
            _ => names.push(cell.clone()),
        }
    }
    names
}

fn no_table(lines: &[OpeningLine], file_kind: FileKind) -> ReadError {
    let help = format!(
        "{}, separated by commas, semicolons, tabs, pipes or spaces, and starting within {MAX_OPENING_LINES} lines",
        file_kind.expected_content()
    );
    match lines.iter().find(|line| line.comment().is_none()) {
        Some(line) => {
            let message = format!("found no table of {}; the text starts with {}", file_kind.noun(), quote(line.text));
            ReadError::new(message, help).at(line.number)
        }
        None => ReadError::new("found only comments and blank rows", help),
    }
}
