use std::vec;

use plugsync_workspace_model::{Actor, DVec3, EntityId, Spawner, StoreHandle, Writes};

/// Where a behaviour gets its entities: first from the behaviour that it has replaced, if any, and then by spawning.
pub(crate) struct Cast {
    inherited: vec::IntoIter<EntityId>,
    spawner: Spawner,
}

impl Cast {
    /// The actor must have read the store.
    pub(crate) fn of(actor: &Actor, store: StoreHandle) -> Self {
        Self { inherited: actor.own_entities(store).into_iter(), spawner: actor.spawner() }
    }

    /// An entity that is about to be moved to `position`.
    pub(crate) fn enlist(&mut self, position: DVec3, writes: &mut Writes) -> EntityId {
        let inherited = self.inherited.next().inspect(|entity| writes.teleport(*entity, position));
        inherited.unwrap_or_else(|| self.spawner.spawn(writes))
    }

    /// Despawns the inherited entities that have no part in this behaviour.
    pub(crate) fn dismiss_rest(&mut self, writes: &mut Writes) {
        self.inherited.by_ref().for_each(|entity| writes.despawn(entity));
    }
}
