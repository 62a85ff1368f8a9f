//! Reads the cells of one row as values, or says exactly why it cannot.

use crate::ReadError;
use crate::error::quote;
use crate::limits::MAX_MAGNITUDE;
use crate::table::{Row, Table};
use crate::values::{DecimalMark, Time, TimeFormat, is_missing};
use crate::warnings::{Oddity, Warnings};

/// Why a row gives no sample.
pub(super) enum Rejection {
    Skip(Oddity),
    Refuse(ReadError),
}

pub(super) struct Cells<'a> {
    pub(super) row: &'a Row<'a>,
    pub(super) table: &'a Table<'a>,
    pub(super) mark: DecimalMark,
    pub(super) warnings: &'a mut Warnings,
}

impl Cells<'_> {
    pub(super) fn time(&mut self, column: usize, format: TimeFormat) -> Result<i128, Rejection> {
        let cell = self.row.cell(column);
        match Time::parse(cell, self.mark) {
            Some(time) if time.format == format => {
                self.count_thousands(cell);
                Ok(time.steps)
            }
            Some(time) => {
                let problem = format!("is {}, where {} is expected", time.format.name(), format.name());
                Err(self.refuse(column, &problem, "write all times in the same way"))
            }
            // Footers such as `Total` end up here.
            None if is_missing(cell) || !cell.contains(char::is_numeric) => Err(Rejection::Skip(Oddity::NoTime)),
            None if DecimalMark::proven_by(cell).is_some_and(|mark| mark != self.mark) => {
                Err(self.not_a_number(column))
            }
            None => Err(self.refuse(
                column,
                "is not a time",
                "write a plain number, a clock time such as 14:03:07.25, or a date with the year first, such as \
                 2024-05-31T14:03:07.25",
            )),
        }
    }

    /// The number in `column`; without one the row is skipped as `missing`.
    pub(super) fn required(&mut self, column: usize, missing: Oddity) -> Result<f64, Rejection> {
        self.number(column)?.ok_or(Rejection::Skip(missing))
    }

    /// The vector in two or three columns, and whether its z column is empty.
    pub(super) fn vector(&mut self, columns: &[usize], missing: Oddity) -> Result<([f64; 3], bool), Rejection> {
        let (x, y) = (self.required(columns[0], missing)?, self.required(columns[1], missing)?);
        let z = columns.get(2).map_or(Ok(Some(0.0)), |&column| self.number(column))?;
        Ok(([x, y, z.unwrap_or(0.0)], z.is_none()))
    }

    pub(super) fn rotation(&mut self, columns: &[usize]) -> Result<[f64; 4], Rejection> {
        let mut quaternion = [0.0; 4];
        for (component, &column) in quaternion.iter_mut().zip(columns) {
            *component = self.required(column, Oddity::NoRotation)?;
        }
        let squared_length: f64 = quaternion.iter().map(|component| component * component).sum();
        // Trackers write zeros when they lose sight of a body.
        if !squared_length.is_normal() {
            return Err(Rejection::Skip(Oddity::NoRotation));
        }
        Ok(quaternion.map(|component| component / squared_length.sqrt()))
    }

    fn number(&mut self, column: usize) -> Result<Option<f64>, Rejection> {
        let cell = self.row.cell(column);
        match self.mark.parse(cell) {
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

    fn count_thousands(&mut self, cell: &str) {
        if self.mark.reads_as_thousands(cell) {
            self.warnings.count(Oddity::Thousands, self.row.line);
        }
    }

    fn not_a_number(&self, column: usize) -> Rejection {
        match DecimalMark::proven_by(self.row.cell(column)) {
            Some(other) => {
                let problem = format!("has a decimal {}, but other numbers have a {}", other.name(), self.mark.name());
                self.refuse(column, &problem, "use one decimal mark throughout")
            }
            None => self.refuse(column, "is not a number", "write a number without a unit, or leave the cell empty"),
        }
    }

    fn refuse(&self, column: usize, problem: &str, help: &str) -> Rejection {
        let message =
            format!("{} in column {} {problem}", quote(self.row.cell(column)), quote(self.table.name(column)));
        Rejection::Refuse(ReadError::new(message, help).at(self.row.line))
    }
}
