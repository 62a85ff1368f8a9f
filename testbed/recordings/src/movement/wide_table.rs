//! Finds the entities of a wide table, in which each entity has its own columns.

use indexmap::{IndexMap, IndexSet};

use super::columns::PositionColumns;
use crate::column_name::{ColumnName, ColumnRole};
use crate::columns::ColumnLookup;
use crate::table::TableHeader;

/// Finds groups of columns such as `ball_x` and `ball_y`, or `x2` and `y2`.
pub(super) fn by_name(names: &[ColumnName]) -> Vec<PositionColumns> {
    let mut by_owner: IndexMap<Vec<&str>, [Option<usize>; 3]> = IndexMap::new();
    for (column, name) in names.iter().enumerate().filter(|(_, name)| !name.says_other_vector()) {
        if let Some((axis, owner)) = name.axis_and_owner().filter(|(_, owner)| !owner.is_empty()) {
            by_owner.entry(owner).or_default()[axis] = Some(column);
        }
    }
    by_owner.retain(|_, [x, y, _]| x.is_some() && y.is_some());
    // Next to `ball_x`, a column such as `ball_v_x` is an attribute of the ball, and not another entity.
    let is_attribute = |owner: &[&str]| {
        let rests = [owner.split_last(), owner.split_first()].into_iter().flatten();
        rests.filter(|(word, _)| word.starts_with(char::is_alphabetic)).any(|(_, rest)| by_owner.contains_key(rest))
    };
    let bodies = by_owner.iter().filter(|(owner, _)| !is_attribute(owner));
    let body = |(owner, axes): (&Vec<&str>, &[Option<usize>; 3])| PositionColumns {
        name: Some(id_of(owner)),
        position: axes.iter().flatten().copied().collect(),
    };
    bodies.map(body).collect()
}

/// Finds repeated columns such as `x`, `y`, `x`, `y`. Their entities take their names from the row above, or else are
/// numbered.
pub(super) fn by_repetition(lookup: &ColumnLookup, header: &TableHeader) -> Vec<PositionColumns> {
    let is_axis =
        |column: usize, axis| lookup.names().get(column).and_then(ColumnName::role) == Some(ColumnRole::Axis(axis));
    let mut xs = lookup.with_role(ColumnRole::Axis(0));
    let is_quaternion = |x: usize| lookup.names().get(x + 3).is_some_and(|name| name.is_among(&["w"]));
    xs.retain(|&x| {
        !is_quaternion(x) && !header.groups.get(x).is_some_and(|group| ColumnName::new(group).says_other_vector())
    });
    if !xs.iter().all(|&x| lookup.text(x) == lookup.text(xs[0]) && is_axis(x + 1, 1)) {
        return Vec::new();
    }
    let names = IndexSet::<_>::from_iter(xs.iter().filter_map(|&x| header.groups.get(x).filter(|it| !it.is_empty())));
    let body = |(index, &x): (usize, &usize)| PositionColumns {
        name: Some(if names.len() == xs.len() { names[index].clone() } else { (index + 1).to_string() }),
        position: Vec::from_iter(x..x + 2 + usize::from(is_axis(x + 2, 2))),
    };
    xs.iter().enumerate().map(body).collect()
}

/// Joins words into an id, such as `home_keeper` or `player7`.
fn id_of(words: &[&str]) -> String {
    let is_number = |word: &str| word.starts_with(char::is_numeric);
    let mut id = words[0].to_owned();
    for pair in words.windows(2) {
        id.extend([if is_number(pair[1]) && !is_number(pair[0]) { "" } else { "_" }, pair[1]]);
    }
    id
}
