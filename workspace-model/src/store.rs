mod dirty_rows;
mod merging;
mod rules_state;
mod states;
mod turns;
mod writing;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use crate::eyes::LentEyes;
use crate::loops::{every, widened};
use crate::{EntityId, FieldId, Master, NodeId, Schema, Value, View, WorkspaceId};
use dirty_rows::DirtyRows;
use rules_state::RulesState;
pub use states::{News, Run, States};

/// One copy of a set of entities. Use `clone` to take a snapshot, and `clone_from` to restore it.
///
/// Rows are dense: a new entity takes the next row, and removing one moves the last row into its place.
#[derive(Debug, Clone)]
pub struct Store {
    states: States,
    masters: Vec<Master>,
    rows: BTreeMap<EntityId, usize>,
    dirty_rows: DirtyRows,
    rules_state: RulesState,
    pub(crate) lent_eyes: LentEyes,
}

impl Store {
    /// An empty store.
    pub fn new(schema: Arc<Schema>) -> Self {
        Self {
            states: States::new(schema),
            masters: Vec::new(),
            rows: BTreeMap::new(),
            dirty_rows: DirtyRows::default(),
            rules_state: RulesState::default(),
            lent_eyes: None,
        }
    }

    /// The entities and their values.
    #[inline]
    pub fn view(&self) -> &View {
        &self.states.view
    }

    /// The values, with the times at which they were written.
    #[inline]
    pub fn states(&self) -> &States {
        &self.states
    }

    /// An entity's row.
    #[inline]
    pub fn row(&self, id: EntityId) -> Option<usize> {
        // Until an entity is despawned, one spawner's entities are in counter order, so first try the row that the
        // counter implies.
        let ids = self.view().ids();
        let guess = id.counter.wrapping_sub(ids.first()?.counter) as usize;
        if ids.get(guess) == Some(&id) { Some(guess) } else { self.rows.get(&id).copied() }
    }

    /// Finds the rows of `count` entities, and passes them to `found` as runs of consecutive rows. Entities that are
    /// not in the store are skipped.
    ///
    /// Copies mostly keep their entities in the same order, so one search usually serves a long run.
    #[inline]
    #[doc(hidden)]
    pub fn locate(&self, count: usize, id_at: impl Fn(usize) -> EntityId, mut found: impl FnMut(Run)) {
        let mut source = 0;
        while source < count {
            let Some(row) = self.row(id_at(source)) else {
                source += 1;
                continue;
            };
            let ours = &self.view().ids()[row..];
            let max = ours.len().min(count - source);
            let len = (1..max).find(|step| ours[*step] != id_at(source + step)).unwrap_or(max);
            found(Run { source, row, len });
            source += len;
        }
    }

    /// A much faster form of [`locate`](Self::locate) for the case that all of `ids` form one run. `None` if they do
    /// not.
    #[inline]
    #[doc(hidden)]
    pub fn run_of(&self, ids: impl ExactSizeIterator<Item = EntityId> + Clone) -> Option<Run> {
        let run = Run { source: 0, row: self.row(ids.clone().next()?)?, len: ids.len() };
        let ours = self.view().ids().get(run.rows())?;
        // A plain `==` would stop at the first field that differs, which prevents vectorization.
        let are_equal = widened!(run.len, {
            every(ours.iter().zip(ids).map(|(ours, id)| (ours.spawner == id.spawner) & (ours.counter == id.counter)))
        });
        are_equal.then_some(run)
    }

    /// The entities that a workspace owns, found without scanning the others.
    pub fn owned_by(&self, owner: WorkspaceId) -> impl Iterator<Item = EntityId> {
        let first = EntityId { spawner: NodeId::new(owner, 0), counter: 0 };
        self.rows.range(first..).map(|(id, _)| *id).take_while(move |id| id.owner() == owner)
    }

    /// Every row, in the order of the entities' ids.
    #[doc(hidden)]
    pub fn rows_by_id(&self) -> impl Iterator<Item = usize> {
        self.rows.values().copied()
    }

    /// The rows of the entities whose ids come after `last`, in the order of those ids.
    #[doc(hidden)]
    pub fn rows_after(&self, last: Option<EntityId>) -> impl Iterator<Item = usize> {
        self.rows.range((last.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded)).map(|(_, row)| *row)
    }

    /// For each row, the node whose copy of the entity is authoritative.
    #[inline]
    pub fn masters(&self) -> &[Master] {
        &self.masters
    }

    /// Gives a row's entity a new master, if that has a later epoch than the current one. Returns whether the master
    /// changed.
    pub fn hand_over(&mut self, row: usize, master: Master) -> bool {
        let is_later = master.epoch > self.masters[row].epoch;
        if is_later {
            self.masters[row] = master;
        }
        is_later
    }

    /// Adds an entity unless it exists already, and returns its row. A new entity's fields have their initial values,
    /// with write times before any real one.
    pub fn insert(&mut self, id: EntityId, master: Master) -> usize {
        *self.rows.entry(id).or_insert_with(|| {
            self.states.push(id);
            self.masters.push(master);
            self.dirty_rows.push();
            self.masters.len() - 1
        })
    }

    /// Removes an entity, and returns the row that it had.
    pub fn remove(&mut self, id: EntityId) -> Option<usize> {
        let row = self.rows.remove(&id)?;
        self.states.swap_remove(row);
        self.masters.swap_remove(row);
        self.dirty_rows.swap_remove(row);
        if let Some(moved) = self.states.view.ids().get(row) {
            self.rows.insert(*moved, row);
        }
        Some(row)
    }

    /// Removes the entities of `owner` that are not in the store `other`.
    #[doc(hidden)]
    pub fn remove_unless_in(&mut self, other: &Self, owner: WorkspaceId) {
        for id in Vec::from_iter(self.owned_by(owner).filter(|id| other.row(*id).is_none())) {
            self.remove(id);
        }
    }

    /// The rows that have been added or written since each was last [settled](Self::settle).
    #[inline]
    pub fn changed(&self) -> &[usize] {
        &self.dirty_rows.changed
    }

    /// Takes a row out of [`changed`](Self::changed), until it is next written.
    pub fn settle(&mut self, row: usize) {
        self.dirty_rows.unmark(row);
    }

    /// Marks a row as [`changed`](Self::changed) without writing it.
    #[doc(hidden)]
    pub fn mark_changed(&mut self, row: usize) {
        self.dirty_rows.mark(row);
    }

    /// A number that rises with every change.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.dirty_rows.revision
    }

    /// The store's [revision](Self::revision) at a row's last change.
    #[inline]
    pub fn revision_of(&self, row: usize) -> u64 {
        self.dirty_rows.revisions[row]
    }

    /// A hash of the ids and values in id order. Copies with equal contents have equal checksums, whatever the order of
    /// their rows.
    pub fn checksum(&self) -> u64 {
        let mut hash = Xxh3::new();
        let mut feed = |bytes: &[u8]| hash.update(bytes);
        for (id, row) in &self.rows {
            Value::from(*id).digest(&mut feed);
            let entity = self.view().entity(*row);
            for field in 0..self.view().columns().len() {
                entity.get(FieldId(field)).digest(&mut feed);
            }
        }
        hash.digest()
    }
}
