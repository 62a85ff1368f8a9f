//! Saves a node's persistent stores, and holds back the output that depends on changes which are not yet durable.
//!
//! One transaction is in progress at a time. Everything that changes meanwhile goes into the next one.

mod commit_gate;

use std::collections::BTreeMap;

use plugsync_persistence::{Batch, Record, SaveBatcher};
use plugsync_workspace_model::{NodeId, Time};

use super::copies::StoreCopies;
use super::events::{EventQueues, Wakeup};
use super::io::NodeIo;
use super::verdict::AddressedVerdict;
use super::visit::Visit;
use crate::{Fault, Observation, Outbox, Packet};
use commit_gate::{CommitGate, GatedOutput};

pub(super) struct Durability {
    /// One gate for each copy that is saved, by the copy's index. Empty on a node that saves nothing.
    gates: BTreeMap<usize, CommitGate>,
    /// The records of players who have entered the world. They are written with the next batch.
    new_players: Vec<Record>,
    /// Whether the driver is writing a transaction.
    is_writing: bool,
    /// When the latest save timer was set to fire.
    timer: Option<Time>,
}

impl Durability {
    /// Creates a gate for each copy that is saved and, if there is any, schedules the first save for `now`.
    pub(super) fn start(copies: &StoreCopies, now: Time, events: &mut EventQueues) -> Self {
        let saved = copies.iter().filter(|copy| copy.batcher().is_some());
        let gates = BTreeMap::from_iter(saved.map(|copy| (copy.index(), CommitGate::default())));
        if !gates.is_empty() {
            events.set_timer(now, Wakeup::Save);
        }
        Self { gates, new_players: Vec::new(), is_writing: false, timer: None }
    }

    /// Whether the node saves any store.
    #[inline]
    pub(super) fn is_enabled(&self) -> bool {
        !self.gates.is_empty()
    }

    pub(super) fn add_player(&mut self, Visit { workspace, key, .. }: Visit) {
        if self.is_enabled() {
            self.new_players.push(Record::Player { id: workspace, key });
        }
    }

    /// Drops the held messages for a peer that has left, because the peer may come back under the same id.
    pub(super) fn forget(&mut self, peer: NodeId) {
        for gate in self.gates.values_mut() {
            gate.drop_messages_to(peer);
        }
    }

    /// Holds a final verdict if its store's strategy waits for the disk. Any other verdict is returned for delivery.
    pub(super) fn pass_or_hold(&mut self, verdict: AddressedVerdict, copies: &StoreCopies) -> Option<AddressedVerdict> {
        let must_wait = verdict.update.is_final && copies[verdict.copy].batcher().is_some_and(SaveBatcher::is_awaited);
        let Some(gate) = self.gates.get_mut(&verdict.copy).filter(|_| must_wait) else { return Some(verdict) };
        gate.hold(GatedOutput::Verdict(verdict));
        None
    }

    /// Runs at the end of each event. It moves the messages that must wait for the disk from the outbox to their gates,
    /// and starts a transaction if one is due, or else sets a timer for the next.
    pub(super) fn save_due(&mut self, copies: &mut StoreCopies, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        let mut batches = Vec::new();
        let mut next_due = Time::MAX;
        for (&copy, gate) in &mut self.gates {
            let sync = copies[copy].sync();
            let Some((batcher, store)) = copies[copy].batcher_and_store() else { continue };
            if let Some(sync) = sync.filter(|_| batcher.is_awaited()) {
                for Packet { to, delivery, bytes } in io.outbox.withhold(sync) {
                    gate.hold(GatedOutput::Message { to, delivery, bytes: bytes.into() });
                }
            }
            if gate.is_overfull() {
                events.report_fault(Fault::DiskHangs);
            }
            if !self.is_writing
                && let Some(batch) = batcher.cut(io.now, store)
            {
                io.observe(sync, Observation::Saving { writes: batch.writes() });
                batches.push(batch);
            }
            match batcher.due() {
                Some(due) => next_due = next_due.min(due),
                None => gate.mark_all_batched(),
            }
        }
        if !batches.is_empty() {
            self.begin_transaction(batches, io.outbox);
        }
        if !self.is_writing && next_due < self.timer.filter(|timer| *timer > io.now).unwrap_or(Time::MAX) {
            self.timer = Some(next_due);
            events.set_timer(next_due, Wakeup::Save);
        }
    }

    /// Starts a transaction with everything that is unsaved, whatever the strategies say.
    pub(super) fn save_all(&mut self, now: Time, copies: &mut StoreCopies, outbox: &mut Outbox) {
        if !self.is_enabled() {
            return;
        }
        let mut batches = Vec::new();
        for &copy in self.gates.keys() {
            if let Some((batcher, store)) = copies[copy].batcher_and_store() {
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
    pub(super) fn on_saved(&mut self) {
        self.is_writing = false;
    }

    /// Releases held output whose changes are durable, in order. Messages go to the outbox. At a verdict, this stops
    /// and returns it, so call this until it returns `None`.
    pub(super) fn release_until_verdict(&mut self, outbox: &mut Outbox) -> Option<AddressedVerdict> {
        if self.is_writing {
            return None;
        }
        for gate in self.gates.values_mut() {
            while let Some(output) = gate.pop_batched() {
                match output {
                    GatedOutput::Message { to, delivery, bytes } => {
                        outbox.release(Packet { to, delivery, bytes: &bytes })
                    }
                    GatedOutput::Verdict(verdict) => return Some(verdict),
                }
            }
        }
        None
    }
}
