//! Chooses the position columns, and recognises tables that hold something else.

use super::columns::Body;
use super::side_by_side;
use crate::ReadError;
use crate::columns::{Answer, Catalogue, Question, Role};
use crate::error::quote_all;
use crate::table::Table;
use crate::warnings::Warnings;

const LATITUDE_WORDS: &[&str] = &["lat", "latitude"];

/// Whether the names of the columns speak of movement.
pub(crate) fn has_positions(catalogue: &Catalogue) -> bool {
    let has = |axis| !catalogue.with_role(Role::Axis(axis)).is_empty();
    let named = side_by_side::by_name(catalogue.names());
    (has(0) && (has(1) || has(2))) || named.len() > 1 || named.iter().any(|body| says_position(catalogue, body))
}

fn says_position(catalogue: &Catalogue, body: &Body) -> bool {
    catalogue.name(body.position[0]).says_position()
}

/// One body without a name or, if `may_be_several`, one for each entity that has columns of its own.
///
/// The outer error is for a table that one more parameter would not make a recording of.
pub(super) fn choose(
    catalogue: &Catalogue,
    table: &Table,
    may_be_several: bool,
    warnings: &mut Warnings,
) -> Result<Answer<Vec<Body>>, ReadError> {
    let mut axes = [0, 1, 2].map(|axis| catalogue.with_role(Role::Axis(axis)));
    // Beside plain columns, a vector in one cell only repeats them, and `tx` is more likely a target's.
    let is_plain =
        |column: &usize| !table.is_component(*column) && !catalogue.name(*column).is_among(&["tx", "ty", "tz"]);
    if axes[0].iter().any(is_plain) {
        axes.iter_mut().for_each(|axis| axis.retain(is_plain));
    }
    let mut named = side_by_side::by_name(catalogue.names());
    // An engine's log has vectors of many kinds, and names those that are positions.
    if named.iter().any(|body| says_position(catalogue, body)) {
        named.retain(|body| says_position(catalogue, body) || !table.is_component(body.position[0]));
    }
    // Engines in which y points up often log only the ground plane.
    if let [&[x], [], &[z]] = axes.each_ref().map(Vec::as_slice) {
        return Ok(Err(Question::new("the position has x and z but no y", example(catalogue, &[x, z]))));
    }
    if axes[..2].iter().any(Vec::is_empty) {
        if may_be_several && named.len() > 1 {
            return Ok(Ok(named));
        }
        let mut stated = named.iter().filter(|body| says_position(catalogue, body));
        return match (stated.next(), stated.next()) {
            (Some(only), None) => Ok(Ok(vec![Body { name: None, position: only.position.clone() }])),
            (first, _) => ask(catalogue, first.or(named.first())).map(Err),
        };
    }
    let position = axes.concat();
    if axes.iter().all(|axis| axis.len() <= 1) {
        if let Some(other) = named.first().filter(|_| may_be_several) {
            let [read, unread] = [&position, &other.position].map(|columns| quote_all(catalogue.texts(columns)));
            warnings
                .remark(format!("{unread} are not read: if they are another entity's, name {read} in that way too"));
        }
        return Ok(Ok(vec![Body { name: None, position }]));
    }
    let repeated = side_by_side::by_repetition(catalogue, &table.header);
    if let [only] = &repeated[..] {
        return Ok(Ok(vec![Body { name: None, position: only.position.clone() }]));
    }
    if may_be_several && repeated.len() > 1 {
        return Ok(Ok(repeated));
    }
    let first: Vec<_> = axes.iter().filter_map(|axis| axis.first().copied()).collect();
    let problem = format!("the position could be any of {}", quote_all(catalogue.texts(&position)));
    Ok(Err(Question::new(problem, example(catalogue, &first))))
}

/// In JSON Lines, the entities that stand beside a list of others, as a ball does beside the players.
pub(super) fn beside_list(catalogue: &Catalogue, table: &Table, listed: &Body) -> Vec<Body> {
    let is_in_list = |body: &Body| !table.of_whole_line.contains(&body.position[0]);
    let mut named = side_by_side::by_name(catalogue.names());
    named.retain(|body| !table.of_whole_line.is_empty() && is_in_list(listed) && !is_in_list(body));
    named
}

fn ask(catalogue: &Catalogue, likely: Option<&Body>) -> Result<Question, ReadError> {
    const PROBLEM: &str = "no two columns have usual names for x and y";
    match likely {
        Some(body) => Ok(Question::new(PROBLEM, example(catalogue, &body.position))),
        None if catalogue.names().iter().any(|name| name.has_any_word(LATITUDE_WORDS)) => Err(ReadError::new(
            "the positions are latitudes and longitudes, which are angles, not lengths",
            r#"project them to metres, and call the columns x and y or name them with `position: ["east", "north"]`"#,
        )),
        None if !catalogue.with_role(Role::Delay).is_empty() => Err(ReadError::new(
            "the file seems to hold latencies, not movement",
            r#"if it does hold positions, name their columns, as in `position: ["x", "y"]`"#,
        )),
        None => Ok(Question::new(PROBLEM, "`position` with the names of two or three")),
    }
}

fn example(catalogue: &Catalogue, columns: &[usize]) -> String {
    format!("`position: [{}]`", quote_all(catalogue.texts(columns)))
}
