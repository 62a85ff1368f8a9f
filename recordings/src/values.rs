//! Reads single cells: numbers, times, delays, and the ways of saying that there is no value.

mod delay;
mod number;
mod plain;
mod time;
mod timeline;

pub(crate) use delay::{Delay, says_lost};
pub(crate) use number::{DecimalMark, has_ambiguous_mark};
pub(crate) use plain::Plain;
pub(crate) use time::{STEPS_PER_DAY, STEPS_PER_UNIT, Time, TimeFormat};
pub(crate) use timeline::Timeline;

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
    Time::parse_with_either_mark(cell).is_some()
}
