//! What was skipped or assumed, gathered so that a million odd rows make one message.

use std::collections::BTreeMap;

/// Something that can happen to many rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Oddity {
    NoTime,
    NoId,
    NoPosition,
    NoVelocity,
    NoAngle,
    NoRotation,
    Incomplete,
    AboveTable,
    Comment,
    Summary,
    Short,
    SeveralLines,
    NoZ,
    NoVelocityZ,
    Thousands,
    Midnight,
    OutOfOrder,
    RepeatedTime,
}

impl Oddity {
    /// What such a row is like, and what becomes of it.
    fn description(self) -> (&'static str, &'static str) {
        match self {
            Self::NoTime => ("without a time", "skipped"),
            Self::NoId => ("without an id", "skipped"),
            Self::NoPosition => ("without x or y", "skipped"),
            Self::NoVelocity => ("without a velocity", "skipped"),
            Self::NoAngle => ("without an angle", "skipped"),
            Self::NoRotation => ("without a rotation", "skipped"),
            Self::Incomplete => ("cut short", "skipped"),
            Self::AboveTable => ("above the table", "skipped"),
            Self::Comment => ("starting with #", "skipped"),
            Self::Summary => ("of totals or averages", "skipped"),
            Self::Short => ("with fewer cells than the header", "the last cells are taken as empty"),
            Self::SeveralLines => ("with a line break inside quotes", "the lines are read as one row"),
            Self::NoZ => ("without z", "read as z = 0"),
            Self::NoVelocityZ => ("without the velocity's z", "read as 0"),
            Self::Thousands => ("with a number such as 1,234 or 1.234", "read as thousands, given the decimal mark"),
            Self::Midnight => ("at which the clock crosses midnight", "read as a change of day"),
            Self::OutOfOrder => ("out of order", "sorted by time"),
            Self::RepeatedTime => ("repeating a time of the same entity", "the last row for each time is kept"),
        }
    }
}

#[derive(Debug)]
struct Tally {
    rows: usize,
    first_line: usize,
    last_line: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Warnings {
    tallies: BTreeMap<Oddity, Tally>,
    remarks: Vec<String>,
}

impl Warnings {
    /// Counts the row on `line`, once however many of its cells are odd.
    pub(crate) fn count(&mut self, oddity: Oddity, line: usize) {
        let tally = self.tallies.entry(oddity).or_insert(Tally { rows: 1, first_line: line, last_line: line });
        tally.rows += usize::from(line != tally.last_line);
        tally.first_line = tally.first_line.min(line);
        tally.last_line = line;
    }

    /// Adds a warning about the file as a whole.
    pub(crate) fn remark(&mut self, message: impl Into<String>) {
        self.remarks.push(message.into());
    }

    /// One message for each kind of odd row.
    pub(crate) fn odd_rows(&self) -> impl Iterator<Item = String> {
        self.tallies.iter().map(|(oddity, Tally { rows, first_line, .. })| {
            let (kind, outcome) = oddity.description();
            match rows {
                1 => format!("1 row {kind} (line {first_line}): {outcome}"),
                _ => format!("{rows} rows {kind} (the first on line {first_line}): {outcome}"),
            }
        })
    }

    pub(crate) fn into_messages(self) -> Vec<String> {
        self.odd_rows().chain(self.remarks.iter().cloned()).collect()
    }
}
