//! What a node does on a replica's behalf.

use plugsync_cccm::wire::Message;
use plugsync_cccm::{
    Breakdown, CallId, CommitLog, CommitReader, Committer, Delivery, DiskRequest, EventScheduler, Host, Messenger,
    OperationTable, ProbeReporter, ReplicaEvent, Timer,
};
use plugsync_persistence::{SaveBatcher, Selection};
use plugsync_workspace_model::{CallError, Effect, NodeId, Store, Tick, Time, Turn, Verdict, WorkspaceId, Write};

use super::deduplication::DeduplicationTable;
use crate::envelope::Lane;
use crate::node::events::{CallAnswer, EventQueues, Wakeup};
use crate::node::io::NodeIo;
use crate::node::verdict::ReplicaVerdict;
use crate::{Fault, Observation, OperationRun, TurnRunner};

/// What the host of one copy's replica keeps from one event to the next.
#[derive(Default)]
pub(super) struct ReplicaIoState {
    /// The copy's index on its node.
    pub(super) copy: usize,
    pub(super) sync: Option<usize>,
    /// The epoch of the replica's module. `None` between two modules.
    pub(super) epoch: Option<u32>,
    /// How often the connector has been swapped. With several masters, the `epoch` of the messages does not say.
    pub(super) module_epoch: u32,
    pub(super) deduplication: DeduplicationTable,
    /// The furthest tick that the replica has stepped any world to, predicted or not.
    pub(super) furthest_tick: Tick,
    pub(super) commit_log: CommitLog,
    /// The disk's reader of the commit log, which tracks the unsaved changes. `None` if the copy is not saved.
    pub(super) batcher: Option<Box<SaveBatcher>>,
    /// The node that is told of the turns that run here: this one if it is the host, and otherwise the registry.
    pub(super) reports_operations_to: Option<NodeId>,
}

impl ReplicaIoState {
    /// Appends a commit to the log. If the copy is saved, `note` tells the batcher what the commit has changed.
    #[inline]
    pub(super) fn append_commit(&mut self, note: impl FnOnce(&mut SaveBatcher)) {
        self.commit_log.append();
        if let Some(batcher) = &mut self.batcher {
            note(batcher);
            if batcher.is_awaited() {
                self.commit_log.require(CommitReader::Disk);
            }
        }
    }
}

/// The host of one copy's replica, for the length of one event.
pub(super) struct ReplicaHost<'a, 'io, 'p> {
    pub(super) state: &'a mut ReplicaIoState,
    pub(super) events: &'a mut EventQueues,
    pub(super) io: &'a mut NodeIo<'io, 'p>,
}

impl Host for ReplicaHost<'_, '_, '_> {
    fn commit_log(&mut self) -> &mut CommitLog {
        &mut self.state.commit_log
    }

    fn events(&mut self) -> &mut dyn EventScheduler {
        self
    }

    fn operations(&mut self) -> &mut dyn OperationTable {
        &mut self.state.deduplication
    }

    fn reporter(&mut self) -> &mut dyn ProbeReporter {
        self
    }
}

impl Messenger for ReplicaHost<'_, '_, '_> {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        if let Some((sync, epoch)) = self.state.sync.zip(self.state.epoch) {
            self.io.send(to, delivery, Lane::Sync { connector: sync as u16, epoch }, Some(sync), message);
        }
    }

    fn send_aside(&mut self, to: NodeId, message: &Message) {
        if let Some((sync, epoch)) = self.state.sync.zip(self.state.epoch) {
            self.io.send(to, Delivery::Datagram, Lane::Aside { connector: sync as u16, epoch }, Some(sync), message);
        }
    }

    fn allowance(&mut self, to: NodeId) -> usize {
        self.state.sync.map_or(usize::MAX, |sync| self.io.outbox.budgets.allowance(to, sync, self.io.now))
    }
}

