//! Holds the changes that a cluster's servers have sent, until the next transaction.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use plugsync_workspace_model::{EntityId, Schema, Store, Time, View};

/// A buffer with this many entities is written whatever the strategy's pause, so that it does not grow with the world.
const FULL: usize = 1 << 14;

pub(crate) struct WriteBuffer {
    entities: Store,
    gone: BTreeSet<EntityId>,
    /// Whether the next transaction must not wait for the strategy's pause.
    pub(crate) skips_pause: bool,
}

impl WriteBuffer {
    pub(crate) fn new(schema: &Arc<Schema>) -> Self {
        Self { entities: Store::new(Arc::clone(schema)), gone: BTreeSet::new(), skips_pause: false }
    }

    pub(crate) fn add(&mut self, entities: &View, gone: &[EntityId]) {
        for id in gone {
            self.entities.remove(*id);
        }
        self.gone.extend(gone);
        self.entities.overwrite(entities, Time::ZERO);
        self.skips_pause |= self.len() >= FULL;
    }

    pub(crate) fn len(&self) -> usize {
        self.entities.view().len() + self.gone.len()
    }

    /// Takes the entities to write, at the type and the tick of `store`, and those that are gone.
    pub(crate) fn take(&mut self, store: &Store) -> (View, Vec<EntityId>) {
        let Self { entities: buffered, gone, .. } = mem::replace(self, Self::new(store.view().schema()));
        let mut entities = View::new(Arc::clone(store.view().schema()));
        entities.copy_all(buffered.view());
        entities.set_tick(store.view().tick());
        (entities, gone.into_iter().collect())
    }
}
