//! The disk's side of the commit logs: it turns the saved copies' commits into transactions, and tells each log which
//! commits are durable.
//!
//! One transaction is in progress at a time. Everything that changes meanwhile goes into the next one.

use plugsync_cccm::{CommitIndex, CommitReader};
use plugsync_persistence::{Batch, Record};
use plugsync_workspace_model::Time;

use crate::node::copies::StoreCopies;
use crate::node::events::{EventQueues, Wakeup};
use crate::node::io::NodeIo;
use crate::node::visit::Visit;
use crate::{Observation, Outbox};

pub(super) struct DiskReader {
    /// The index of each copy that is saved, with the commit up to which everything that is due is in a transaction.
    batched: Vec<(usize, CommitIndex)>,
    /// The records of players who have entered the world. They are written with the next batch.
    new_players: Vec<Record>,
    /// Whether the driver is writing a transaction.
    is_writing: bool,
    /// When the latest save timer was set to fire.
    timer: Option<Time>,
}

impl DiskReader {
    /// Schedules the first save for `now`. `None` if no copy is saved.
    pub(super) fn start(copies: &StoreCopies, now: Time, events: &mut EventQueues) -> Option<Self> {
        let saved = copies.iter().filter(|copy| copy.batcher().is_some());
        let batched = Vec::from_iter(saved.map(|copy| (copy.index(), CommitIndex::default())));
        if batched.is_empty() {
            return None;
        }
        events.set_timer(now, Wakeup::Save);
        Some(Self { batched, new_players: Vec::new(), is_writing: false, timer: None })
    }

    pub(super) fn add_player(&mut self, Visit { workspace, key, .. }: Visit) {
        self.new_players.push(Record::Player { id: workspace, key });
    }

    /// Starts a transaction if one is due, or else sets a timer for the next.
    pub(super) fn save_due(&mut self, copies: &mut StoreCopies, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        let mut batches = Vec::new();
        let mut next_due = Time::MAX;
        for (copy, batched) in &mut self.batched {
            let copy = &mut copies[*copy];
            let (sync, head) = (copy.sync(), copy.commit_log().head());
            let Some((batcher, store)) = copy.batcher_and_store() else { continue };
            if !self.is_writing
                && let Some(batch) = batcher.cut(io.now, store)
            {
                io.observe(sync, Observation::Saving { writes: batch.writes() });
                batches.push(batch);
            }
            io.outbox.read_backs.extend(batcher.take_read_backs());
            match batcher.due() {
                Some(due) => next_due = next_due.min(due),
                None => *batched = head,
            }
        }
        if !batches.is_empty() {
            self.begin_transaction(batches, io.outbox);
        }
        if self.is_writing {
            return;
        }
        // Commits that needed no write are safe without a transaction.
        self.mark_batched_safe(copies);
        if next_due < self.timer.filter(|timer| *timer > io.now).unwrap_or(Time::MAX) {
            self.timer = Some(next_due);
            events.set_timer(next_due, Wakeup::Save);
        }
    }

    /// Starts a transaction with everything that is unsaved, whatever the strategies say.
    pub(super) fn save_all(&mut self, now: Time, copies: &mut StoreCopies, outbox: &mut Outbox) {
        let mut batches = Vec::new();
        for (copy, _) in &self.batched {
            if let Some((batcher, store)) = copies[*copy].batcher_and_store() {
                batches.extend(batcher.cut_all(now, store));
            }
        }
        self.begin_transaction(batches, outbox);
    }

    fn begin_transaction(&mut self, batches: Vec<Batch>, outbox: &mut Outbox) {
        outbox.records.extend(self.new_players.drain(..).chain(batches.into_iter().map(Record::Batch)));
        self.is_writing = true;
    }

    /// Ends the transaction in progress, which the driver has made durable.
    pub(super) fn on_saved(&mut self, copies: &mut StoreCopies) {
        self.is_writing = false;
        self.mark_batched_safe(copies);
    }

    fn mark_batched_safe(&self, copies: &mut StoreCopies) {
        for (copy, batched) in &self.batched {
            copies[*copy].commit_log_mut().mark_safe(CommitReader::Disk, *batched);
        }
    }
}
