//! Turns each row into a sample, or into one sample for each entity that has its own columns.

use std::mem;

use super::builder::TrackBuilder;
use super::columns::MovementColumns;
use crate::AngleUnit;
use crate::scan::{CellReader, Rejection};
use crate::values::TimeOffsets;
use crate::warnings::Anomaly;

/// The id of the one entity in a file without an id column.
const ONLY_ID: &str = "0";

pub(super) struct SampleReader<'a> {
    columns: &'a MovementColumns,
    timeline: TimeOffsets,
    components: Vec<f64>,
    /// A buffer for an id that is joined from several columns.
    joined_id: String,
    latest_line: usize,
    /// The text of the latest time, and its parsed value. All rows of a frame have the same time, so it is parsed once.
    latest_time: (String, Option<f64>),
}

impl<'a> SampleReader<'a> {
    pub(super) fn new(columns: &'a MovementColumns) -> Self {
        Self {
            columns,
            timeline: TimeOffsets::default(),
            components: Vec::new(),
            joined_id: String::new(),
            latest_line: 0,
            latest_time: (String::new(), None),
        }
    }

    /// The steps of the file's first time, from which the samples' times are counted.
    pub(super) fn origin(&self) -> i128 {
        self.timeline.origin()
    }

    pub(super) fn read(&mut self, cells: &mut CellReader, tracks: &mut TrackBuilder) -> Result<(), Rejection> {
        let (columns, row) = (self.columns, cells.row);
        let steps = self.steps(cells)?;
        // A line of JSON makes a row for each object in its lists, and each such row repeats the entities outside the
        // lists. Read those only once.
        let is_new_line = mem::replace(&mut self.latest_line, row.line) != row.line;
        for body in columns.bodies.iter().filter(|body| is_new_line || body.name.is_none()) {
            let last_part = columns.id.last().map_or(ONLY_ID, |&column| row.cell(column));
            if body.name.is_none() && matches!(last_part, "" | "null") {
                return Err(Rejection::Skip(Anomaly::NoId));
            }
            let id = match (self.read_components(cells, &body.position), &body.name) {
                (Ok(()), Some(name)) => name,
                (Ok(()), None) if columns.id.len() > 1 => {
                    self.joined_id = Vec::from_iter(columns.id.iter().map(|&column| row.cell(column))).join("/");
                    &self.joined_id
                }
                (Ok(()), None) => last_part,
                (Err(Rejection::Skip(_)), Some(_)) => {
                    cells.warnings.count(Anomaly::AbsentEntity, row.line);
                    continue;
                }
                (Err(rejection), _) => return Err(rejection),
            };
            tracks.add((id, row.line), steps, &self.components)?;
        }
        Ok(())
    }

    #[inline]
    fn steps(&mut self, cells: &mut CellReader) -> Result<f64, Rejection> {
        let (MovementColumns { time, clock, .. }, (written, read)) = (self.columns, &mut self.latest_time);
        let cell = cells.row.cell(*time);
        if let Some(steps) = read.filter(|_| cell == written) {
            return Ok(steps);
        }
        let steps = self.timeline.offset(cells.time(*time, clock.format())?, cells.row.line, cells.warnings);
        cell.clone_into(written);
        Ok(*read.insert(steps))
    }

    fn read_components(&mut self, cells: &mut CellReader, position: &[usize]) -> Result<(), Rejection> {
        let columns = self.columns;
        self.components.clear();
        let lacks_z = self.vector(cells, position, Anomaly::NoPosition)?;
        // An entity may lack a z column while others have one.
        self.components.resize(columns.shape[0].into(), 0.0);
        let velocity = columns.velocity.as_ref().map(|axes| self.vector(cells, axes, Anomaly::NoVelocity));
        let lacks_velocity_z = velocity.transpose()?;
        if let Some((column, unit)) = columns.angle {
            let angle = cells.required(column, Anomaly::NoAngle)?;
            self.components.push(if unit == Some(AngleUnit::Deg) { angle.to_radians() } else { angle });
        }
        if let Some(columns) = &columns.rotation {
            self.components.extend(rotation(cells, columns)?);
        }
        if lacks_z {
            cells.warnings.count(Anomaly::NoZ, cells.row.line);
        }
        if lacks_velocity_z == Some(true) {
            cells.warnings.count(Anomaly::NoVelocityZ, cells.row.line);
        }
        Ok(())
    }

    /// Appends the vector in two or three columns to the components. Returns whether its z cell is empty.
    fn vector(&mut self, cells: &mut CellReader, columns: &[usize], missing: Anomaly) -> Result<bool, Rejection> {
        self.components.extend([cells.required(columns[0], missing)?, cells.required(columns[1], missing)?]);
        let z = columns.get(2).map(|&column| cells.number(column)).transpose()?;
        self.components.extend(z.map(|z| z.unwrap_or(0.0)));
        Ok(z == Some(None))
    }
}

fn rotation(cells: &mut CellReader, columns: &[usize]) -> Result<[f64; 4], Rejection> {
    let mut quaternion = [0.0; 4];
    for (component, &column) in quaternion.iter_mut().zip(columns) {
        *component = cells.required(column, Anomaly::NoRotation)?;
    }
    let squared_length: f64 = quaternion.iter().map(|component| component * component).sum();
    // Trackers write zeros when they lose sight of a body.
    if !squared_length.is_normal() {
        return Err(Rejection::Skip(Anomaly::NoRotation));
    }
    Ok(quaternion.map(|component| component / squared_length.sqrt()))
}
