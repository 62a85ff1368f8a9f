use std::vec;

use plugsync_workspace_model::{Actor, DVec3, EntityId, Spawner, StoreHandle, Writes};

/// Where a behaviour gets its entities: first from the behaviour that it has replaced, if any, and then by spawning.
pub(crate) struct EntityPool {
    inherited: vec::IntoIter<EntityId>,
    spawner: Spawner,
}

impl EntityPool {
    /// The actor must have read the store.
    pub(crate) fn of(actor: &Actor, store: StoreHandle) -> Self {
        Self { inherited: actor.own_entities(store).into_iter(), spawner: actor.spawner() }
    }

    /// An entity that is about to be moved to `position`.
    pub(crate) fn take_or_spawn(&mut self, position: DVec3, writes: &mut Writes) -> EntityId {
        let Some(entity) = self.inherited.next() else { return self.spawner.spawn(writes) };
        writes.teleport(entity, position);
        entity
    }

    /// Despawns the inherited entities that have no part in this behaviour.
    pub(crate) fn despawn_unused(&mut self, writes: &mut Writes) {
        for entity in &mut self.inherited {
            writes.despawn(entity);
        }
    }
}
