//! A node whose stores are saved. One transaction is under way at a time, and all that changes meanwhile shares the next.

use plugsync_persistence::{Batch, Key, Record};
use plugsync_workspace_model::{Time, WorkspaceId};

use super::vault::Held;
use super::{Alarm, Io, Node};
use crate::{Fault, Observation, Outbox, Packet, Probe};

#[derive(Default)]
pub(super) struct Saving {
    /// Players of whom nothing is stored yet. They go with the next batch.
    newcomers: Vec<Record>,
    is_writing: bool,
    alarm: Option<Time>,
}

/// A workspace instance that is about to start.
#[derive(Debug, Clone, Copy)]
pub struct Visit {
    /// Which.
    pub workspace: WorkspaceId,
    /// What it can come back to a stored world with, if anything.
    pub key: Option<Key>,
    /// Where the numbers of its operations and its spawns start.
    pub first: u64,
}

impl Visit {
    /// A `first` for one that has been in the world before. Ids follow from it, and nobody makes a million a second.
    pub fn first_at(now: Time) -> u64 {
        (now.nanos() / 1000).unsigned_abs()
    }
}

impl Node {
    /// Tells the node of a visit to a stored world: its own, or one that it is an authority for. This precedes the peers.
    pub fn receive_visit(&mut self, Visit { workspace, key, first }: Visit) {
        self.saving.iter_mut().for_each(|saving| saving.newcomers.push(Record::Player { id: workspace, key }));
        for post in self.copies.iter_mut().map(|copy| &mut copy.post) {
            if first > 0 {
                post.books.count_from(workspace, first);
            }
            post.books.regulars.extend((key.is_some() && post.vault.is_some()).then_some(workspace));
        }
        if workspace == self.id.workspace() && first > 0 {
            self.carry_on_from(first);
        }
    }

    fn carry_on_from(&mut self, first: u64) {
        let mut spawned = first;
        for copy in &mut self.copies {
            copy.docket.count = first;
            let own = || copy.store.owned_by(self.id.workspace()).filter(|id| id.spawner == self.id && !copy.has_rules);
            spawned = own().map(|id| id.counter.saturating_add(1)).fold(spawned, u64::max);
            // No store says which actor spawned what, so it all goes to the one that keeps most there.
            let kept_by = |component| {
                let actor = self.plan.architecture().actor(component)?;
                Some(actor.prepared.kept_in(actor.calls.iter().position(|store| *store == copy.component)?))
            };
            let heirs = self.actors.iter().rev().filter_map(|actor| Some((kept_by(actor.component)?, actor)));
            heirs.max_by_key(|(kept, _)| *kept).into_iter().for_each(|(_, heir)| heir.task.adopt(own()));
        }
        self.actors.iter().for_each(|actor| actor.spawned.set(spawned));
    }

    /// Whether some rules here have yet to hear that a player left. Until then, the player cannot come back.
    pub(crate) fn has_account_of(&self, player: WorkspaceId) -> bool {
        self.copies.iter().any(|copy| copy.post.books.has(player))
    }

    /// Learns that the [records](Outbox::take_records) which it last gave out are durable.
    pub fn saved(&mut self, now: Time, outbox: &mut Outbox, probe: Option<&mut (dyn Probe + '_)>) -> Result<(), Fault> {
        let io = &mut Io { now, node: self.id, outbox, probe };
        self.saving.iter_mut().for_each(|saving| saving.is_writing = false);
        self.release(io);
        self.settle(io)
    }

    /// Gives out all that is not saved yet, whatever the strategies. It is the last transaction, so no answer is due.
    pub(crate) fn save_all(&mut self, now: Time, outbox: &mut Outbox) {
        let Some(saving) = &mut self.saving else { return };
        let batches = self.copies.iter_mut().filter_map(|it| it.post.vault.as_mut()?.archive.cut_all(now, &it.store));
        outbox.records.extend(saving.newcomers.drain(..).chain(batches.map(Record::Batch)));
        saving.is_writing = true;
    }

    /// Ends each event: it holds back the news that the event led to, and starts a transaction if one is due.
    pub(super) fn attend_to_disk(&mut self, io: &mut Io<'_, '_>) {
        let Some(saving) = &mut self.saving else { return };
        let (mut batches, mut next) = (Vec::<Batch>::new(), Time::MAX);
        for copy in &mut self.copies {
            let Some(vault) = &mut copy.post.vault else { continue };
            if let Some(sync) = copy.post.sync.filter(|_| vault.archive.is_awaited()) {
                io.outbox.withhold(sync).for_each(|it| vault.hold(Held::Message(it.to, it.delivery, it.bytes.into())));
            }
            if vault.is_overfull() {
                self.shared.fault.get_or_insert(Fault::DiskHangs);
            }
            if let Some(batch) = (!saving.is_writing).then(|| vault.archive.cut(io.now, &copy.store)).flatten() {
                io.observe(copy.post.sync, Observation::Saving { writes: batch.writes() });
                batches.push(batch);
            }
            vault.cover();
            next = next.min(vault.archive.due().unwrap_or(Time::MAX));
        }
        if !batches.is_empty() {
            io.outbox.records.extend(saving.newcomers.drain(..).chain(batches.into_iter().map(Record::Batch)));
            saving.is_writing = true;
        }
        if saving.is_writing {
            return;
        }
        if next < saving.alarm.filter(|alarm| *alarm > io.now).unwrap_or(Time::MAX) {
            saving.alarm = Some(next);
            self.shared.set_alarm(next, Alarm::Save);
        }
        self.release(io);
    }

    fn release(&mut self, io: &mut Io<'_, '_>) {
        for copy in 0..self.copies.len() {
            while let Some(held) = self.copies[copy].post.vault.as_mut().and_then(|vault| vault.release()) {
                match held {
                    Held::Message(to, delivery, bytes) => io.outbox.release(Packet { to, delivery, bytes: &bytes }),
                    Held::Verdict(origin, telling) => self.announce(copy, origin, telling, io),
                }
            }
        }
    }
}
