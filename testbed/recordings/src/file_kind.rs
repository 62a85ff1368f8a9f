//! The two kinds of file, and how the search for a table differs between them.

use crate::column_name::{ColumnName, ColumnRole};
use crate::values::{DelayText, is_value, says_lost};

/// What a file is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// Positions over time.
    Movement,
    /// Delays of a network.
    Latency,
}

impl FileKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Movement => "movement",
            Self::Latency => "latencies",
        }
    }

    /// The help text for a file that holds nothing of this kind: what to provide instead.
    pub(crate) fn expected_content(self) -> &'static str {
        match self {
            Self::Movement => "give a table with a time, x and y on each row",
            Self::Latency => "give the output of ping, a list of numbers, or a table with a delay on each row",
        }
    }

    pub(crate) fn is_value(self, cell: &str) -> bool {
        is_value(self.number_in(cell)) || (self == Self::Latency && says_lost(cell))
    }

    /// How many of a line's cells are values. A header such as `time,rtt,lost` has none, although `lost` is a value
    /// elsewhere.
    pub(crate) fn values_in(self, cells: &[String]) -> usize {
        let has_number = cells.iter().any(|cell| is_value(self.number_in(cell)));
        let is_header = !has_number && cells.iter().any(|cell| self.is_familiar(&ColumnName::new(cell)));
        if is_header { 0 } else { cells.iter().filter(|cell| self.is_value(cell)).count() }
    }

    /// The part of a cell that should be a number. Only a delay may be followed by its unit.
    pub(crate) fn number_in(self, cell: &str) -> &str {
        match self {
            Self::Movement => cell,
            Self::Latency => DelayText::split(cell).number,
        }
    }

    /// Whether a line with this many cells and values can be a row of data.
    pub(crate) fn is_row(self, cells: usize, values: usize) -> bool {
        match self {
            // Two values are enough, so that a time in an unknown format is reported as such.
            Self::Movement => cells >= 3 && values >= 2,
            Self::Latency => values >= 1,
        }
    }

    pub(crate) fn is_familiar(self, name: &ColumnName) -> bool {
        match name.role() {
            Some(ColumnRole::Delay | ColumnRole::Sequence) => self == Self::Latency,
            None if self == Self::Latency && name.word_count() > 0 && name.time_unit().is_some() => true,
            role => role.is_some() || name.axis_and_owner().is_some() || name.says_position(),
        }
    }
}
