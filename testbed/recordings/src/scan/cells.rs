//! Parses the cells of one row, with a precise error for each cell that cannot be parsed.

use crate::ReadError;
use crate::error::quote;
use crate::limits::MAX_MAGNITUDE;
use crate::table::{DataTable, TableRow};
use crate::values::{DecimalMark, ParsedTime, TimeFormat, is_missing};
use crate::warnings::{Anomaly, Warnings};

/// Why a row gives no sample.
pub(crate) enum Rejection {
    Skip(Anomaly),
    /// The whole file is refused. The error is boxed, so that the result of parsing a cell stays small.
    Refuse(Box<ReadError>),
}

impl From<ReadError> for Rejection {
    fn from(error: ReadError) -> Self {
        Self::Refuse(Box::new(error))
    }
}

pub(crate) struct CellReader<'a> {
    pub(crate) row: &'a TableRow<'a>,
    pub(super) table: &'a DataTable<'a>,
    pub(super) mark: DecimalMark,
    pub(crate) warnings: &'a mut Warnings,
}

impl CellReader<'_> {
    pub(crate) fn time(&mut self, column: usize, format: TimeFormat) -> Result<ParsedTime, Rejection> {
        let cell = self.row.cell(column);
        let is_compact = format == TimeFormat::CompactDate;
        match if is_compact { ParsedTime::parse_compact_date(cell) } else { ParsedTime::parse(cell, self.mark) } {
            Some(time) if time.format == format => {
                self.count_thousands(cell);
                Ok(time)
            }
            Some(time) => {
                let problem = format!("is {}, where {} is expected", time.format.name(), format.name());
                Err(self.refuse(column, &problem, "write all times in the same way"))
            }
            // Rows without a time, including footers such as `Total`, are skipped.
            None if is_missing(cell) || !cell.contains(char::is_numeric) => Err(Rejection::Skip(Anomaly::NoTime)),
            None if DecimalMark::proven_by(cell).is_some_and(|mark| mark != self.mark) => {
                Err(self.not_a_number(column))
            }
            None => Err(self.refuse(
                column,
                "is not a time",
                "write a plain number, a clock time such as 14:03:07.25, or a date and time such as \
                 2024-05-31T14:03:07.25",
            )),
        }
    }

    /// The number in `column`. If there is none, the row is skipped and counted as `missing`.
    #[inline]
    pub(crate) fn required(&mut self, column: usize, missing: Anomaly) -> Result<f64, Rejection> {
        self.number(column)?.ok_or(Rejection::Skip(missing))
    }

    /// The number in `column`, or `None` if the cell is empty or marks a missing value.
    #[inline]
    pub(crate) fn number(&mut self, column: usize) -> Result<Option<f64>, Rejection> {
        let plain = self.mark_in(column).parse_plain(self.row.cell(column));
        match plain.filter(|number| number.abs() <= MAX_MAGNITUDE) {
            Some(number) => Ok(Some(number)),
            None => self.any_number(column),
        }
    }

    #[inline(never)]
    fn any_number(&mut self, column: usize) -> Result<Option<f64>, Rejection> {
        let cell = self.table.file_kind.number_in(self.row.cell(column));
        match self.mark_in(column).parse(cell) {
            Some(number) if number.abs() <= MAX_MAGNITUDE => {
                self.count_thousands(cell);
                Ok(Some(number))
            }
            Some(_) => Err(self.refuse(
                column,
                "is larger than 1e12",
                "use a larger unit, or empty the cell if it stands for a missing value",
            )),
            None if is_missing(cell) => Ok(None),
            None => Err(self.not_a_number(column)),
        }
    }

    #[inline]
    fn mark_in(&self, column: usize) -> DecimalMark {
        self.table.own_mark(column).unwrap_or(self.mark)
    }

    #[inline]
    fn count_thousands(&mut self, cell: &str) {
        if self.mark.reads_as_thousands(cell) {
            self.warnings.count(Anomaly::Thousands, self.row.line);
        }
    }

    fn not_a_number(&self, column: usize) -> Rejection {
        match DecimalMark::proven_by(self.table.file_kind.number_in(self.row.cell(column))) {
            Some(other) => {
                let problem = format!("has a decimal {}, but other numbers have a {}", other.name(), self.mark.name());
                self.refuse(column, &problem, "use one decimal mark throughout")
            }
            None => self.refuse(column, "is not a number", "write a number without a unit, or leave the cell empty"),
        }
    }

    fn refuse(&self, column: usize, problem: &str, help: &str) -> Rejection {
        let message = match (quote(self.row.cell(column)), self.table.name(column)) {
            (cell, "") => format!("{cell} {problem}"),
            (cell, name) => format!("{cell} in column {} {problem}", quote(name)),
        };
        ReadError::new(message, help).at(self.row.line).into()
    }
}
