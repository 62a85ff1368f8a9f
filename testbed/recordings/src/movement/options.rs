//! The user's options for reading a movement file.

use serde::Serialize;

use crate::{AngleUnit, ReadError, TimeUnit};

/// Options that supply what a movement file does not say about itself. Each option that is set overrides the file.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct MovementOptions {
    /// The column of times or frame numbers.
    pub time: Option<String>,
    /// The column that tells the entities apart.
    pub id: Option<String>,
    /// The two or three columns of the position.
    pub position: Option<Vec<String>>,
    /// The two or three columns of the velocity.
    pub velocity: Option<Vec<String>>,
    /// The column of an angle.
    pub angle: Option<String>,
    /// The unit of the angle. The default is radians, unless the column's name says degrees.
    pub angle_unit: Option<AngleUnit>,
    /// The four columns of a quaternion, in the order x, y, z, w.
    pub rotation: Option<Vec<String>>,
    /// Frames a second, for a column of frame numbers.
    pub fps: Option<f64>,
    /// The unit of the time column.
    pub time_unit: Option<TimeUnit>,
    /// The names of all the columns. They replace the file's header, if it has one.
    pub header: Option<Vec<String>>,
}

impl MovementOptions {
    /// Refuses options that no file could satisfy.
    pub(super) fn validate(&self) -> Result<(), ReadError> {
        match self.fps {
            Some(fps) if !(fps.is_finite() && fps > 0.0) => {
                Err(ReadError::new(format!("`fps` is {fps}"), "give a rate above zero, such as `fps: 20`"))
            }
            Some(_) if self.time_unit.is_some() => Err(ReadError::new(
                "`fps` and `time_unit` are both given",
                "keep `fps` for a column of frame numbers, or `time_unit` for a column of times",
            )),
            _ => Ok(()),
        }
    }

    /// Every column that the options ask for by name.
    pub(super) fn column_names(&self) -> impl Iterator<Item = &String> {
        let single = [&self.time, &self.id, &self.angle].into_iter().flatten();
        let listed = [&self.position, &self.velocity, &self.rotation].into_iter().flatten().flatten();
        single.chain(listed)
    }
}
