//! Finds the entities that differ from what is saved, in a store that holds the whole world.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use plugsync_workspace_model::{EntityId, Store, Time, View, WorkspaceId};

use crate::Difference;

pub(crate) struct ChangeTracker {
    /// What the disk holds once it has written every batch so far.
    saved: Store,
    /// The entities that have been written since the strategy last saw them.
    pub(crate) written: BTreeSet<EntityId>,
    /// The players who have sent states or despawns of their own entities since the strategy last saw those.
    pub(crate) senders: BTreeSet<WorkspaceId>,
    /// The store's revision when the strategy last saw it.
    revision: u64,
}

impl ChangeTracker {
    pub(crate) fn new(saved: Store) -> Self {
        Self { saved, written: BTreeSet::new(), senders: BTreeSet::new(), revision: 0 }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.written.is_empty() && self.senders.is_empty()
    }

    /// Takes the changed entities that are due, and those that are gone.
    pub(crate) fn take(&mut self, store: &Store, is_due: impl Fn(Difference<'_>) -> bool) -> (View, Vec<EntityId>) {
        self.find_received(store);
        let view = store.view();
        let mut rows = Vec::new();
        let mut gone = Vec::new();
        for id in mem::take(&mut self.written) {
            match (store.row(id), self.saved.row(id)) {
                (Some(row), Some(saved_row)) => {
                    let saved = self.saved.view().entity(saved_row);
                    let difference = Difference::new(view.schema(), view.entity(row), saved);
                    if !difference.is_none() && is_due(difference) {
                        rows.push(row..row + 1);
                    }
                }
                (Some(row), None) => rows.push(row..row + 1),
                (None, _) => gone.extend(self.saved.remove(id).map(|_| id)),
            }
        }
        let mut entities = View::new(Arc::clone(view.schema()));
        entities.copy_from(view, &rows);
        self.saved.overwrite(&entities, Time::ZERO);
        (entities, gone)
    }

    /// Adds the entities that the `senders` have changed or despawned to those that are `written`.
    fn find_received(&mut self, store: &Store) {
        let is_changed = |id: &EntityId| store.row(*id).is_some_and(|row| store.revision_of(row) > self.revision);
        for owner in mem::take(&mut self.senders) {
            self.written.extend(store.owned_by(owner).filter(is_changed));
            self.written.extend(self.saved.owned_by(owner).filter(|id| store.row(*id).is_none()));
        }
        self.revision = store.revision();
    }
}
