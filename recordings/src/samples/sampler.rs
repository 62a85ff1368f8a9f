//! Makes a sample of each row.

use super::cells::{Cells, Rejection};
use crate::ReadError;
use crate::columns::Columns;
use crate::table::{Row, Table};
use crate::values::{DecimalMark, STEPS_PER_DAY, TimeFormat};
use crate::warnings::{Oddity, Warnings};

/// The id of the one entity in a file without an id column.
const ONLY_ID: &str = "0";
/// A clock that jumps this far between two rows has passed midnight.
const MIDNIGHT_JUMP: i128 = STEPS_PER_DAY / 24 * 20;

pub(super) struct Sample<'a> {
    pub(super) line: usize,
    pub(super) id: &'a str,
    pub(super) steps: i128,
    pub(super) position: [f64; 3],
    pub(super) velocity: Option<[f64; 3]>,
    pub(super) angle: Option<f64>,
    pub(super) rotation: Option<[f64; 4]>,
}

pub(super) struct Sampler<'a> {
    table: &'a Table<'a>,
    columns: &'a Columns,
    mark: DecimalMark,
    previous_clock_time: Option<i128>,
    day: i128,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(table: &'a Table<'a>, columns: &'a Columns, mark: DecimalMark) -> Self {
        Self { table, columns, mark, previous_clock_time: None, day: 0 }
    }

    /// The sample on `row`, or none if the row lacks a value, which is then counted.
    pub(super) fn read<'r>(&mut self, row: &'r Row, warnings: &mut Warnings) -> Result<Option<Sample<'r>>, ReadError> {
        match self.try_read(row, warnings) {
            Ok(sample) => Ok(Some(sample)),
            Err(Rejection::Refuse(error)) => Err(error),
            Err(Rejection::Skip(oddity)) => {
                warnings.count(oddity, row.line);
                Ok(None)
            }
        }
    }

    fn try_read<'r>(&mut self, row: &'r Row, warnings: &mut Warnings) -> Result<Sample<'r>, Rejection> {
        let columns = self.columns;
        let mut cells = Cells { row, table: self.table, mark: self.mark, warnings };
        let mut steps = cells.time(columns.time, columns.clock.format())?;
        let id = columns.id.map_or(ONLY_ID, |column| row.cell(column));
        if id.is_empty() {
            return Err(Rejection::Skip(Oddity::NoId));
        }
        let (position, lacks_z) = cells.vector(&columns.position, Oddity::NoPosition)?;
        let velocity = columns.velocity.as_ref().map(|axes| cells.vector(axes, Oddity::NoVelocity)).transpose()?;
        let angle = columns.angle.map(|column| cells.required(column, Oddity::NoAngle)).transpose()?;
        let rotation = columns.rotation.as_ref().map(|components| cells.rotation(components)).transpose()?;
        let (velocity, lacks_velocity_z) = velocity.unzip();
        if lacks_z {
            warnings.count(Oddity::NoZ, row.line);
        }
        if lacks_velocity_z == Some(true) {
            warnings.count(Oddity::NoVelocityZ, row.line);
        }
        if columns.clock.format() == TimeFormat::Clock {
            steps = self.place_on_its_day(steps, row.line, warnings);
        }
        Ok(Sample { line: row.line, id, steps, position, velocity, angle, rotation })
    }

    /// Midnight is crossed backwards too, where a file grouped by entity starts on the next one.
    fn place_on_its_day(&mut self, clock_time: i128, line: usize, warnings: &mut Warnings) -> i128 {
        if let Some(previous) = self.previous_clock_time.replace(clock_time)
            && previous.max(clock_time) < STEPS_PER_DAY
            && (previous - clock_time).abs() > MIDNIGHT_JUMP
        {
            self.day += (previous - clock_time).signum();
            warnings.count(Oddity::Midnight, line);
        }
        clock_time + self.day * STEPS_PER_DAY
    }
}
