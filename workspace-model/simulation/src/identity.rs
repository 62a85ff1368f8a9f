//! Finds which entity of the last tick each entity is, and whether it has teleported.
//!
//! A game's own structs say neither. The answers change only what is shown between two ticks, never the world.

use plugsync_workspace_model::DVec3;

use crate::Encoder;
use crate::encoder::{EncodedEntity, Identity};
use crate::rows::EntityRow;

/// An item of a list is looked for among this many old items on either side of where it is expected.
const SEARCH_RADIUS: usize = 4;
/// A move is a teleport if it is this many times what the entity's speed explains, and is also longer than the world's
/// extent divided by this.
const TELEPORT_FACTOR: f64 = 8.0;

/// For each new entity, the index of its old row. `old` is in the order of the places.
pub(crate) fn match_entities(old: &[EntityRow<'_>], out: &Encoder, period_s: f64) -> Vec<Option<usize>> {
    let mut matches = Vec::with_capacity(out.entities.len());
    for new in out.entities.chunk_by(|one, next| one.place.collection == next.place.collection) {
        let first = old.partition_point(|row| row.place.collection < new[0].place.collection);
        let rows = &old[first..old.partition_point(|row| row.place.collection <= new[0].place.collection)];
        let start = matches.len();
        if new[0].identity == Identity::Nearest {
            match_by_position(rows, new, period_s, &mut matches);
        } else {
            matches.extend(new.iter().map(|entity| match_by_key(rows, entity, out)));
        }
        for index in matches[start..].iter_mut().flatten() {
            *index += first;
        }
    }
    matches
}

fn match_by_key(rows: &[EntityRow<'_>], new: &EncodedEntity, out: &Encoder) -> Option<usize> {
    let key_len = if let Identity::Key(len) = new.identity { len } else { 0 };
    let key = out.entity_bytes.get(new.bytes.start..new.bytes.start + key_len)?;
    let first = rows.partition_point(|row| row.place.index < new.place.index);
    (first..rows.len())
        .take_while(|at| rows[*at].place.index == new.place.index)
        .find(|at| rows[*at].bytes.starts_with(key))
}

/// Pairs the items of a list with the old ones that were heading nearest to them.
///
/// This follows `push`, `remove`, `retain` and `swap_remove`. In a list that is sorted anew, some items count as new.
fn match_by_position(rows: &[EntityRow<'_>], new: &[EncodedEntity], period_s: f64, matches: &mut Vec<Option<usize>>) {
    let miss = |item: usize, row: usize| {
        let old = rows[row].entity;
        // A predicted row and a followed one are shown from different ticks, so the two must not trade their items.
        if new[item].place.predictors != rows[row].place.predictors {
            return f64::MAX;
        }
        new[item].position().distance_squared(old.position() + old.velocity() * period_s)
    };
    let is_nearest = |at: usize| {
        let mut neighbours = [at.wrapping_sub(1), at + 1, rows.len() - 1].into_iter().filter(|it| *it < rows.len());
        miss(at, at) < f64::MAX && neighbours.all(|neighbour| miss(at, at) <= miss(at, neighbour))
    };
    if rows.len() == new.len() && (0..new.len()).all(is_nearest) {
        return matches.extend((0..new.len()).map(Some));
    }

    let mut pairs = Vec::new();
    let mut expected = 0;
    for item in 0..new.len() {
        // Removals move the later items up, and `swap_remove` moves the last items anywhere.
        let removed = rows.len().saturating_sub(expected + new.len() - item).min(8 * SEARCH_RADIUS);
        let near = expected.saturating_sub(SEARCH_RADIUS)..rows.len().min(expected + removed + SEARCH_RADIUS);
        let last = rows.len().saturating_sub(SEARCH_RADIUS).max(near.end)..rows.len();
        let first_pair = pairs.len();
        pairs.extend(near.clone().chain(last).map(|row| (miss(item, row), item.abs_diff(row), item, row)));
        let best = pairs[first_pair..].iter().min_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
        expected = best.map(|best| best.3).filter(|row| near.contains(row)).unwrap_or(expected) + 1;
    }
    pairs.sort_by(|one, other| one.0.total_cmp(&other.0).then(one.1.cmp(&other.1)));
    let (start, mut is_taken) = (matches.len(), vec![false; rows.len()]);
    matches.resize(start + new.len(), None);
    for (.., item, row) in pairs {
        if matches[start + item].is_none() && !is_taken[row] {
            (matches[start + item], is_taken[row]) = (Some(row), true);
        }
    }
}

/// The diagonal of the box around the origin and all entities, before and after a step.
pub(crate) fn extent(old: &[EntityRow<'_>], new: &[EncodedEntity]) -> f64 {
    let positions = old.iter().map(|row| row.entity.position()).chain(new.iter().map(EncodedEntity::position));
    let (min, max) = positions.fold((DVec3::ZERO, DVec3::ZERO), |(min, max), at| (min.min(at), max.max(at)));
    min.distance(max)
}

pub(crate) fn is_teleport(old: &EntityRow<'_>, new: &EncodedEntity, period_s: f64, extent: f64) -> bool {
    let distance = new.position().distance(old.entity.position());
    let speed = || old.entity.velocity().length().max(new.velocity().map_or(0.0, DVec3::length));
    distance > extent / TELEPORT_FACTOR && distance > TELEPORT_FACTOR * speed() * period_s
}
