//! Saves the simulation world.

use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::components::Transform;

use crate::registry::{EntityMap, Registry};
use crate::snapshot::{Placed, SavedEntity, SavedWorld};
use crate::{Interpolated, NetworkId, Owner, Replicated};

/// Ancestors beyond this many are ignored, so that a circle of parents ends.
const MAX_DEPTH: usize = 64;

/// Adds the entities that have been spawned to `map`, and replaces the content of `saved`.
pub(crate) fn save(world: &mut World, registry: &Registry, map: &mut EntityMap, saved: &mut SavedWorld) {
    let entities = Vec::from_iter(world.query_filtered::<Entity, With<Replicated>>().iter(world));
    name_new_entities(world, &entities, registry, map, saved);
    saved.placed.clear();
    saved.unplaced.clear();
    for entity in entities.into_iter().map(|entity| world.entity(entity)) {
        let (id, content) = (map.ids[&entity.id()], save_entity(entity, registry, map));
        match entity.get::<Transform>() {
            Some(local) => drop(saved.placed.insert(id, place(world, (entity, local), id, content))),
            None => drop(saved.unplaced.insert(id, content)),
        }
    }
    saved.resources = registry.resources.iter().flat_map(|entry| (entry.take)(world, map)).collect();
}

/// The entity, and then its ancestors.
fn lineage<'w>(world: &'w World, entity: EntityRef<'w>) -> impl Iterator<Item = EntityRef<'w>> {
    let parent = |child: &EntityRef<'w>| world.get_entity(child.get::<ChildOf>()?.parent()).ok();
    std::iter::successors(Some(entity), parent).take(MAX_DEPTH)
}

/// The order of spawning can differ between machines, so new entities are numbered in the order of their content.
/// Parents come first, since a child's content has its parent's id.
fn name_new_entities(world: &World, all: &[Entity], registry: &Registry, map: &mut EntityMap, saved: &mut SavedWorld) {
    let new = all.iter().filter(|entity| !map.ids.contains_key(*entity)).map(|entity| world.entity(*entity));
    let mut new = Vec::from_iter(new.map(|entity| (lineage(world, entity).count(), entity)));
    new.sort_by_key(|(depth, _)| *depth);
    for generation in new.chunk_by(|one, next| one.0 == next.0) {
        let described = generation.iter().map(|(_, entity)| {
            let pose = entity.get::<Transform>().map(|it| it.to_matrix().to_cols_array().map(f32::to_bits));
            (save_entity(*entity, registry, map), pose, entity.id())
        });
        let mut described = Vec::from_iter(described);
        described.sort();
        for (content, _, entity) in described {
            let kind = content.components.first().map_or(registry.components.len() as u16, |it| it.index);
            let serial = saved.serials.entry((kind, content.owner)).or_default();
            map.insert(NetworkId { kind, first_owner: content.owner, serial: *serial }, entity);
            *serial = serial.wrapping_add(1);
        }
    }
}

fn save_entity(entity: EntityRef<'_>, registry: &Registry, map: &EntityMap) -> SavedEntity {
    SavedEntity {
        parent: entity.get::<ChildOf>().and_then(|it| map.id_for::<ChildOf>(it.parent())),
        owner: entity.get::<Owner>().map(|owner| owner.0),
        is_interpolated: entity.contains::<Interpolated>(),
        components: registry.components.iter().filter_map(|entry| (entry.save)(entity, map)).collect(),
    }
}

fn place(world: &World, (entity, local): (EntityRef<'_>, &Transform), id: NetworkId, content: SavedEntity) -> Placed {
    let ancestors = lineage(world, entity).skip(1).map_while(|ancestor| ancestor.get::<Transform>());
    let in_world = ancestors.fold(*local, |child, parent| parent.mul_transform(child));
    Placed {
        translation: in_world.translation.into(),
        rotation: in_world.rotation.to_array(),
        scale: (in_world.scale != Vec3::ONE).then_some(in_world.scale.into()),
        local: content.parent.map(|_| (local.translation.into(), local.rotation.to_array(), local.scale.into())),
        kind: id.kind,
        predictor: lineage(world, entity).find_map(|it| it.get::<Owner>()).map(|owner| owner.0),
        is_predicted: lineage(world, entity).all(|it| !it.contains::<Interpolated>()),
        entity: content,
    }
}
