//! Decides which columns to read, from their names and the options.

mod catalogue;
mod clock;
mod frame_rate;
mod names;
mod position;
mod questions;
mod vocabulary;

pub(crate) use clock::Clock;
pub(crate) use names::{Name, is_unit};

use crate::error::{quote, quote_all};
use crate::table::{HeaderSource, Table};
use crate::warnings::Warnings;
use crate::{Options, ReadError};
use catalogue::Catalogue;
use names::Role;
use questions::{Answer, Question};

/// The columns to read, by index.
pub(crate) struct Columns {
    pub(crate) time: usize,
    pub(crate) clock: Clock,
    pub(crate) id: Option<usize>,
    pub(crate) position: Vec<usize>,
    pub(crate) velocity: Option<Vec<usize>>,
    pub(crate) angle: Option<usize>,
    pub(crate) rotation: Option<Vec<usize>>,
    /// Whether the user chose the time column, and so vouches for it.
    pub(crate) time_is_named: bool,
}

impl Columns {
    pub(crate) fn choose(table: &Table, options: &Options, warnings: &mut Warnings) -> Result<Self, ReadError> {
        if table.header.source == HeaderSource::Absent {
            return Err(questions::ask_for_header(table, options));
        }
        let catalogue = Catalogue::new(&table.header.names);
        let one =
            |parameter, name: &Option<String>| name.as_ref().map(|name| catalogue.find(parameter, name)).transpose();
        let all = |parameter, names: &Option<Vec<String>>| {
            names.as_ref().map(|names| catalogue.find_all(parameter, names)).transpose()
        };
        let time = clock::choose(table, &catalogue, one("time", &options.time)?, options, warnings);
        let id = one("id", &options.id)?.map_or_else(|| choose_id(&catalogue), |id| Ok(Some(id)));
        let position = match all("position", &options.position)? {
            Some(position) => Ok(position),
            None => position::choose(&catalogue)?,
        };
        let velocity = all("velocity", &options.velocity)?;
        let angle = one("angle", &options.angle)?;
        let rotation = all("rotation", &options.rotation)?;
        let columns = match (time, id, position) {
            (Ok((time, clock)), Ok(id), Ok(position)) => {
                Self { time, clock, id, position, velocity, angle, rotation, time_is_named: options.time.is_some() }
            }
            (time, id, position) => return Err(questions::ask(table, [time.err(), id.err(), position.err()])),
        };
        columns.check_units(&catalogue, warnings)?;
        Ok(columns)
    }

    /// Every column that is read, except the id.
    pub(crate) fn numeric(&self) -> impl Iterator<Item = usize> {
        let lists = self.velocity.iter().chain(&self.rotation).chain([&self.position]);
        lists.flatten().copied().chain(self.angle).chain([self.time])
    }

    fn check_units(&self, catalogue: &Catalogue, warnings: &mut Warnings) -> Result<(), ReadError> {
        if let Some(angle) = self.angle.filter(|&angle| catalogue.name(angle).is_in_degrees()) {
            let message = format!("column {} is in degrees", quote(catalogue.text(angle)));
            return Err(ReadError::new(message, "`angle` takes radians: convert the column"));
        }
        let mut units = self.position.iter().filter_map(|&column| catalogue.name(column).unit());
        if units.next().is_some_and(|first| units.any(|unit| unit != first)) {
            let names = quote_all(catalogue.texts(&self.position));
            warnings.remark(format!("the columns {names} have different units, which are not converted"));
        }
        Ok(())
    }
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
