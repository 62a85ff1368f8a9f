//! The two kinds of file, and how the search for a table differs between them.

use crate::columns::{Name, Role};
use crate::values::{Delay, is_value, says_lost};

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

    /// What to give in place of a file that holds nothing of the kind.
    pub(crate) fn wanted(self) -> &'static str {
        match self {
            Self::Movement => "give a table with a time, x and y on each row",
            Self::Latency => "give the output of ping, a list of numbers, or a table with a delay on each row",
        }
    }

    pub(crate) fn is_value(self, cell: &str) -> bool {
        is_value(self.number_in(cell)) || (self == Self::Latency && says_lost(cell))
    }

    /// How many of a line's cells are values. In `time,rtt,lost`, the last word names a column, and is none.
    pub(crate) fn values_in(self, cells: &[String]) -> usize {
        let has_number = cells.iter().any(|cell| is_value(self.number_in(cell)));
        let is_header = !has_number && cells.iter().any(|cell| self.is_familiar(&Name::new(cell)));
        if is_header { 0 } else { cells.iter().filter(|cell| self.is_value(cell)).count() }
    }

    /// The part of a cell that should be a number. Only a delay may bring its unit.
    pub(crate) fn number_in(self, cell: &str) -> &str {
        match self {
            Self::Movement => cell,
            Self::Latency => Delay::split(cell).number,
        }
    }

    /// Whether a line with so many cells and values can be a row.
    pub(crate) fn is_row(self, cells: usize, values: usize) -> bool {
        match self {
            // Two values are enough, so that a time in an unknown format is reported as such.
            Self::Movement => cells >= 3 && values >= 2,
            Self::Latency => values >= 1,
        }
    }

    pub(crate) fn is_familiar(self, name: &Name) -> bool {
        match name.role() {
            Some(Role::Delay | Role::Sequence) => self == Self::Latency,
            None if self == Self::Latency && name.word_count() > 0 && name.time_unit().is_some() => true,
            role => role.is_some() || name.axis_and_owner().is_some() || name.says_position(),
        }
    }
}
