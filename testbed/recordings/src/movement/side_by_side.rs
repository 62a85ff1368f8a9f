//! Finds the entities of a table in which each has columns of its own.

use indexmap::{IndexMap, IndexSet};

use super::columns::Body;
use crate::columns::{Catalogue, Name, Role};
use crate::table::Header;

/// Groups of columns such as `ball_x` and `ball_y`, or `x2` and `y2`.
pub(super) fn by_name(names: &[Name]) -> Vec<Body> {
    let mut by_owner: IndexMap<Vec<&str>, [Option<usize>; 3]> = IndexMap::new();
    for (column, name) in names.iter().enumerate().filter(|(_, name)| !name.says_other_vector()) {
        if let Some((axis, owner)) = name.axis_and_owner().filter(|(_, owner)| !owner.is_empty()) {
            by_owner.entry(owner).or_default()[axis] = Some(column);
        }
    }
    by_owner.retain(|_, [x, y, _]| x.is_some() && y.is_some());
    // Beside `ball_x`, a `ball_v_x` says more of the same entity.
    let is_attribute = |owner: &[&str]| {
        let rests = [owner.split_last(), owner.split_first()].into_iter().flatten();
        rests.filter(|(word, _)| word.starts_with(char::is_alphabetic)).any(|(_, rest)| by_owner.contains_key(rest))
    };
    let bodies = by_owner.iter().filter(|(owner, _)| !is_attribute(owner));
    let body = |(owner, axes): (&Vec<&str>, &[Option<usize>; 3])| Body {
        name: Some(id_of(owner)),
        position: axes.iter().flatten().copied().collect(),
    };
    bodies.map(body).collect()
}

/// Columns called `x`, `y`, `x`, `y`. Their entities are named in the row above, or else numbered.
pub(super) fn by_repetition(catalogue: &Catalogue, header: &Header) -> Vec<Body> {
    let is_axis = |column: usize, axis| catalogue.names().get(column).and_then(Name::role) == Some(Role::Axis(axis));
    let mut xs = catalogue.with_role(Role::Axis(0));
    let is_quaternion = |x: usize| catalogue.names().get(x + 3).is_some_and(|name| name.is_among(&["w"]));
    xs.retain(|&x| {
        !is_quaternion(x) && !header.groups.get(x).is_some_and(|group| Name::new(group).says_other_vector())
    });
    if !xs.iter().all(|&x| catalogue.text(x) == catalogue.text(xs[0]) && is_axis(x + 1, 1)) {
        return Vec::new();
    }
    let names = IndexSet::<_>::from_iter(xs.iter().filter_map(|&x| header.groups.get(x).filter(|it| !it.is_empty())));
    let body = |(place, &x): (usize, &usize)| Body {
        name: Some(if names.len() == xs.len() { names[place].clone() } else { (place + 1).to_string() }),
        position: Vec::from_iter(x..x + 2 + usize::from(is_axis(x + 2, 2))),
    };
    xs.iter().enumerate().map(body).collect()
}

/// `home_keeper` and `player7`.
fn id_of(words: &[&str]) -> String {
    let is_number = |word: &str| word.starts_with(char::is_numeric);
    let mut id = words[0].to_owned();
    for pair in words.windows(2) {
        id.extend([if is_number(pair[1]) && !is_number(pair[0]) { "" } else { "_" }, pair[1]]);
    }
    id
}
