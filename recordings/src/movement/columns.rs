//! Decides which columns of a movement file to read, from their names and the options.

use std::slice;

use super::track::Shape;
use super::{MovementOptions, position};
use crate::ReadError;
use crate::columns::{Answer, Catalogue, Clock, Question, Role, Timing, ask, ask_for_header, frame_rates_in};
use crate::error::{quote, quote_all};
use crate::layout::{Fact, describe};
use crate::table::{HeaderSource, Table};
use crate::warnings::Warnings;

/// The columns to read, by index.
pub(super) struct Columns {
    pub(super) time: usize,
    pub(super) clock: Clock,
    pub(super) id: Option<usize>,
    /// At least one.
    pub(super) bodies: Vec<Body>,
    pub(super) velocity: Option<Vec<usize>>,
    pub(super) angle: Option<usize>,
    pub(super) rotation: Option<Vec<usize>>,
    pub(super) shape: Shape,
    /// Whether the user chose the time column, and so vouches for it.
    pub(super) time_is_named: bool,
}

/// A position that each row holds.
pub(super) struct Body {
    /// The entity's id, if the columns are its own.
    pub(super) name: Option<String>,
    pub(super) position: Vec<usize>,
}

impl Columns {
    pub(super) fn choose(table: &Table, options: &MovementOptions, warnings: &mut Warnings) -> Result<Self, ReadError> {
        if table.header.source == HeaderSource::Absent {
            return Err(no_header(table, options));
        }
        let catalogue = Catalogue::new(&table.header.names);
        let all = |parameter, names: &Option<Vec<String>>| {
            names.as_ref().map(|names| catalogue.find_all(parameter, names)).transpose()
        };
        let timing = Timing { is_named: options.time.is_some(), unit: options.time_unit, fps: options.fps };
        let times =
            catalogue.find_if_named("time", &options.time)?.map_or_else(|| times(&catalogue, timing), |it| vec![it]);
        let time = timing.choose(&times, table, &catalogue, warnings);
        let id = catalogue.find_if_named("id", &options.id)?.map_or_else(|| choose_id(&catalogue), |id| Ok(Some(id)));
        let velocity = all("velocity", &options.velocity)?;
        let angle = catalogue.find_if_named("angle", &options.angle)?;
        let rotation = all("rotation", &options.rotation)?;
        let may_be_several = matches!((&id, &velocity, angle, &rotation), (Ok(None), None, None, None));
        let bodies = match all("position", &options.position)? {
            Some(position) => Ok(vec![Body { name: None, position }]),
            None => position::choose(&catalogue, &table.header, may_be_several, warnings)?,
        };
        let ((time, clock), id, bodies) = match (time, id, bodies) {
            (Ok(time), Ok(id), Ok(bodies)) => (time, id, bodies),
            (time, id, bodies) => return Err(ask(table, [time.err(), id.err(), bodies.err()])),
        };
        let count = |columns: &Option<Vec<usize>>| columns.as_ref().map_or(0, Vec::len);
        let axes = bodies.iter().map(|body| body.position.len()).max().unwrap_or(0);
        let shape = [axes, count(&velocity), angle.iter().len(), count(&rotation)].map(|count| count as u8);
        let columns =
            Self { time, clock, id, bodies, velocity, angle, rotation, shape, time_is_named: timing.is_named };
        columns.check_units(&catalogue, warnings)?;
        Ok(columns)
    }

    /// Every column that is read, except the id. The time is first.
    pub(super) fn numeric(&self) -> Vec<usize> {
        let others = self.velocity.iter().chain(&self.rotation).flatten().copied().chain(self.angle);
        [self.time].into_iter().chain(self.positions()).chain(others).collect()
    }

    pub(super) fn facts(&self, table: &Table) -> Vec<Fact> {
        let describe = |columns: &[usize]| describe(table, columns);
        let without_id = if self.bodies.len() > 1 { "each entity has its own columns" } else { "there is one entity" };
        let facts = [
            ("time", Some(format!("{}, {}", describe(&[self.time]), self.clock))),
            ("id", Some(self.id.map_or_else(|| format!("none, so {without_id}"), |id| describe(&[id])))),
            ("position", Some(describe(&self.positions()))),
            ("velocity", self.velocity.as_deref().map(describe)),
            ("angle", self.angle.as_ref().map(slice::from_ref).map(describe)),
            ("rotation", self.rotation.as_deref().map(describe)),
        ];
        facts.into_iter().filter_map(|(topic, fact)| Some((topic, fact?))).collect()
    }

    fn positions(&self) -> Vec<usize> {
        self.bodies.iter().flat_map(|body| &body.position).copied().collect()
    }

    fn check_units(&self, catalogue: &Catalogue, warnings: &mut Warnings) -> Result<(), ReadError> {
        if let Some(angle) = self.angle.filter(|&angle| catalogue.name(angle).is_in_degrees()) {
            let message = format!("column {} is in degrees", quote(catalogue.text(angle)));
            return Err(ReadError::new(message, "`angle` takes radians: convert the column"));
        }
        let positions = self.positions();
        let mut units = positions.iter().filter_map(|&column| catalogue.name(column).unit());
        if units.next().is_some_and(|first| units.any(|unit| unit != first)) {
            let names = quote_all(catalogue.texts(&positions));
            warnings.remark(format!("the columns {names} have different units, which are not converted"));
        }
        Ok(())
    }
}

/// Times come before frames, unless `fps` shows that the user means the frames.
fn times(catalogue: &Catalogue, timing: Timing) -> Vec<usize> {
    let (times, frames) = (catalogue.with_role(Role::Time), catalogue.with_role(Role::Frame));
    if times.is_empty() || (timing.fps.is_some() && !frames.is_empty()) { frames } else { times }
}

fn choose_id(catalogue: &Catalogue) -> Answer<Option<usize>> {
    let ids = catalogue.with_role(Role::Id);
    let candidates = if ids.is_empty() { catalogue.with_role(Role::Label) } else { ids };
    match candidates[..] {
        [] => Ok(None),
        [id] => Ok(Some(id)),
        _ => Err(Question::which("id", &catalogue.texts(&candidates))),
    }
}

fn no_header(table: &Table, options: &MovementOptions) -> ReadError {
    let usual: &[&str] = match table.header.names.len() {
        ..=3 => &["time", "x", "y"],
        4 => &["id", "frame", "x", "y"],
        _ => &["id", "frame", "x", "y", "z"],
    };
    let mut error = ask_for_header(table, usual);
    if options.fps.is_none() && options.time_unit.is_none() && frame_rates_in(&table.notes).len() != 1 {
        error.help.push_str(", and if the time is a frame number add its rate, such as `fps: 20`");
    }
    error
}
