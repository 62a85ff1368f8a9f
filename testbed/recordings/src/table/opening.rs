//! Splits the first lines of a file, and detects the separator by trying which one yields numbers.

use std::cmp::Reverse;

use super::line::{OpeningLine, usual_width};
use super::row::check_width;
use super::search::{MIN_FAMILIAR_NAMES, count_familiar};
use super::{Separator, TableSearch, splitter};
use crate::limits::MAX_OPENING_LINES;
use crate::values::{VectorText, is_value, parse_with_either_mark};
use crate::{FileKind, ReadError};

/// Returns the separator, and the first lines that are not blank.
pub(super) fn read<'t>(text: &'t str, search: &TableSearch) -> Result<(Separator, Vec<OpeningLine<'t>>), ReadError> {
    let declared = text.lines().next().and_then(Separator::declared_by);
    let mut separator = declared.or_else(|| detect_separator(text, search)).unwrap_or(Separator::Comma);
    let mut lines = split_lines(text, separator, search.file_kind);
    if search.file_kind == FileKind::Latency && is_one_column(&lines, search) {
        separator = Separator::Nothing;
        lines = split_lines(text, separator, search.file_kind);
    }
    for line in &lines {
        check_width(line.cells.len()).map_err(|error| error.at(line.number))?;
    }
    Ok((separator, lines))
}

fn detect_separator(text: &str, search: &TableSearch) -> Option<Separator> {
    Separator::ALL.into_iter().min_by_key(|&separator| {
        let lines = split_lines(text, separator, search.file_kind);
        // Spaces also split `Player 1 | 0 | 5`, but leave the real separator as a cell, so ignore such lines.
        let is_separator = |cell: &String| Separator::ALL.iter().any(|other| cell.as_bytes() == [other.byte()]);
        let rows = lines.iter().filter(|line| line.is_data && !line.cells.iter().any(is_separator));
        let values: usize = rows.map(|line| line.values).sum();
        let first_width = if values == 0 { lines.first().map_or(0, |line| line.cells.len()) } else { 0 };
        // The commas of a vector yield numbers too, but only the real separator also splits the header into names.
        let is_header = |line: &OpeningLine| !line.is_data && count_familiar(&line.cells, search) >= MIN_FAMILIAR_NAMES;
        Reverse((values > 0 && lines.iter().any(is_header), values, first_width))
    })
}

/// Whether each line is a single number. `12,5` counts as one, unless the header has two names or the parts before the
/// comma count upwards.
fn is_one_column(lines: &[OpeningLine], search: &TableSearch) -> bool {
    let is_number = |line: &&OpeningLine| {
        let number = search.file_kind.number_in(line.text.trim().trim_matches('"'));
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

fn split_lines(text: &str, separator: Separator, file_kind: FileKind) -> Vec<OpeningLine<'_>> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').zip(1..).filter_map(|(text, number)| {
        let offset = end;
        end += text.len();
        let is_rule = text.contains("---") || text.contains("===");
        let is_blank =
            text.chars().all(|c| c.is_whitespace() || ",;|\"".contains(c) || (is_rule && "-=+:".contains(c)));
        let text = text.trim_end_matches(['\r', '\n']);
        (!is_blank).then(|| OpeningLine { number, offset, text, cells: Vec::new(), is_data: false, values: 0 })
    });
    let mut lines: Vec<_> = lines.take(MAX_OPENING_LINES).collect();
    let all_cells = splitter::split_lines(lines.iter().map(|line| line.text), separator);
    for (line, cells) in lines.iter_mut().zip(all_cells).filter(|(line, _)| line.comment().is_none()) {
        // If the whole line parses as one vector, it is really a row with a different separator.
        let may_be_vector = |cell: &&String| file_kind == FileKind::Movement && cells.len() > 1 && !is_value(cell);
        let vectors = cells.iter().filter(may_be_vector).filter(|cell| VectorText::parse(cell).is_some()).count();
        line.values = file_kind.values_in(&cells) + vectors;
        line.is_data = file_kind.is_row(cells.len() + vectors, line.values + vectors);
        line.cells = cells;
    }
    lines
}
