//! Makes a sample of each row, or one for each entity that has columns of its own.

use super::columns::Columns;
use crate::ReadError;
use crate::conveyor::Belt;
use crate::scan::{Cells, Rejection};
use crate::values::Timeline;
use crate::warnings::Oddity;

/// The id of the one entity in a file without an id column.
const ONLY_ID: &str = "0";

pub(super) struct Sampler<'a> {
    columns: &'a Columns,
    timeline: Timeline,
    components: Vec<f64>,
}

/// One entity at one time, on its way to its track.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) id: String,
    pub(super) line: usize,
    pub(super) steps: f64,
    pub(super) components: Vec<f64>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(columns: &'a Columns) -> Self {
        Self { columns, timeline: Timeline::default(), components: Vec::new() }
    }

    pub(super) fn read(&mut self, cells: &mut Cells, belt: &mut Belt<'_, Reading>) -> Result<(), Rejection> {
        let (columns, row) = (self.columns, cells.row);
        let steps = self.timeline.place(cells.time(columns.time, columns.clock.format())?, row.line, cells.warnings);
        let id = columns.id.map_or(ONLY_ID, |column| row.cell(column));
        if matches!(id, "" | "null") {
            return Err(Rejection::Skip(Oddity::NoId));
        }
        for body in &columns.bodies {
            match (self.read_components(cells, &body.position), &body.name) {
                (Ok(()), name) => {
                    // The error that stopped the tracks is the one that is reported.
                    let reading = belt.next().ok_or_else(|| ReadError::new("", ""))?;
                    name.as_deref().unwrap_or(id).clone_into(&mut reading.id);
                    (reading.line, reading.steps) = (row.line, steps);
                    reading.components.clone_from(&self.components);
                }
                (Err(Rejection::Skip(_)), Some(_)) => cells.warnings.count(Oddity::AbsentEntity, row.line),
                (Err(rejection), _) => return Err(rejection),
            }
        }
        Ok(())
    }

    fn read_components(&mut self, cells: &mut Cells, position: &[usize]) -> Result<(), Rejection> {
        let columns = self.columns;
        self.components.clear();
        let lacks_z = self.vector(cells, position, Oddity::NoPosition)?;
        // An entity may have no z column beside others that have one.
        self.components.resize(columns.shape[0].into(), 0.0);
        let velocity = columns.velocity.as_ref().map(|axes| self.vector(cells, axes, Oddity::NoVelocity));
        let lacks_velocity_z = velocity.transpose()?;
        if let Some(column) = columns.angle {
            self.components.push(cells.required(column, Oddity::NoAngle)?);
        }
        if let Some(columns) = &columns.rotation {
            self.components.extend(rotation(cells, columns)?);
        }
        if lacks_z {
            cells.warnings.count(Oddity::NoZ, cells.row.line);
        }
        if lacks_velocity_z == Some(true) {
            cells.warnings.count(Oddity::NoVelocityZ, cells.row.line);
        }
        Ok(())
    }

    /// Adds the vector in two or three columns, and tells whether its z column is empty.
    fn vector(&mut self, cells: &mut Cells, columns: &[usize], missing: Oddity) -> Result<bool, Rejection> {
        self.components.extend([cells.required(columns[0], missing)?, cells.required(columns[1], missing)?]);
        let z = columns.get(2).map(|&column| cells.number(column)).transpose()?;
        self.components.extend(z.map(|z| z.unwrap_or(0.0)));
        Ok(z == Some(None))
    }
}

fn rotation(cells: &mut Cells, columns: &[usize]) -> Result<[f64; 4], Rejection> {
    let mut quaternion = [0.0; 4];
    for (component, &column) in quaternion.iter_mut().zip(columns) {
        *component = cells.required(column, Oddity::NoRotation)?;
    }
    let squared_length: f64 = quaternion.iter().map(|component| component * component).sum();
    // Trackers write zeros when they lose sight of a body.
    if !squared_length.is_normal() {
        return Err(Rejection::Skip(Oddity::NoRotation));
    }
    Ok(quaternion.map(|component| component / squared_length.sqrt()))
}
