//! Which of a server's own entities differ from what the disk has been sent, and which of those are due.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use plugsync_persistence::{Difference, Persistence};
use plugsync_workspace_model::{EntityId, PlugIn, Schema, Seed, Store, Time, View, Write};

use super::dirty_sets::ChangeUrgency;

pub(super) struct UnsavedChanges {
    strategy: PlugIn<dyn Persistence>,
    /// The last state that this server has sent the disk of each entity that it still has.
    saved: Store,
    /// The entities that go to the disk next. Any change but movement is due at once, since a failover must find it there.
    due: BTreeSet<EntityId>,
    /// Whether those are written at once, because some have already waited for the strategy's pause.
    skips_pause: bool,
    /// The entities that have moved since the strategy last saw them.
    moved: BTreeSet<EntityId>,
    /// The entities whose movement the strategy has not found worth a write.
    declined: BTreeSet<EntityId>,
    /// Each server saves at its own phase, so that the disk's node never has all servers' movement at once.
    seed: Seed,
    next_save: Time,
}

/// Changes of one server's, to be saved atomically.
pub(super) struct Changes {
    pub(super) entities: View,
    pub(super) gone: Vec<EntityId>,
    pub(super) skips_pause: bool,
}

impl UnsavedChanges {
    pub(super) fn new(strategy: PlugIn<dyn Persistence>, schema: &Arc<Schema>, seed: Seed) -> Self {
        let [due, moved, declined] = Default::default();
        let saved = Store::new(Arc::clone(schema));
        Self { strategy, saved, due, skips_pause: false, moved, declined, seed, next_save: Time::MIN }
    }

    pub(super) fn record(&mut self, id: EntityId, change: ChangeUrgency) {
        match change {
            ChangeUrgency::Altered => self.due.insert(id),
            _ => self.moved.insert(id),
        };
    }

    /// Makes all entities of an operation due if it has written several, so that the disk never holds half of it.
    pub(super) fn keep_together(&mut self, writes: &[Write]) {
        if writes.windows(2).any(|pair| pair[0].entity() != pair[1].entity()) {
            self.due.extend(writes.iter().map(Write::entity));
        }
    }

    /// Records that another server has despawned an entity. It must leave the disk again if this one has saved it since.
    pub(super) fn record_remote_despawn(&mut self, id: EntityId) {
        if self.saved.row(id).is_some() {
            self.due.insert(id);
        }
    }

    /// Leaves an entity to its next master, and returns whether it has moved since it was saved. A change that is due stays due.
    pub(super) fn release(&mut self, id: EntityId) -> bool {
        self.saved.remove(id);
        self.moved.remove(&id) | self.declined.remove(&id)
    }

    pub(super) fn is_worth_saving(&self, difference: Difference<'_>) -> bool {
        !difference.is_none() && self.strategy.is_due(difference)
    }

    pub(super) fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Asks the strategy about the entities that have moved, if its pause is over.
    pub(super) fn select_after_pause(&mut self, store: &Store, now: Time) {
        if now >= self.next_save {
            let pause = self.strategy.pause();
            self.next_save = if pause > Time::ZERO { self.seed.phase(pause).next_tick_after(now, pause) } else { now };
            self.skips_pause |= self.select(store);
        }
    }

    /// Asks the strategy about the entities that have moved, and returns whether it wants any saved.
    pub(super) fn select(&mut self, store: &Store) -> bool {
        let mut is_any_due = false;
        for id in mem::take(&mut self.moved) {
            match self.difference(id, store) {
                Some(difference) if difference.is_none() => _ = self.declined.remove(&id),
                Some(difference) if !self.strategy.is_due(difference) => _ = self.declined.insert(id),
                _ => is_any_due |= self.due.insert(id),
            }
        }
        is_any_due
    }

    /// Makes all movement due, whatever the strategy says.
    pub(super) fn select_all(&mut self) {
        self.due.append(&mut self.moved);
        self.due.append(&mut self.declined);
    }

    /// `None` unless an entity exists, and has been saved from here.
    fn difference<'a>(&'a self, id: EntityId, store: &'a Store) -> Option<Difference<'a>> {
        let (view, row, saved_row) = (store.view(), store.row(id)?, self.saved.row(id)?);
        Some(Difference::new(view.schema(), view.entity(row), self.saved.view().entity(saved_row)))
    }

    /// Takes what is due. `is_gone` tells a despawned entity, and `is_own` one that has not been released.
    pub(super) fn take(
        &mut self,
        store: &Store,
        is_gone: impl Fn(EntityId) -> bool,
        is_own: impl Fn(usize) -> bool,
    ) -> Changes {
        let (mut entities, mut gone, mut released) = (View::new(Arc::clone(store.view().schema())), vec![], vec![]);
        for id in mem::take(&mut self.due) {
            self.moved.remove(&id);
            self.declined.remove(&id);
            let row = store.row(id);
            match row {
                Some(_) if self.difference(id, store).is_some_and(Difference::is_none) => {}
                Some(row) => entities.append(store.view().entity(row)),
                None => gone.extend(is_gone(id).then_some(id)),
            }
            released.extend((!row.is_some_and(&is_own)).then_some(id));
        }
        self.saved.overwrite(&entities, Time::ZERO);
        for id in released {
            self.saved.remove(id);
        }
        Changes { entities, gone, skips_pause: mem::take(&mut self.skips_pause) }
    }
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.entities.is_empty() && self.gone.is_empty()
    }
}
