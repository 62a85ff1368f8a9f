//! Chooses the position columns, and recognises tables that hold something else.

use indexmap::IndexMap;

use super::catalogue::Catalogue;
use super::names::{Name, Role};
use super::questions::{Answer, Question};
use crate::ReadError;
use crate::error::quote_all;

const LATENCY_WORDS: &[&str] = &["rtt", "latency", "delay", "ping"];
const LATITUDE_WORDS: &[&str] = &["lat", "latitude"];
/// Vectors that are not positions, even though their names end in x and y.
const OTHER_VECTOR_WORDS: &[&str] =
    &["v", "vel", "velocity", "speed", "a", "acc", "accel", "acceleration", "q", "quat", "rot", "rotation", "gyro"];

/// The outer error is for a table that one more parameter would not make a recording of.
pub(super) fn choose(catalogue: &Catalogue) -> Result<Answer<Vec<usize>>, ReadError> {
    let axes = [0, 1, 2].map(|axis| catalogue.with_role(Role::Axis(axis)));
    // Engines in which y points up often log only the ground plane.
    if let [&[x], [], &[z]] = axes.each_ref().map(Vec::as_slice) {
        return Ok(Err(Question::new("the position has x and z but no y", example(catalogue, &[x, z]))));
    }
    if axes[..2].iter().any(Vec::is_empty) {
        return ask_for_unusual_names(catalogue).map(Err);
    }
    let columns = axes.concat();
    if axes.iter().all(|axis| axis.len() <= 1) {
        return Ok(Ok(columns));
    }
    let (xs, ys) = (catalogue.texts(&axes[0]), catalogue.texts(&axes[1]));
    if [xs, ys].iter().all(|names| names[1..].contains(&names[0])) {
        return Err(pairs_for_each_entity(catalogue, &columns, "rename one entity's columns to read it alone"));
    }
    let first: Vec<_> = axes.iter().filter_map(|axis| axis.first().copied()).collect();
    let problem = format!("the position could be any of {}", quote_all(catalogue.texts(&columns)));
    Ok(Err(Question::new(problem, example(catalogue, &first))))
}

fn ask_for_unusual_names(catalogue: &Catalogue) -> Result<Question, ReadError> {
    const PROBLEM: &str = "no two columns have usual names for x and y";
    let has_word = |words| catalogue.names().iter().any(|name| name.has_any_word(words));
    match &vectors(catalogue.names())[..] {
        [only] => Ok(Question::new(PROBLEM, example(catalogue, only))),
        all @ [first, ..] => {
            let way_out = format!("read one entity with {}", example(catalogue, first));
            Err(pairs_for_each_entity(catalogue, &all.concat(), &way_out))
        }
        [] if has_word(LATITUDE_WORDS) => Err(ReadError::new(
            "the positions are latitudes and longitudes, which are angles, not lengths",
            r#"project them to metres, and call the columns x and y or name them with `position: ["east", "north"]`"#,
        )),
        [] if has_word(LATENCY_WORDS) => Err(ReadError::new(
            "the file seems to hold latencies, not movement",
            r#"if it does hold positions, name their columns, as in `position: ["x", "y"]`"#,
        )),
        [] => Ok(Question::new(PROBLEM, r#"`position: ["x", "y"]`"#)),
    }
}

/// Groups of columns such as `ball_x` and `ball_y`.
fn vectors(names: &[Name]) -> Vec<Vec<usize>> {
    let mut by_owner: IndexMap<String, [Option<usize>; 3]> = IndexMap::new();
    for (column, name) in names.iter().enumerate().filter(|(_, name)| !name.has_any_word(OTHER_VECTOR_WORDS)) {
        if let Some((axis, owner)) = name.axis_and_owner() {
            by_owner.entry(owner).or_default()[axis] = Some(column);
        }
    }
    let complete = by_owner.into_values().filter(|[x, y, _]| x.is_some() && y.is_some());
    complete.map(|axes| axes.into_iter().flatten().collect()).collect()
}

fn pairs_for_each_entity(catalogue: &Catalogue, columns: &[usize], way_out: &str) -> ReadError {
    let names = quote_all(catalogue.texts(columns));
    ReadError::new(
        format!("the file seems to have columns for each entity, which is not supported: {names}"),
        format!("give one row for each entity and time (time,id,x,y), or {way_out}"),
    )
}

fn example(catalogue: &Catalogue, columns: &[usize]) -> String {
    format!("`position: [{}]`", quote_all(catalogue.texts(columns)))
}
