use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, PlugIn, Schema, Store, Time, Turn, View, WorkspaceId, Write};

use crate::tracker::ChangeTracker;
use crate::write_buffer::WriteBuffer;
use crate::{Batch, Difference, Persistence, ReadBack, SavedStore, Selection};

/// Groups the changes to one store into batches, as the store's strategy says.
pub struct SaveBatcher {
    store: ComponentId,
    strategy: PlugIn<dyn Persistence>,
    changes: Changes,
    /// Whether the store has never had a batch, in this run or an earlier one.
    is_new: bool,
    /// The players who are present on the disk, once it has written every batch so far.
    present: BTreeSet<WorkspaceId>,
    /// The players whose presence differs from that, each with whether they are present now.
    attendance: BTreeMap<WorkspaceId, bool>,
    /// The earliest time at which the strategy allows the next batch.
    earliest: Time,
    read_backs: Vec<ReadBack>,
}

enum Changes {
    /// The store holds the whole world, and the batcher finds the changes in it.
    Tracked(ChangeTracker),
    /// Each server of a cluster finds the changes to its own entities.
    Buffered(WriteBuffer),
}

impl SaveBatcher {
    /// Creates the batcher of a store that is new, or was filled from `saved`.
    pub fn new(id: ComponentId, strategy: PlugIn<dyn Persistence>, store: &Store, saved: Option<&SavedStore>) -> Self {
        let empty = || Store::new(Arc::clone(store.view().schema()));
        let mut tracker = ChangeTracker::new(saved.map_or_else(empty, |saved| saved.entities.clone()));
        tracker.written.extend(store.view().ids().iter().filter(|_| saved.is_none()));
        Self::of_changes(id, strategy, Changes::Tracked(tracker), saved)
    }

    /// Creates a batcher that saves what is [added](Self::add), and keeps no entity past its transaction.
    pub fn buffered(
        id: ComponentId,
        strategy: PlugIn<dyn Persistence>,
        schema: &Arc<Schema>,
        saved: &SavedStore,
    ) -> Self {
        Self::of_changes(id, strategy, Changes::Buffered(WriteBuffer::new(schema)), Some(saved))
    }

    fn of_changes(
        store: ComponentId,
        strategy: PlugIn<dyn Persistence>,
        changes: Changes,
        saved: Option<&SavedStore>,
    ) -> Self {
        Self {
            store,
            strategy,
            changes,
            is_new: saved.is_none(),
            present: saved.map(|saved| saved.present.clone()).unwrap_or_default(),
            attendance: BTreeMap::new(),
            earliest: Time::MIN,
            read_backs: Vec::new(),
        }
    }

    /// Makes the batcher [buffered](Self::buffered). The changes so far go into its next batch.
    pub fn start_buffering(&mut self, store: &Store) {
        let (entities, gone) = self.take_changes(store, |_| true);
        let mut buffer = WriteBuffer::new(store.view().schema());
        buffer.add(&entities, &gone);
        self.changes = Changes::Buffered(buffer);
    }

    /// Adds the changes of one of a cluster's servers. If `skips_pause`, they have waited for the strategy's pause there.
    pub fn add(&mut self, entities: &View, gone: &[EntityId], skips_pause: bool) {
        if let Changes::Buffered(buffer) = &mut self.changes {
            buffer.add(entities, gone);
            buffer.skips_pause |= skips_pause && buffer.len() > 0;
        }
    }

    /// Asks for some stored entities, with every change that has been added so far.
    pub fn read_back(&mut self, selection: Selection) {
        self.read_backs.push(ReadBack { store: self.store, selection });
    }

    /// Takes the reads that the disk may make once it has written every batch so far.
    pub fn take_read_backs(&mut self) -> Vec<ReadBack> {
        if self.due().is_none() { mem::take(&mut self.read_backs) } else { Vec::new() }
    }

    /// Records writes that have taken effect.
    pub fn note_writes(&mut self, writes: &[Write]) {
        if let Changes::Tracked(tracker) = &mut self.changes {
            tracker.written.extend(writes.iter().map(Write::entity));
        }
    }

    /// Records that a message has changed some entities that `owner` is the master of.
    pub fn note_received(&mut self, owner: WorkspaceId) {
        if let Changes::Tracked(tracker) = &mut self.changes {
            tracker.senders.insert(owner);
        }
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
        if self.present.contains(&player) == is_present {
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
        let (has_changes, skips_pause) = match &self.changes {
            Changes::Tracked(tracker) => (!tracker.is_empty(), false),
            Changes::Buffered(buffer) => (buffer.len() > 0, buffer.skips_pause || !self.read_backs.is_empty()),
        };
        (self.is_new || has_changes || !self.attendance.is_empty()).then_some(if skips_pause {
            Time::MIN
        } else {
            self.earliest
        })
    }

    /// Takes a batch of the changes that the strategy wants saved now, if there are any.
    pub fn cut(&mut self, now: Time, store: &Store) -> Option<Batch> {
        self.due().filter(|due| *due <= now)?;
        let strategy = self.strategy.clone();
        self.build_batch(now, store, |difference| strategy.is_due(difference))
    }

    /// Takes a batch of all unsaved changes, whatever the strategy says.
    pub fn cut_all(&mut self, now: Time, store: &Store) -> Option<Batch> {
        if let Changes::Tracked(tracker) = &mut self.changes {
            tracker.written.extend(store.view().ids());
        }
        self.build_batch(now, store, |_| true)
    }

    fn take_changes(&mut self, store: &Store, is_due: impl Fn(Difference<'_>) -> bool) -> (View, Vec<EntityId>) {
        match &mut self.changes {
            Changes::Tracked(tracker) => tracker.take(store, is_due),
            Changes::Buffered(buffer) => buffer.take(store),
        }
    }

    fn build_batch(&mut self, now: Time, store: &Store, is_due: impl Fn(Difference<'_>) -> bool) -> Option<Batch> {
        let (entities, gone) = self.take_changes(store, is_due);
        if entities.is_empty() && gone.is_empty() && self.attendance.is_empty() && !self.is_new {
            return None;
        }
        let attendance = Vec::from_iter(mem::take(&mut self.attendance));
        let batch = Batch { store: self.store, time: now, entities, gone, attendance };
        batch.apply_attendance(&mut self.present);
        self.is_new = false;
        self.earliest = now + self.strategy.pause();
        Some(batch)
    }
}
