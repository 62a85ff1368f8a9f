//! Guesses the columns of a latency table that has no header.

use crate::table::DataTable;
use crate::values::{ParsedTime, TimeFormat, counts_up, is_missing, says_lost};

/// The columns that the first rows suggest.
pub(super) struct ColumnGuess {
    pub(super) time: Option<usize>,
    pub(super) delay: usize,
    /// Whether the rows allow no other guess.
    pub(super) is_certain: bool,
}

/// Returns `None` if no column could be the delay, or if more than one could.
pub(super) fn guess(table: &DataTable) -> Option<ColumnGuess> {
    let times = |column| Vec::from_iter(table.first_cells(column).filter_map(ParsedTime::parse_with_either_mark));
    let is_dated = times(0).first().is_some_and(|time| time.format != TimeFormat::Number);
    let rises = times(0).len() > 1 && times(0).is_sorted_by_key(|time| time.steps);
    let is_delay = |cell: &str| is_missing(cell) || says_lost(cell) || table.file_kind.is_value(cell);
    let is_filled = |&column: &usize| table.first_cells(column).any(|cell| !cell.is_empty());
    let others = (usize::from(is_dated || rises)..table.header.names.len()).filter(is_filled);
    let delays =
        Vec::from_iter(others.filter(|&it| table.first_cells(it).all(is_delay) && !counts_up(table.first_cells(it))));
    // A traceroute log numbers its hops above the table, and has a column for each. The last hop is the destination.
    let is_listed = |hop: usize| {
        let mut numbers =
            table.notes.iter().filter_map(|note| note.split([',', ';', '\t']).next()?.trim().parse().ok());
        numbers.any(|number: usize| number == hop)
    };
    let is_route = (1..=delays.len()).all(is_listed);
    let delay = *delays.last().filter(|_| delays.len() == 1 || is_route)?;
    let is_time = is_dated || (rises && !counts_up(table.first_cells(0)));
    Some(ColumnGuess { time: is_time.then_some(0), delay, is_certain: is_dated && is_route })
}
