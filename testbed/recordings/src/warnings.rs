//! Collects what was skipped or assumed, so that a million unusual rows make only one message.

use std::collections::BTreeMap;

use crate::ReadError;

/// A kind of irregularity that many rows can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Anomaly {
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
    FailureMessage,
    AfterGap,
    OtherCounts,
    SharedTime,
    AfterPause,
}

impl Anomaly {
    /// The words for a row of this kind, and for what is done with it.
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
            Self::FailureMessage => ("with a message in place of a reply", "read as lost"),
            Self::AfterGap => ("after a gap in the sequence numbers", "the missing ones are read as lost"),
            Self::OtherCounts => ("of statistics that count other probes than the file has", "not used"),
            Self::SharedTime => ("repeating a time", "spread evenly up to the next time"),
            Self::AfterPause => ("after a long pause", "the pause is left out"),
        }
    }
}

#[derive(Debug, Clone)]
struct AnomalyCount {
    rows: usize,
    first_line: usize,
    last_line: usize,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Warnings {
    counts: BTreeMap<Anomaly, AnomalyCount>,
    remarks: Vec<String>,
}

impl Warnings {
    /// Counts the row on `line`. A row counts once, however many of its cells have the anomaly.
    pub(crate) fn count(&mut self, anomaly: Anomaly, line: usize) {
        let count = self.counts.entry(anomaly).or_insert(AnomalyCount { rows: 1, first_line: line, last_line: line });
        count.rows += usize::from(line != count.last_line);
        count.first_line = count.first_line.min(line);
        count.last_line = line;
    }

    pub(crate) fn first_line(&self, anomaly: Anomaly) -> Option<usize> {
        self.counts.get(&anomaly).map(|count| count.first_line)
    }

    /// Adds a warning about the file as a whole.
    pub(crate) fn warn(&mut self, message: impl Into<String>) {
        self.remarks.push(message.into());
    }

    /// Adds warnings that were collected separately. They must be of other kinds than those counted here.
    pub(crate) fn append(&mut self, other: Self) {
        self.counts.extend(other.counts);
        self.remarks.extend(other.remarks);
    }

    /// The error for a table whose rows were all skipped.
    pub(crate) fn no_sample(&self) -> ReadError {
        let reasons: String = self.row_messages().map(|reason| format!("; {reason}")).collect();
        let help = "check that the right columns are named, and that rows have a value in each";
        ReadError::new(format!("no row holds a sample{reasons}"), help)
    }

    /// One message for each kind of anomaly.
    fn row_messages(&self) -> impl Iterator<Item = String> {
        self.counts.iter().map(|(anomaly, AnomalyCount { rows, first_line, .. })| {
            let (kind, outcome) = anomaly.description();
            match rows {
                1 => format!("1 row {kind} (line {first_line}): {outcome}"),
                _ => format!("{rows} rows {kind} (the first on line {first_line}): {outcome}"),
            }
        })
    }

    pub(crate) fn into_messages(self) -> Vec<String> {
        self.row_messages().chain(self.remarks.iter().cloned()).collect()
    }
}