impl Committer for ReplicaHost<'_, '_, '_> {
    fn departure(&self, player: WorkspaceId) -> Option<Turn> {
        self.state.deduplication.departure(player)
    }

    fn may_return(&self, player: WorkspaceId) -> bool {
        self.state.deduplication.may_return(player)
    }

    fn record_writes(&mut self, writes: &[Write]) {
        self.state.append_commit(|batcher| batcher.note_writes(writes));
        self.io.observe(self.state.sync, Observation::Committed { writes, stamp: self.io.now });
    }

    fn ask_disk(&mut self, request: DiskRequest<'_>) {
        match (request, &mut self.state.batcher) {
            (DiskRequest::Save { entities, gone, skips_pause }, Some(_)) => {
                self.state.append_commit(|batcher| batcher.add(entities, gone, skips_pause));
            }
            (DiskRequest::SaveDeparture(player), Some(_)) => {
                self.state.append_commit(|batcher| batcher.note_presence(player, false));
            }
            (DiskRequest::ReadBack(except), Some(batcher)) => batcher.read_back(Selection::AllBut(except)),
            (DiskRequest::ReadPage { after, length }, Some(batcher)) => {
                batcher.read_back(Selection::Page { after, length });
            }
            (DiskRequest::Save { .. } | DiskRequest::SaveDeparture(_), None) => {}
            (DiskRequest::ReadBack(_) | DiskRequest::ReadPage { .. }, None) => self.break_down(Breakdown::WorldLost),
        }
    }

    fn record_turn(&mut self, turn: &Turn, effect: &Effect, is_adopted: bool, store: &Store) {
        let (verdict, adopted) = (effect.verdict, is_adopted.then_some(&effect.writes[..]));
        self.state.deduplication.record(turn, verdict);
        self.state.append_commit(|batcher| batcher.note_turn(turn, &effect.writes));
        self.io.observe(self.state.sync, Observation::Decided { turn, verdict, adopted, store, stamp: self.io.now });
    }

    fn record_verdict(&mut self, number: u64, verdict: Verdict, is_final: bool) {
        self.events.push_verdict(ReplicaVerdict { copy: self.state.copy, number, verdict, is_final });
    }
}

impl EventScheduler for ReplicaHost<'_, '_, '_> {
    fn set_timer(&mut self, at: Time, timer: Timer) {
        self.events.set_timer(at, Wakeup::Replica(self.state.copy, timer));
    }

    fn answer(&mut self, call: CallId, outcome: Result<(), CallError>) {
        self.events.push_answer(CallAnswer { copy: self.state.copy, call, outcome });
    }

    fn adopt_own_entities(&mut self) {
        self.events.push_adoption(self.state.copy);
    }

    fn break_down(&mut self, reason: Breakdown) {
        self.events.report_fault(Fault::Breakdown(reason));
    }
}

impl ProbeReporter for ReplicaHost<'_, '_, '_> {
    fn evaluated(&mut self, turn: &Turn, is_guess: bool) {
        if let Turn::Step(tick) = turn {
            self.state.furthest_tick = self.state.furthest_tick.max(*tick);
        }
        self.io.observe(self.state.sync, Observation::Evaluated { turn, is_guess });
    }

    fn report(&mut self, event: ReplicaEvent<'_>) {
        let ReplicaEvent::Committing { turn, effect, read, store } = event else {
            return self.io.observe(self.state.sync, Observation::ReplicaEvent(event));
        };
        let Some((sync, to)) = self.state.sync.zip(self.state.reports_operations_to) else { return };
        let runner = TurnRunner { master: self.io.node, epoch: self.state.module_epoch };
        let run = OperationRun::new(turn, runner, effect, read, store);
        if to == self.io.node {
            return self.io.observe(Some(sync), Observation::Ran(&run));
        }
        let mut message = Message::default();
        run.put(&mut message);
        // The report belongs to no connector's traffic, so no commit gate holds it back.
        self.io.send(to, Delivery::Reliable, Lane::Decided { connector: sync as u16 }, None, &message);
    }
}
