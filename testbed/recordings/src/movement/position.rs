//! Chooses the position columns, and recognises tables that hold something else.

use super::columns::PositionColumns;
use super::wide_table;
use crate::ReadError;
use crate::column_name::ColumnRole;
use crate::columns::{Ambiguity, ColumnLookup, Resolved};
use crate::error::quote_all;
use crate::table::DataTable;
use crate::warnings::Warnings;

const LATITUDE_WORDS: &[&str] = &["lat", "latitude"];

/// Whether the names of the columns suggest a movement file.
pub(crate) fn has_positions(lookup: &ColumnLookup) -> bool {
    let has = |axis| !lookup.with_role(ColumnRole::Axis(axis)).is_empty();
    let named = wide_table::by_name(lookup.names());
    (has(0) && (has(1) || has(2))) || named.len() > 1 || named.iter().any(|body| says_position(lookup, body))
}

fn says_position(lookup: &ColumnLookup, body: &PositionColumns) -> bool {
    lookup.name(body.position[0]).says_position()
}

/// Returns one unnamed position or, if `may_be_several`, one position for each entity that has its own columns.
///
/// The inner error is an ambiguity that a parameter can resolve. The outer error is for a table that no parameter would
/// turn into a recording.
pub(super) fn choose(
    lookup: &ColumnLookup,
    table: &DataTable,
    may_be_several: bool,
    warnings: &mut Warnings,
) -> Result<Resolved<Vec<PositionColumns>>, ReadError> {
    let mut axes = [0, 1, 2].map(|axis| lookup.with_role(ColumnRole::Axis(axis)));
    // Prefer plain columns. Next to them, a vector in one cell only repeats them, and `tx` more likely belongs to a
    // target.
    let is_plain = |column: &usize| !table.is_component(*column) && !lookup.name(*column).is_among(&["tx", "ty", "tz"]);
    if axes[0].iter().any(is_plain) {
        for axis in &mut axes {
            axis.retain(is_plain);
        }
    }
    let mut named = wide_table::by_name(lookup.names());
    // An engine's log has vectors of many kinds, so keep only those that are named as positions.
    if named.iter().any(|body| says_position(lookup, body)) {
        named.retain(|body| says_position(lookup, body) || !table.is_component(body.position[0]));
    }
    // Engines in which y points up often log only the ground plane.
    if let [&[x], [], &[z]] = axes.each_ref().map(Vec::as_slice) {
        return Ok(Err(Ambiguity::new("the position has x and z but no y", example(lookup, &[x, z]))));
    }
    if axes[..2].iter().any(Vec::is_empty) {
        if may_be_several && named.len() > 1 {
            return Ok(Ok(named));
        }
        let mut stated = named.iter().filter(|body| says_position(lookup, body));
        return match (stated.next(), stated.next()) {
            (Some(only), None) => Ok(Ok(vec![PositionColumns { name: None, position: only.position.clone() }])),
            (first, _) => ask(lookup, first.or(named.first())).map(Err),
        };
    }
    let position = axes.concat();
    if axes.iter().all(|axis| axis.len() <= 1) {
        if let Some(other) = named.first().filter(|_| may_be_several) {
            let [read, unread] = [&position, &other.position].map(|columns| quote_all(lookup.texts(columns)));
            warnings.warn(format!("{unread} are not read: if they are another entity's, name {read} in that way too"));
        }
        return Ok(Ok(vec![PositionColumns { name: None, position }]));
    }
    let repeated = wide_table::by_repetition(lookup, &table.header);
    if let [only] = &repeated[..] {
        return Ok(Ok(vec![PositionColumns { name: None, position: only.position.clone() }]));
    }
    if may_be_several && repeated.len() > 1 {
        return Ok(Ok(repeated));
    }
    let first: Vec<_> = axes.iter().filter_map(|axis| axis.first().copied()).collect();
    let problem = format!("the position could be any of {}", quote_all(lookup.texts(&position)));
    Ok(Err(Ambiguity::new(problem, example(lookup, &first))))
}

/// In JSON Lines, the entities outside a line's list, such as a ball next to a list of players.
pub(super) fn beside_list(lookup: &ColumnLookup, table: &DataTable, listed: &PositionColumns) -> Vec<PositionColumns> {
    let is_in_list = |body: &PositionColumns| !table.of_whole_line.contains(&body.position[0]);
    let mut named = wide_table::by_name(lookup.names());
    named.retain(|body| !table.of_whole_line.is_empty() && is_in_list(listed) && !is_in_list(body));
    named
}

fn ask(lookup: &ColumnLookup, likely: Option<&PositionColumns>) -> Result<Ambiguity, ReadError> {
    const PROBLEM: &str = "no two columns have usual names for x and y";
    match likely {
        Some(body) => Ok(Ambiguity::new(PROBLEM, example(lookup, &body.position))),
        None if lookup.names().iter().any(|name| name.has_any_word(LATITUDE_WORDS)) => Err(ReadError::new(
            "the positions are latitudes and longitudes, which are angles, not lengths",
            r#"project them to metres, and call the columns x and y or name them with `position: ["east", "north"]`"#,
        )),
        None if !lookup.with_role(ColumnRole::Delay).is_empty() => Err(ReadError::new(
            "the file seems to hold latencies, not movement",
            r#"if it does hold positions, name their columns, as in `position: ["x", "y"]`"#,
        )),
        None => Ok(Ambiguity::new(PROBLEM, "`position` with the names of two or three")),
    }
}

fn example(lookup: &ColumnLookup, columns: &[usize]) -> String {
    format!("`position: [{}]`", quote_all(lookup.texts(columns)))
}
