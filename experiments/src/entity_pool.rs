use std::vec;

use plugsync_workspace_model::{Actor, DVec3, EntityId, Spawner, StoreHandle, Writes};

/// Supplies a behaviour with entities. After a hot swap it reuses those of the replaced behaviour, and then it spawns.
pub(crate) struct EntityPool {
    inherited: vec::IntoIter<EntityId>,
    spawner: Spawner,
}

impl EntityPool {
    /// Collects the actor's existing entities. The actor must have read the store.
    pub(crate) fn of(actor: &Actor, store: StoreHandle) -> Self {
        Self { inherited: actor.own_entities(store).into_iter(), spawner: actor.spawner() }
    }

    /// Teleports an inherited entity to `position`, or else spawns a new one, which the caller must then move there.
    pub(crate) fn take_or_spawn(&mut self, position: DVec3, writes: &mut Writes) -> EntityId {
        let Some(entity) = self.inherited.next() else { return self.spawner.spawn(writes) };
        writes.teleport(entity, position);
        entity
    }

    /// Despawns the inherited entities that were not taken.
    pub(crate) fn despawn_unused(&mut self, writes: &mut Writes) {
        for entity in &mut self.inherited {
            writes.despawn(entity);
        }
    }
}
