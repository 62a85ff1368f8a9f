//! The first and last states of the entities that have lately come or gone.
//!
//! At the next interval the store no longer has them. Without its last state, an entity that lives for less than an
//! interval could not be sent at all. A follower that shows the past needs both, to show all of an entity's way.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityId, Master, Run, Schema, Store, Time, Write};

/// The states that a copy has still to pass on.
pub struct Lifetimes {
    /// Each entity as it was first known here. It stays empty unless the follower shows the past.
    pub first: RecentStates,
    /// Each entity as it was when it was despawned.
    pub last: RecentStates,
    interval: Time,
}

/// One state of each of some entities.
pub struct RecentStates {
    pub(super) store: Store,
    /// When each state was noted here, and when its entity came or went.
    times: BTreeMap<EntityId, (Time, Time)>,
}

impl Lifetimes {
    pub(super) fn new(terms: &Terms) -> Self {
        Self {
            first: RecentStates::new(&terms.schema),
            last: RecentStates::new(&terms.schema),
            interval: terms.interval,
        }
    }

    /// Drops what has been sent. The module and the layer between masters each send once in an interval, in either order.
    #[inline]
    pub fn forget_the_sent(&mut self, now: Time) {
        for RecentStates { store, times } in [&mut self.first, &mut self.last] {
            for (id, _) in times.extract_if(.., |_, (noted, _)| now - *noted > self.interval + self.interval) {
                store.remove(id);
            }
        }
    }
}

impl RecentStates {
    fn new(schema: &Arc<Schema>) -> Self {
        Self { store: Store::new(Arc::clone(schema)), times: BTreeMap::new() }
    }

    /// The states, with their masters.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// When an entity came or went.
    pub fn time_of(&self, id: EntityId) -> Option<Time> {
        self.times.get(&id).map(|(_, at)| *at)
    }

    pub(super) fn note(&mut self, source: &Store, row: usize, at: Time, now: Time) {
        let id = source.view().ids()[row];
        self.store.remove(id);
        copy_row(source, row, &mut self.store);
        self.times.insert(id, (now, at));
    }
}

/// Adds an entity to a store that lacks it, with its master and the times of its fields. Returns its row there.
pub(super) fn copy_row(source: &Store, row: usize, target: &mut Store) -> usize {
    let copy = target.insert(source.view().ids()[row], source.masters()[row]);
    target.merge(source.states(), Run { source: row, row: copy, len: 1 }, &mut Vec::new());
    copy
}

/// The entities of a store that some writes are about to despawn, as those writes leave them. `None` if there is none.
pub(crate) fn last_states(store: &Store, writes: &[Write], now: Time) -> Option<Store> {
    let mut last: Option<Store> = None;
    for write in writes {
        if let Write::Despawn(id) = write
            && let Some(row) = store.row(*id)
        {
            copy_row(store, row, last.get_or_insert_with(|| store.emptied()));
        }
    }
    let mut last = last?;
    for write in writes.iter().filter(|write| !matches!(write, Write::Spawn(_) | Write::Despawn(_))) {
        // Only a spawn would take this master.
        last.apply(std::slice::from_ref(write), Master::first(write.entity().spawner), now);
    }
    Some(last)
}
