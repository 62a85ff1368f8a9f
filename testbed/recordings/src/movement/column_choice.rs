//! Decides which columns of a movement file to read, from their names and the options.

use super::columns::{MovementColumns, PositionColumns};
use super::{MovementOptions, headerless, identity, position};
use crate::ReadError;
use crate::column_name::ColumnRole;
use crate::columns::{Ambiguity, ColumnLookup, TimeOptions, ambiguity_error};
use crate::error::quote_all;
use crate::table::{DataTable, HeaderSource, LIST_COLUMN};
use crate::warnings::Warnings;

pub(super) fn choose(
    table: &DataTable,
    options: &MovementOptions,
    warnings: &mut Warnings,
) -> Result<MovementColumns, ReadError> {
    if table.header.source == HeaderSource::Absent {
        return Err(headerless::no_header(table, options));
    }
    let lookup = ColumnLookup::new(&table.header.names);
    let all = |parameter, names: &Option<Vec<String>>| {
        names.as_ref().map(|names| find_vector(&lookup, parameter, names)).transpose()
    };
    let timing = TimeOptions { is_named: options.time.is_some(), unit: options.time_unit, fps: options.fps };
    let times = lookup.find_if_named("time", &options.time)?.map_or_else(|| times(&lookup, timing), |it| vec![it]);
    let time = timing.choose(&times, table, &lookup, warnings);
    let mut ids = lookup.find_if_named("id", &options.id)?.map_or_else(|| ids(&lookup), |id| vec![id]);
    let velocity = all("velocity", &options.velocity)?;
    let angle = lookup.find_if_named("angle", &options.angle)?;
    let angle = angle.map(|it| (it, options.angle_unit.or(lookup.name(it).angle_unit())));
    let rotation = all("rotation", &options.rotation)?;
    let is_position_alone = velocity.is_none() && angle.is_none() && rotation.is_none();
    let may_be_several = is_position_alone && ids.is_empty() && table.column_named(LIST_COLUMN).is_none();
    let bodies = match all("position", &options.position)? {
        Some(position) => Ok(vec![PositionColumns { name: None, position }]),
        None => position::choose(&lookup, table, may_be_several, warnings)?,
    };
    if let (Ok((time, _)), Ok(bodies)) = (&time, &bodies) {
        identity::sort_by_fit(&mut ids, table, *time, &bodies[0].position);
    }
    let id = if ids.len() > 1 { Err(Ambiguity::which("id", &lookup.texts(&ids))) } else { Ok(ids) };
    let ((time, clock), id, mut bodies) = match (time, id, bodies) {
        (Ok(time), Ok(id), Ok(bodies)) => (time, id, bodies),
        (time, id, bodies) => return Err(ambiguity_error(table, [time.err(), id.err(), bodies.err()])),
    };
    if is_position_alone && options.position.is_none() {
        // Put the entities outside the list first, so that they are also read from a line whose list is empty.
        let beside = position::beside_list(&lookup, table, &bodies[0]);
        bodies.splice(..0, beside);
    }
    let count = |columns: &Option<Vec<usize>>| columns.as_ref().map_or(0, Vec::len);
    let axes = bodies.iter().map(|body| body.position.len()).max().unwrap_or(0);
    let shape = [axes, count(&velocity), angle.iter().len(), count(&rotation)].map(|count| count as u8);
    let time_is_named = timing.is_named;
    let mut columns = MovementColumns { time, clock, id, bodies, velocity, angle, rotation, shape, time_is_named };
    columns.id = identity::complete_id(table, &columns, warnings)?;
    check_units(&columns, &lookup, warnings);
    Ok(columns)
}

fn check_units(columns: &MovementColumns, lookup: &ColumnLookup, warnings: &mut Warnings) {
    let positions = columns.positions();
    let mut units = positions.iter().filter_map(|&column| lookup.name(column).unit());
    if units.next().is_some_and(|first| units.any(|unit| unit != first)) {
        let names = quote_all(lookup.texts(&positions));
        warnings.warn(format!("the columns {names} have different units, which are not converted"));
    }
}

/// The candidates for the time column. Times are preferred to frames, unless `fps` shows that the user means frames.
fn times(lookup: &ColumnLookup, timing: TimeOptions) -> Vec<usize> {
    let (times, frames) = (lookup.with_role(ColumnRole::Time), lookup.with_role(ColumnRole::Frame));
    if times.is_empty() || (timing.fps.is_some() && !frames.is_empty()) { frames } else { times }
}

fn ids(lookup: &ColumnLookup) -> Vec<usize> {
    let ids = lookup.with_role(ColumnRole::Id);
    if ids.is_empty() { lookup.with_role(ColumnRole::Label) } else { ids }
}

fn find_vector(lookup: &ColumnLookup, parameter: &str, names: &[String]) -> Result<Vec<usize>, ReadError> {
    let columns = lookup.find_all(parameter, names)?;
    let (allowed, in_words) = if parameter == "rotation" { (4..=4, "four") } else { (2..=3, "two or three") };
    if allowed.contains(&columns.len()) {
        return Ok(columns);
    }
    let message = format!("`{parameter}` names the wrong number of columns: {}", columns.len());
    Err(ReadError::new(message, format!("name {in_words}, or one that holds a vector of as many")))
}
