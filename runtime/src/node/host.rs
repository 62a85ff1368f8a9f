//! What a node does on a replica's behalf.

use plugsync_cccm::wire::Message;
use plugsync_cccm::{Breakdown, CallId, Delivery, Host, ReplicaEvent, Timer, VerdictHistory};
use plugsync_workspace_model::{CallError, Effect, NodeId, Store, Tick, Time, Turn, Verdict, WorkspaceId, Write};

use super::books::Books;
use super::vault::Vault;
use super::{Alarm, Io, Shared};
use crate::envelope::Lane;
use crate::{Fault, Observation};

/// What a copy's host keeps from one event to the next.
#[derive(Default)]
pub(super) struct Post {
    pub(super) place: usize,
    pub(super) sync: Option<usize>,
    /// The epoch of the replica's module. `None` between two modules.
    pub(super) epoch: Option<u32>,
    pub(super) books: Books,
    /// The furthest tick that the replica has stepped any world to.
    pub(super) frontier: Tick,
    /// If this copy is saved.
    pub(super) vault: Option<Box<Vault>>,
}

pub(super) struct CopyHost<'a, 'io, 'p> {
    pub(super) post: &'a mut Post,
    pub(super) shared: &'a mut Shared,
    pub(super) io: &'a mut Io<'io, 'p>,
}

impl Host for CopyHost<'_, '_, '_> {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        if let Some((sync, epoch)) = self.post.sync.zip(self.post.epoch) {
            self.io.send(to, delivery, Lane::Sync { connector: sync as u16, epoch }, Some(sync), message);
        }
    }

    fn send_aside(&mut self, to: NodeId, message: &Message) {
        if let Some((sync, epoch)) = self.post.sync.zip(self.post.epoch) {
            self.io.send(to, Delivery::Datagram, Lane::Aside { connector: sync as u16, epoch }, Some(sync), message);
        }
    }

    fn set_timer(&mut self, at: Time, timer: Timer) {
        self.shared.set_alarm(at, Alarm::Replica(self.post.place, timer));
    }

    fn answer(&mut self, call: CallId, outcome: Result<(), CallError>) {
        self.shared.answers.push_back((self.post.place, call, outcome));
    }

    fn committed(&mut self, writes: &[Write]) {
        if let Some(vault) = &mut self.post.vault {
            vault.archive.note_writes(writes);
        }
        self.io.observe(self.post.sync, Observation::Committed { writes, stamp: self.io.now });
    }

    fn enrol(&mut self, player: WorkspaceId) -> Option<u64> {
        self.post.books.enrol(player)
    }

    fn pace(&mut self, player: WorkspaceId, tick: Tick, burst: Tick) -> bool {
        self.post.books.pace(player, tick, burst)
    }

    fn departure(&self, player: WorkspaceId) -> Option<Turn> {
        self.post.books.departure(player)
    }

    fn evaluated(&mut self, turn: &Turn, is_guess: bool) {
        if let Turn::Step(tick) = turn {
            self.post.frontier = self.post.frontier.max(*tick);
        }
        self.io.observe(self.post.sync, Observation::Evaluated { turn, is_guess });
    }

    fn decided(&mut self, turn: &Turn, effect: &Effect, is_adopted: bool, store: &Store) {
        let (verdict, adopted) = (effect.verdict, is_adopted.then_some(&effect.writes[..]));
        self.post.books.enter(turn, verdict);
        self.post.vault.iter_mut().for_each(|vault| vault.archive.note_turn(turn, &effect.writes));
        self.io.observe(self.post.sync, Observation::Decided { turn, verdict, adopted, store, stamp: self.io.now });
    }

    fn tell(&mut self, number: u64, verdict: Verdict, is_final: bool) {
        self.shared.verdicts.push_back((self.post.place, number, verdict, is_final));
    }

    fn remark(&mut self, remark: ReplicaEvent<'_>) {
        self.io.observe(self.post.sync, Observation::ReplicaEvent(remark));
    }

    fn close_account(&mut self, player: WorkspaceId) -> VerdictHistory {
        self.post.books.close(player)
    }

    fn open_account(&mut self, player: WorkspaceId, statement: VerdictHistory) {
        self.post.books.open(player, statement);
    }

    fn break_down(&mut self, why: Breakdown) {
        self.shared.fault.get_or_insert(Fault::Breakdown(why));
    }
}
