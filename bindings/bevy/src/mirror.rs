//! Makes a Bevy world match a saved one, by changing only what differs.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;

use crate::registry::{EntityMap, Registry};
use crate::snapshot::{Encoded, Placed, SavedEntity, SavedWorld};
use crate::{Interpolated, NetworkId, Owner, Replicated};

#[derive(Default)]
pub(crate) struct Mirror {
    pub(crate) map: EntityMap,
    /// What each entity was last given, and whether that included a `Transform`.
    applied: BTreeMap<NetworkId, (SavedEntity, bool)>,
    resources: Vec<Encoded>,
    /// A registered type that did not decode.
    pub(crate) undecodable: Option<&'static str>,
}

impl Mirror {
    /// `transform_of` chooses between an entity's exact `Transform` and its blended one.
    pub(crate) fn apply(
        &mut self,
        world: &mut World,
        (saved, registry): (&SavedWorld, &Registry),
        transform_of: impl Fn(&Placed) -> Transform,
    ) {
        // One that the game has despawned here is spawned again.
        let is_gone = |id: &NetworkId, entity: &mut Entity| !saved.contains(*id) || world.get_entity(*entity).is_err();
        let gone = Vec::from_iter(self.map.entities.extract_if(.., is_gone));
        for (id, entity) in &gone {
            self.map.ids.remove(entity);
            self.applied.remove(id);
        }
        let mut has_new_targets = !gone.is_empty();
        for (id, ..) in saved.entities() {
            if !self.map.entities.contains_key(&id) {
                self.map.insert(id, world.spawn_empty().id());
                has_new_targets = true;
            }
        }

        for (id, new, placed) in saved.entities() {
            let Ok(mut entity) = world.get_entity_mut(self.map.entities[&id]) else { continue };
            let (old, had_transform) = self.applied.get(&id).map_or((None, false), |(old, had)| (Some(old), *had));
            match (placed.map(&transform_of), entity.get_mut::<Transform>()) {
                (Some(transform), Some(mut current)) => _ = current.set_if_neq(transform),
                (Some(transform), None) => _ = entity.insert(transform),
                (None, _) if had_transform => _ = entity.remove::<Transform>(),
                (None, _) => {}
            }
            if old == Some(new) && had_transform == placed.is_some() && !has_new_targets {
                continue;
            }
            if old.is_none() {
                entity.insert((Replicated, id));
            }
            let undecodable = self.update(&mut entity, (old, new), registry, has_new_targets);
            self.undecodable = self.undecodable.or(undecodable);
            self.applied.insert(id, (new.clone(), placed.is_some()));
        }
        for (index, (new, entry)) in saved.resources.iter().zip(&registry.resources).enumerate() {
            if needs_loading(self.resources.get(index), new, has_new_targets)
                && (entry.put)(world, new, &self.map).is_none()
            {
                self.undecodable = Some(entry.name);
            }
        }
        self.resources.clone_from(&saved.resources);
        // This comes last, since it takes an entity's children with it, and those that remain have been detached by now.
        for (_, entity) in gone {
            _ = world.try_despawn(entity);
        }
    }

    /// Returns the name of a component that does not decode.
    fn update(
        &self,
        entity: &mut EntityWorldMut<'_>,
        (old, new): (Option<&SavedEntity>, &SavedEntity),
        registry: &Registry,
        has_new_targets: bool,
    ) -> Option<&'static str> {
        let nothing = SavedEntity::default();
        let old = old.unwrap_or(&nothing);
        let parent = new.parent.and_then(|id| self.map.entities.get(&id).copied());
        if (old.parent.is_some() || parent.is_some()) && entity.get().map(ChildOf::parent) != parent {
            set(entity, parent.map(ChildOf));
        }
        if old.owner != new.owner {
            set(entity, new.owner.map(Owner));
        }
        if old.is_interpolated != new.is_interpolated {
            set(entity, new.is_interpolated.then_some(Interpolated));
        }
        fn find(entity: &SavedEntity, index: u16) -> Option<&Encoded> {
            entity.components.iter().find(|it| it.index == index)
        }
        let mut undecodable = None;
        for (entry, index) in registry.components.iter().zip(0..) {
            match (find(old, index), find(new, index)) {
                (Some(_), None) => (entry.remove)(entity),
                (old, Some(new)) if needs_loading(old, new, has_new_targets) => {
                    undecodable = undecodable.or((entry.load)(entity, new, &self.map).is_none().then_some(entry.name));
                }
                _ => {}
            }
        }
        undecodable
    }
}

fn needs_loading(old: Option<&Encoded>, new: &Encoded, has_new_targets: bool) -> bool {
    old != Some(new) || (has_new_targets && !new.references.is_empty())
}

fn set<C: Component>(entity: &mut EntityWorldMut<'_>, component: Option<C>) {
    match component {
        Some(component) => entity.insert(component),
        None => entity.remove::<C>(),
    };
}
