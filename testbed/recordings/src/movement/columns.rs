//! Decides which columns of a movement file to read, from their names and the options.

use super::track::Shape;
use super::{MovementOptions, identity, position, unnamed};
use crate::columns::{Catalogue, Clock, Question, Role, Timing, ask};
use crate::error::quote_all;
use crate::layout::{Fact, describe};
use crate::table::{HeaderSource, LIST_COLUMN, Table};
use crate::warnings::Warnings;
use crate::{AngleUnit, ReadError};

/// The columns to read, by index.
pub(super) struct Columns {
    pub(super) time: usize,
    pub(super) clock: Clock,
    /// Those that together tell the entities apart.
    pub(super) id: Vec<usize>,
    /// At least one.
    pub(super) bodies: Vec<Body>,
    pub(super) velocity: Option<Vec<usize>>,
    /// With its unit, if the user or its name gives one.
    pub(super) angle: Option<(usize, Option<AngleUnit>)>,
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
            return Err(unnamed::no_header(table, options));
        }
        let catalogue = Catalogue::new(&table.header.names);
        let all = |parameter, names: &Option<Vec<String>>| {
            names.as_ref().map(|names| find_vector(&catalogue, parameter, names)).transpose()
        };
        let timing = Timing { is_named: options.time.is_some(), unit: options.time_unit, fps: options.fps };
        let times =
            catalogue.find_if_named("time", &options.time)?.map_or_else(|| times(&catalogue, timing), |it| vec![it]);
        let time = timing.choose(&times, table, &catalogue, warnings);
        let mut ids = catalogue.find_if_named("id", &options.id)?.map_or_else(|| ids(&catalogue), |id| vec![id]);
        let velocity = all("velocity", &options.velocity)?;
        let angle = catalogue.find_if_named("angle", &options.angle)?;
        let angle = angle.map(|it| (it, options.angle_unit.or(catalogue.name(it).angle_unit())));
        let rotation = all("rotation", &options.rotation)?;
        let is_position_alone = velocity.is_none() && angle.is_none() && rotation.is_none();
        let may_be_several = is_position_alone && ids.is_empty() && table.column_named(LIST_COLUMN).is_none();
        let bodies = match all("position", &options.position)? {
            Some(position) => Ok(vec![Body { name: None, position }]),
            None => position::choose(&catalogue, table, may_be_several, warnings)?,
        };
        if let (Ok((time, _)), Ok(bodies)) = (&time, &bodies) {
            identity::sort_by_fit(&mut ids, table, *time, &bodies[0].position);
        }
        let id = if ids.len() > 1 { Err(Question::which("id", &catalogue.texts(&ids))) } else { Ok(ids) };
        let ((time, clock), id, mut bodies) = match (time, id, bodies) {
            (Ok(time), Ok(id), Ok(bodies)) => (time, id, bodies),
            (time, id, bodies) => return Err(ask(table, [time.err(), id.err(), bodies.err()])),
        };
        if is_position_alone && options.position.is_none() {
            // They come first, so that they are read from a line whose list is empty too.
            let beside = position::beside_list(&catalogue, table, &bodies[0]);
            bodies.splice(..0, beside);
        }
        let count = |columns: &Option<Vec<usize>>| columns.as_ref().map_or(0, Vec::len);
        let axes = bodies.iter().map(|body| body.position.len()).max().unwrap_or(0);
        let shape = [axes, count(&velocity), angle.iter().len(), count(&rotation)].map(|count| count as u8);
        let time_is_named = timing.is_named;
        let mut columns = Self { time, clock, id, bodies, velocity, angle, rotation, shape, time_is_named };
        columns.id = identity::complete_id(table, &columns, warnings)?;
        columns.check_units(&catalogue, warnings);
        Ok(columns)
    }

    /// Every column that is read, except the id. The time is first.
    pub(super) fn numeric(&self) -> Vec<usize> {
        let others = self.velocity.iter().chain(&self.rotation).flatten().copied().chain(self.angle.map(|it| it.0));
        [self.time].into_iter().chain(self.positions()).chain(others).collect()
    }

    pub(super) fn facts(&self, table: &Table) -> Vec<Fact> {
        let describe = |columns: &[usize]| describe(table, columns);
        let without_id = if self.bodies.len() > 1 { "each entity has its own columns" } else { "there is one entity" };
        let facts = [
            ("time", Some(format!("{}, {}", describe(&[self.time]), self.clock))),
            ("id", Some(if self.id.is_empty() { format!("none, so {without_id}") } else { describe(&self.id) })),
            ("position", Some(describe(&self.positions()))),
            ("velocity", self.velocity.as_deref().map(describe)),
            (
                "angle",
                self.angle.map(|(column, unit)| {
                    format!("{}, in {}", describe(&[column]), unit.unwrap_or(AngleUnit::Rad).in_words())
                }),
            ),
            ("rotation", self.rotation.as_deref().map(describe)),
        ];
        facts.into_iter().filter_map(|(topic, fact)| Some((topic, fact?))).collect()
    }

    fn positions(&self) -> Vec<usize> {
        self.bodies.iter().flat_map(|body| &body.position).copied().collect()
    }

    fn check_units(&self, catalogue: &Catalogue, warnings: &mut Warnings) {
        let positions = self.positions();
        let mut units = positions.iter().filter_map(|&column| catalogue.name(column).unit());
        if units.next().is_some_and(|first| units.any(|unit| unit != first)) {
            let names = quote_all(catalogue.texts(&positions));
            warnings.remark(format!("the columns {names} have different units, which are not converted"));
        }
    }
}

/// Times come before frames, unless `fps` shows that the user means the frames.
fn times(catalogue: &Catalogue, timing: Timing) -> Vec<usize> {
    let (times, frames) = (catalogue.with_role(Role::Time), catalogue.with_role(Role::Frame));
    if times.is_empty() || (timing.fps.is_some() && !frames.is_empty()) { frames } else { times }
}

fn ids(catalogue: &Catalogue) -> Vec<usize> {
    let ids = catalogue.with_role(Role::Id);
    if ids.is_empty() { catalogue.with_role(Role::Label) } else { ids }
}

fn find_vector(catalogue: &Catalogue, parameter: &str, names: &[String]) -> Result<Vec<usize>, ReadError> {
    let columns = catalogue.find_all(parameter, names)?;
    let (allowed, in_words) = if parameter == "rotation" { (4..=4, "four") } else { (2..=3, "two or three") };
    if allowed.contains(&columns.len()) {
        return Ok(columns);
    }
    let message = format!("`{parameter}` names the wrong number of columns: {}", columns.len());
    Err(ReadError::new(message, format!("name {in_words}, or one that holds a vector of as many")))
}
