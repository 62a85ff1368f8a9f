use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Schema, Store, Time, View, WorkspaceId};

use crate::{Batch, Key, ReadBack, Record, Selection};

/// A stored world, in memory. The default is a world that has never run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Saved {
    /// The game's time at the last write. A resumed game's clock continues from this time.
    pub time: Time,
    /// The stores that have been written.
    pub stores: BTreeMap<ComponentId, SavedStore>,
    /// The players who can return.
    pub players: BTreeMap<Key, WorkspaceId>,
    /// For each workspace, by its index, how many instances it has had.
    pub instances: BTreeMap<u16, u32>,
}

/// One store of a stored world.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SavedStore {
    /// The store's entities and its tick.
    pub entities: Store,
    /// The players whose departure the store's rules have not yet processed.
    pub present: BTreeSet<WorkspaceId>,
    /// Whether a node that resumes the store reads its entities in pages, and not from here.
    #[doc(hidden)]
    pub is_paged: bool,
}

impl SavedStore {
    /// An empty store.
    pub fn new(schema: Arc<Schema>) -> Self {
        Self { entities: Store::new(schema), present: BTreeSet::new(), is_paged: false }
    }

    fn apply(&mut self, batch: &Batch) {
        for id in &batch.gone {
            self.entities.remove(*id);
        }
        self.entities.overwrite(&batch.entities, batch.time);
        self.entities.set_tick(batch.entities.tick());
        batch.apply_attendance(&mut self.present);
    }
}

impl Saved {
    /// Applies a record, as a disk would.
    pub fn apply(&mut self, record: &Record) {
        match record {
            Record::Batch(batch) => {
                let empty = || SavedStore::new(Arc::clone(batch.entities.schema()));
                self.stores.entry(batch.store).or_insert_with(empty).apply(batch);
                self.time = self.time.max(batch.time);
            }
            Record::Player { id, key } => {
                self.players.extend(key.map(|key| (key, *id)));
                let count = self.instances.entry(id.index).or_default();
                *count = (*count).max(id.instance.saturating_add(1));
            }
        }
    }

    /// Answers a read, as a disk would. `None` if its store has never been written.
    pub fn read_back(&self, read: &ReadBack) -> Option<View> {
        let stored = &self.stores.get(&read.store)?.entities;
        let rows = match &read.selection {
            Selection::AllBut(except) => {
                Vec::from_iter((0..stored.view().len()).filter(|row| !except.contains(&stored.view().ids()[*row])))
            }
            Selection::Page { after, length } => stored.rows_after(*after).take(*length).collect(),
        };
        let mut entities = View::new(Arc::clone(stored.view().schema()));
        rows.into_iter().for_each(|row| entities.append(stored.view().entity(row)));
        Some(entities)
    }

    /// The earliest time at which the game can resume. Entity ids are derived from ticks, so no tick may repeat, even if
    /// the tick rate has changed.
    #[doc(hidden)]
    pub fn resumes_at(&self) -> Time {
        let views = self.stores.values().map(|store| store.entities.view());
        let ticks = views.filter_map(|view| Some(view.schema().rules()?.time_of(view.tick())));
        ticks.fold(self.time, Time::max)
    }
}
