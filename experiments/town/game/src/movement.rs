//! One tick of movement. Characters slide along walls, push each other aside, and carry their items with them.

use std::collections::BTreeMap;

use plugsync_workspace_model::map::Map;
use plugsync_workspace_model::{DVec3, World};

use crate::Thing;
use crate::logic::TownLogic;

/// The sideways share of a push, which lets two characters that meet head on get past each other.
const SIDESTEP: f64 = 0.4;

pub(crate) fn step(town: &TownLogic, world: &mut World<'_>) {
    let things = Vec::from_iter(world.entities().map(|entity| Thing { entity, fields: &town.fields }));
    let characters = Vec::from_iter(things.iter().copied().filter(|thing| thing.is_present()));
    let seconds = world.period().secs();
    let mut moved = BTreeMap::new();
    for (character, push) in characters.iter().zip(pushes(&characters, town.radius)) {
        let from = character.position();
        let stride = town.speed * (1.0 + town.fields.haste.get(character.entity)) * seconds;
        let (walk, has_arrived) = next_step(town, *character, stride);
        // Pushes never move a character faster than it can walk.
        let to = slide(&town.map, from, (walk + push).clamp_length_max(stride));
        let velocity = if has_arrived { DVec3::ZERO } else { walk / seconds };
        if has_arrived {
            town.fields.route.set(world, character.id(), Vec::new());
        }
        if (to, velocity) != (from, character.entity.velocity()) {
            world.move_to(character.id(), to, velocity);
        }
        moved.insert(character.id(), (to, velocity));
    }
    for item in things {
        let Some(&(to, velocity)) = item.holder().and_then(|holder| moved.get(&holder)) else { continue };
        if (to, velocity) != (item.position(), item.entity.velocity()) {
            world.move_to(item.id(), to, velocity);
        }
    }
}

/// The step that a character wants to take, and whether the step ends its route.
///
/// The character heads for the last waypoint in sight. Its progress along the route thus follows from its position, and
/// no other field changes as it walks.
fn next_step(town: &TownLogic, character: Thing<'_>, stride: f64) -> (DVec3, bool) {
    let from = character.position();
    let route = town.fields.route.get(character.entity);
    if route.is_empty() {
        return (character.entity.velocity().normalize_or_zero() * stride, false);
    }
    let Some(next) = route.iter().rposition(|point| town.map.is_clear(from, *point, &mut 0)) else {
        return (DVec3::ZERO, true);
    };
    ((route[next] - from).clamp_length_max(stride), next + 1 == route.len() && from.distance(route[next]) <= stride)
}

/// Where a step ends. A step that a wall blocks slides along one axis.
fn slide(map: &Map, from: DVec3, step: DVec3) -> DVec3 {
    let is_open = |to: &DVec3| map.is_floor(map.cell_at(*to)) && map.is_clear(from, *to, &mut 0);
    let ends = [step, step * DVec3::X, step * DVec3::Y].into_iter().filter(|it| *it != DVec3::ZERO).map(|it| from + it);
    // The map may have changed since the town was stored, leaving a character inside a wall.
    ends.into_iter().find(is_open).unwrap_or_else(|| map.on_floor(from))
}

/// The displacement of each character by the others that overlap it. Each of a pair moves by half of the overlap.
fn pushes(characters: &[Thing<'_>], radius: f64) -> Vec<DVec3> {
    let square_of = |thing: &Thing<'_>| (thing.position() / (2.0 * radius)).floor().to_array().map(|axis| axis as i64);
    let mut squares = BTreeMap::<_, Vec<Thing<'_>>>::new();
    for character in characters {
        squares.entry(square_of(character)).or_default().push(*character);
    }
    let push_on = |character: &Thing<'_>| {
        let [x, y, z] = square_of(character);
        let around = (-1..=1).flat_map(|dx| (-1..=1).map(move |dy| [x.saturating_add(dx), y.saturating_add(dy), z]));
        let others = around.filter_map(|square| squares.get(&square)).flatten().filter(|it| it.id() != character.id());
        let pushes = others.map(|other| {
            let apart = character.position() - other.position();
            let way =
                apart.try_normalize().unwrap_or(if character.id() < other.id() { DVec3::X } else { DVec3::NEG_X });
            (way + DVec3::Z.cross(way) * SIDESTEP) * (radius - apart.length() / 2.0).max(0.0)
        });
        pushes.sum()
    };
    characters.iter().map(push_on).collect()
}
