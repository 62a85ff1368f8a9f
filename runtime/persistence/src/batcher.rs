use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, PlugIn, Store, Time, Turn, View, WorkspaceId, Write};

use crate::{Batch, Difference, Persistence, SavedStore};

/// Tracks the changes to one store, and groups them into batches as the store's strategy says.
pub struct SaveBatcher {
    store: ComponentId,
    strategy: PlugIn<dyn Persistence>,
    /// What the disk holds once it has written every batch so far.
    saved: SavedStore,
    /// Whether the store has never had a batch, in this run or an earlier one.
    is_new: bool,
    /// The entities that have been written since the strategy last saw them.
    written: BTreeSet<EntityId>,
    /// The players who have sent states or despawns of their own entities since the strategy last saw those.
    senders: BTreeSet<WorkspaceId>,
    /// The store's revision when the strategy last saw it.
    revision: u64,
    /// The players whose presence differs from what is saved, each with whether they are present now.
    attendance: BTreeMap<WorkspaceId, bool>,
    /// The earliest time at which the strategy allows the next batch.
    earliest: Time,
}

impl SaveBatcher {
    /// Creates the batcher of a store that is new, or was filled from `saved`.
    pub fn new(id: ComponentId, strategy: PlugIn<dyn Persistence>, store: &Store, saved: Option<SavedStore>) -> Self {
        let is_new = saved.is_none();
        let written = store.view().ids().iter().copied().filter(|_| is_new).collect();
        let saved = saved.unwrap_or_else(|| SavedStore::new(Arc::clone(store.view().schema())));
        Self {
            store: id,
            strategy,
            saved,
            is_new,
            written,
            senders: BTreeSet::new(),
            revision: 0,
            attendance: BTreeMap::new(),
            earliest: Time::MIN,
        }
    }

    /// Records writes that have taken effect.
    pub fn note_writes(&mut self, writes: &[Write]) {
        self.written.extend(writes.iter().map(Write::entity));
    }

    /// Records that an entity has been spawned, written or despawned.
    pub fn note_entity(&mut self, id: EntityId) {
        self.written.insert(id);
    }

    /// Records that a message has changed some entities that `owner` is the master of.
    pub fn note_received(&mut self, owner: WorkspaceId) {
        self.senders.insert(owner);
    }

    /// Records a turn that has taken effect.
    pub fn note_turn(&mut self, turn: &Turn, writes: &[Write]) {
        self.note_writes(writes);
        match (turn, turn.decides()) {
            (Turn::Leave(player) | Turn::Pause(player), _) => self.note_presence(*player, false),
            (_, Some(operation)) => self.note_presence(operation.player, true),
            (_, None) => {}
        }
    }

    /// Records whether the rules have yet to handle a player's departure.
    pub fn note_presence(&mut self, player: WorkspaceId, is_present: bool) {
        if self.saved.present.contains(&player) == is_present {
            self.attendance.remove(&player);
        } else {
            self.attendance.insert(player, is_present);
        }
    }

    /// See [`Persistence::is_awaited`].
    pub fn is_awaited(&self) -> bool {
        self.strategy.is_awaited()
    }

    /// The earliest time at which [`cut`](Self::cut) may return a batch. `None` until something changes.
    pub fn due(&self) -> Option<Time> {
        let has_changes = !self.written.is_empty() || !self.senders.is_empty() || !self.attendance.is_empty();
        (self.is_new || has_changes).then_some(self.earliest)
    }

    /// Takes a batch of the changes that the strategy wants saved now, if there are any.
    pub fn cut(&mut self, now: Time, store: &Store) -> Option<Batch> {
        self.due().filter(|due| *due <= now)?;
        let strategy = self.strategy.clone();
        self.build_batch(now, store, |difference| strategy.is_due(difference))
    }

    /// Takes a batch of all unsaved changes, whatever the strategy says.
    pub fn cut_all(&mut self, now: Time, store: &Store) -> Option<Batch> {
        self.written.extend(store.view().ids());
        self.build_batch(now, store, |_| true)
    }

    /// Adds the entities that the `senders` have changed or despawned to those that are `written`.
    fn find_received(&mut self, store: &Store) {
        let is_changed = |id: &EntityId| store.row(*id).is_some_and(|row| store.revision_of(row) > self.revision);
        for owner in mem::take(&mut self.senders) {
            self.written.extend(store.owned_by(owner).filter(is_changed));
            self.written.extend(self.saved.entities.owned_by(owner).filter(|id| store.row(*id).is_none()));
        }
        self.revision = store.revision();
    }

    fn build_batch(&mut self, now: Time, store: &Store, is_due: impl Fn(Difference<'_>) -> bool) -> Option<Batch> {
        self.find_received(store);
        let (view, saved) = (store.view(), &self.saved.entities);
        let mut rows = Vec::new();
        let mut gone = Vec::new();
        for id in mem::take(&mut self.written) {
            match (store.row(id), saved.row(id)) {
                (Some(row), Some(saved_row)) => {
                    let difference = Difference::new(view.schema(), view.entity(row), saved.view().entity(saved_row));
                    if !difference.is_none() && is_due(difference) {
                        rows.push(row..row + 1);
                    }
                }
                (Some(row), None) => rows.push(row..row + 1),
                (None, Some(_)) => gone.push(id),
                (None, None) => {}
            }
        }
        if rows.is_empty() && gone.is_empty() && self.attendance.is_empty() && !self.is_new {
            return None;
        }
        let mut entities = View::new(Arc::clone(view.schema()));
        entities.copy_from(view, &rows);
        let attendance = mem::take(&mut self.attendance).into_iter().collect();
        let batch = Batch { store: self.store, time: now, entities, gone, attendance };
        self.saved.apply(&batch);
        self.is_new = false;
        self.earliest = now + self.strategy.pause();
        Some(batch)
    }
}
