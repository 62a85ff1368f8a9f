//! What was skipped or assumed, gathered so that a million odd rows make one message.

use std::collections::BTreeMap;

use crate::ReadError;

/// Something that can happen to many rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Oddity {
    NoTime,
    NoId,
    NoPosition,
    NoVelocity,
    NoAngle,
    NoRotation,
    AbsentEntity,
    NotJson,
    NotPing,
    OnlyWords,
    Duplicate,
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
    Restart,
    OutOfOrder,
    RepeatedTime,
    NewKey,
    NoDelay,
    MarkedAsFailed,
    ZeroDelay,
    Sentence,
    AfterGap,
    OtherCounts,
    SharedTime,
    AfterPause,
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
            Self::AbsentEntity => ("without x or y for some entity", "that entity has no sample there"),
            Self::NotJson => ("without a whole JSON object", "skipped"),
            Self::NotPing => ("with neither a reply nor a time-out", "skipped"),
            Self::OnlyWords => ("with words in place of a delay", "skipped"),
            Self::Duplicate => ("with a duplicate reply", "skipped"),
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
            Self::Restart => ("at which the clock restarts", "read as a new round, after the one before"),
            Self::OutOfOrder => ("out of order", "sorted by time"),
            Self::RepeatedTime => ("repeating a time of the same entity", "the last row for each time is kept"),
            Self::NewKey => ("with a key that the first lines lack", "that key is not read"),
            Self::NoDelay => ("without a delay", "read as lost"),
            Self::MarkedAsFailed => ("marked as failed in another column", "read as lost"),
            Self::ZeroDelay => ("with a delay of 0", "read as 0 ms; if it stands for a loss, empty the cell"),
            Self::Sentence => ("with a message in place of a reply", "read as lost"),
            Self::AfterGap => ("after a gap in the sequence numbers", "the missing ones are read as lost"),
            Self::OtherCounts => ("of statistics that count other probes than the file has", "not used"),
            Self::SharedTime => ("repeating a time", "spread evenly up to the next time"),
            Self::AfterPause => ("after a long pause", "the pause is left out"),
        }
    }
}

#[derive(Debug, Clone)]
struct Tally {
    rows: usize,
    first_line: usize,
    last_line: usize,
}

#[derive(Debug, Clone, Default)]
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

    pub(crate) fn first_line(&self, oddity: Oddity) -> Option<usize> {
        self.tallies.get(&oddity).map(|tally| tally.first_line)
    }

    /// Adds a warning about the file as a whole.
    pub(crate) fn remark(&mut self, message: impl Into<String>) {
        self.remarks.push(message.into());
    }

    /// Adds those that were counted elsewhere, and are of other kinds.
    pub(crate) fn append(&mut self, other: Self) {
        self.tallies.extend(other.tallies);
        self.remarks.extend(other.remarks);
    }

    /// The error for a table whose rows were all skipped.
    pub(crate) fn no_sample(&self) -> ReadError {
        let reasons: String = self.odd_rows().map(|reason| format!("; {reason}")).collect();
        let help = "check that the right columns are named, and that rows have a value in each";
        ReadError::new(format!("no row holds a sample{reasons}"), help)
    }

    /// One message for each kind of odd row.
    fn odd_rows(&self) -> impl Iterator<Item = String> {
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
