//! The first and last states of the entities that have recently spawned or despawned.
//!
//! By the next interval the store no longer has these states. Without its last state, an entity that lives for less
//! than an interval could not be sent at all. A follower that shows the past needs both, to show an entity's whole
//! path.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntityId, Master, Run, Schema, Store, Time, Write};

/// The first and last states that a copy still has to send.
pub struct Lifetimes {
    /// Each entity as it was first known here. Stays empty unless the follower shows the past.
    pub first: RecentStates,
    /// Each entity as it was when it was despawned.
    pub last: RecentStates,
    interval: Time,
}

/// A set of entities, with one state of each.
pub struct RecentStates {
    pub(crate) store: Store,
    /// For each entity: when its state was recorded here, and when it spawned or despawned.
    times: BTreeMap<EntityId, (Time, Time)>,
}

impl Lifetimes {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self {
            first: RecentStates::new(&terms.schema),
            last: RecentStates::new(&terms.schema),
            interval: terms.interval,
        }
    }

    /// Drops the states that are old enough to have been sent. That takes two intervals, because the module and the
    /// cluster layer each send once in an interval, in either order.
    #[inline]
    pub fn drop_sent(&mut self, now: Time) {
        for RecentStates { store, times } in [&mut self.first, &mut self.last] {
            for (id, _) in times.extract_if(.., |_, (recorded, _)| now - *recorded > self.interval + self.interval) {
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

    /// When an entity spawned or despawned.
    pub fn time_of(&self, id: EntityId) -> Option<Time> {
        self.times.get(&id).map(|(_, at)| *at)
    }

    pub(crate) fn record(&mut self, source: &Store, row: usize, at: Time, now: Time) {
        let id = source.view().ids()[row];
        self.store.remove(id);
        copy_row(source, row, &mut self.store);
        self.times.insert(id, (now, at));
    }
}

/// Copies an entity, with its master and its write times, into a store that lacks it. Returns its row in that store.
pub(crate) fn copy_row(source: &Store, row: usize, target: &mut Store) -> usize {
    let copy = target.insert(source.view().ids()[row], source.masters()[row]);
    target.merge(source.states(), Run { source: row, row: copy, len: 1 }, &mut Vec::new());
    copy
}

/// The entities that `writes` are about to despawn, with the other writes applied. `None` if nothing is despawned.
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
        // The master is a placeholder: only a spawn would use it.
        last.apply(std::slice::from_ref(write), Master::first(write.entity().spawner), now);
    }
    Some(last)
}
