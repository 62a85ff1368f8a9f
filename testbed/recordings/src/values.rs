//! Parses single cells: numbers, times, delays, vectors, and markers of a missing value.

mod delay;
mod number;
mod time;
mod timeline;
mod vector;

pub(crate) use delay::{DelayText, says_lost};
pub(crate) use number::{DecimalMark, has_ambiguous_mark, parse_with_either_mark};
pub(crate) use time::{ParsedTime, STEPS_PER_DAY, STEPS_PER_UNIT, TimeFormat};
pub(crate) use timeline::{TimeOffsets, restarts};
pub(crate) use vector::{COMPONENTS, VectorText};

const MISSING_MARKERS: [&str; 19] = [
    "",
    "-",
    "–",
    "—",
    "?",
    ".",
    "na",
    "n/a",
    "<na>",
    "nan",
    "-nan",
    "nat",
    "null",
    "none",
    "\\n",
    "inf",
    "-inf",
    "infinity",
    "-infinity",
];

/// Whether the cell is empty, a marker such as `NA`, or a spreadsheet's error such as `#DIV/0!`.
pub(crate) fn is_missing(cell: &str) -> bool {
    MISSING_MARKERS.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
        || cell.eq_ignore_ascii_case("#N/A")
        || (cell.starts_with('#') && cell.ends_with(['!', '?']))
}

/// Whether the cell is a number or a time, whichever decimal mark the file turns out to use.
pub(crate) fn is_value(cell: &str) -> bool {
    ParsedTime::parse_with_either_mark(cell).is_some()
}

/// Whether the cells are at least three whole numbers that go up by one, as row numbers do.
pub(crate) fn counts_up<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let numbers: Option<Vec<u32>> = cells.map(|cell| cell.parse().ok()).collect();
    numbers.is_some_and(|all| all.len() >= 3 && all.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1)))
}
