//! What the columns of a latency table hold, if no header says.

use crate::table::Table;
use crate::values::{Time, TimeFormat, counts_up, is_missing, says_lost};

/// What the first rows bear out.
pub(super) struct Reading {
    pub(super) time: Option<usize>,
    pub(super) delay: usize,
    /// Whether the rows allow no other reading.
    pub(super) is_certain: bool,
}

/// None if no column, or more than one, could be the delay.
pub(super) fn reading(table: &Table) -> Option<Reading> {
    let times = |column| Vec::from_iter(table.first_cells(column).filter_map(Time::parse_with_either_mark));
    let is_dated = times(0).first().is_some_and(|time| time.format != TimeFormat::Number);
    let rises = times(0).len() > 1 && times(0).is_sorted_by_key(|time| time.steps);
    let is_delay = |cell: &str| is_missing(cell) || says_lost(cell) || table.subject.is_value(cell);
    let is_filled = |&column: &usize| table.first_cells(column).any(|cell| !cell.is_empty());
    let others = (usize::from(is_dated || rises)..table.header.names.len()).filter(is_filled);
    let delays =
        Vec::from_iter(others.filter(|&it| table.first_cells(it).all(is_delay) && !counts_up(table.first_cells(it))));
    // A route's log numbers its hops above the table, and has a column for each. The last is the destination.
    let is_listed = |hop: usize| {
        let mut numbers =
            table.notes.iter().filter_map(|note| note.split([',', ';', '\t']).next()?.trim().parse().ok());
        numbers.any(|number: usize| number == hop)
    };
    let is_route = (1..=delays.len()).all(is_listed);
    let delay = *delays.last().filter(|_| delays.len() == 1 || is_route)?;
    let is_time = is_dated || (rises && !counts_up(table.first_cells(0)));
    Some(Reading { time: is_time.then_some(0), delay, is_certain: is_dated && is_route })
}
