mod turns;

use plugsync_workspace_model::{
    CallError, Effect, EntityId, Master, NodeId, Store, Tick, Time, Turn, Verdict, WorkspaceId, Write,
};

use crate::wire::Message;
use crate::{CallId, Seat, Timer};
pub use turns::{Breakdown, Played};

/// How a message travels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// It may be lost, late or doubled. One that is longer than [`Message::DATAGRAM`] is sent reliably instead.
    Datagram,
    /// It arrives once, in order with the other reliable messages to that peer.
    Reliable,
}

/// How many of a player's operations are decided, and the last of their verdicts.
pub type VerdictHistory = (u64, Vec<Verdict>);

/// What a replica has done that only a probe needs to know.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum ReplicaEvent<'a> {
    /// Interest management has examined this many tiles, entities and cells of the map.
    Searched(u64),
    /// It has given this many entities and players to another node.
    HandedOver(usize),
    /// It has pieced together what nodes that died have left.
    Recovered {
        /// The world as the survivors know it.
        store: &'a Store,
        /// The entities that had lost their masters.
        orphans: &'a [EntityId],
        /// The nodes that are gone.
        dead: &'a [NodeId],
    },
}

/// What becomes of a turn that is due.
#[derive(Debug)]
pub enum TurnDecision {
    /// The rules are run on this copy.
    Play,
    /// The host has run them, and this is the part of their effect that this node may commit.
    Adopt(Effect),
    /// It needs entities whose masters are elsewhere. The host [plays](crate::Movable::play) it later.
    Wait,
}

/// What a node does on a replica's behalf. Modules see it only through [`Context`].
pub trait Host {
    /// Queues a message.
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message);
    /// Sets a timer.
    fn set_timer(&mut self, at: Time, timer: Timer);
    /// Answers a call that waited.
    fn answer(&mut self, call: CallId, outcome: Result<(), CallError>);
    /// Learns of writes that took effect at their entities' master.
    fn committed(&mut self, writes: &[Write]);
    /// Queues a datagram for a copy that is no peer.
    fn send_aside(&mut self, to: NodeId, message: &Message);
    /// Gives the number of a player's next operation, unless too many are undecided.
    fn enrol(&mut self, player: WorkspaceId) -> Option<u64>;
    /// Counts an operation, if the player has a tick to spare among the last `burst`.
    fn pace(&mut self, player: WorkspaceId, tick: Tick, burst: Tick) -> bool;
    /// The turn for a player who is gone, if it has had an operation enrolled.
    fn departure(&self, player: WorkspaceId) -> Option<Turn>;
    /// Learns that the rules are run.
    fn evaluated(&mut self, turn: &Turn, is_guess: bool);
    /// Learns of a turn that took effect at the authority. An effect that was worked out elsewhere `is_adopted`.
    fn decided(&mut self, turn: &Turn, effect: &Effect, is_adopted: bool, store: &Store);
    /// Passes on what reads show of one of this workspace's operations.
    fn tell(&mut self, number: u64, verdict: Verdict, is_final: bool);
    /// Passes something on to a probe.
    fn remark(&mut self, remark: ReplicaEvent<'_>);
    /// Decides whether a turn can be played here and now.
    fn rule(&mut self, _turn: &Turn, _store: &Store) -> TurnDecision {
        TurnDecision::Play
    }
    /// Closes the account of a player who goes to another server.
    fn close_account(&mut self, player: WorkspaceId) -> VerdictHistory;
    /// Opens the account of one who comes from another.
    fn open_account(&mut self, player: WorkspaceId, statement: VerdictHistory);
    /// Ends the game.
    fn break_down(&mut self, why: Breakdown);
}

/// A replica's hold on the world while it handles one event.
pub struct Context<'a> {
    now: Time,
    seat: &'a Seat,
    store: &'a mut Store,
    host: &'a mut dyn Host,
}

impl<'a> Context<'a> {
    /// A context for one event.
    #[doc(hidden)]
    #[inline]
    pub fn new(now: Time, seat: &'a Seat, store: &'a mut Store, host: &'a mut dyn Host) -> Self {
        Self { now, seat, store, host }
    }

    /// The time now.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// This copy's place on its connector.
    #[inline]
    pub fn seat(&self) -> &'a Seat {
        self.seat
    }

    /// This copy.
    #[inline]
    pub fn store(&self) -> &Store {
        self.store
    }

    /// This copy, to bring it in line with what masters elsewhere have decided.
    #[inline]
    pub fn store_mut(&mut self) -> &mut Store {
        self.store
    }

    /// Whether [`commit`](Self::commit) would accept the writes.
    #[inline]
    pub fn check(&self, writer: WorkspaceId, writes: &[Write]) -> Result<(), CallError> {
        self.seat.permit(writer, writes)?;
        self.store.check(writes, self.seat.node)
    }

    /// Applies writes, if `writer` owns all their entities and this node is their master. This is what makes them true.
    pub fn commit(&mut self, writer: WorkspaceId, writes: &[Write]) -> Result<(), CallError> {
        self.check(writer, writes)?;
        self.store.apply(writes, Master::first(self.seat.node), self.now);
        self.host.committed(writes);
        Ok(())
    }

    /// Makes `master` the master of all that a workspace owns.
    pub fn hand_over(&mut self, owner: WorkspaceId, master: NodeId) {
        for row in Vec::from_iter(self.store.owned_by(owner).filter_map(|id| self.store.row(id))) {
            let epoch = self.store.masters()[row].epoch.saturating_add(1);
            self.store.hand_over(row, Master { node: master, epoch });
        }
    }

    /// Makes this node the master of all that a departed workspace owns, and gives the writes that remove it.
    pub fn inherit_from(&mut self, owner: WorkspaceId) -> Vec<Write> {
        self.hand_over(owner, self.seat.node);
        self.store.owned_by(owner).map(Write::Despawn).collect()
    }

    /// Sends a message to a peer.
    #[inline]
    pub fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message) {
        let delivery = if message.bytes().len() > Message::DATAGRAM { Delivery::Reliable } else { delivery };
        self.host.send(to, delivery, message);
    }

    /// Sends a datagram straight to another copy that is no peer, where it is [overheard](crate::Replica::overhear).
    ///
    /// It is dropped if it is too long, or if the driver has no such way, so nothing may depend on it.
    pub fn send_aside(&mut self, to: NodeId, message: &Message) {
        if message.bytes().len() <= Message::DATAGRAM {
            self.host.send_aside(to, message);
        }
    }

    /// The copy and the host, for a layer that stands between a replica and its node.
    #[doc(hidden)]
    pub fn parts(&mut self) -> (&mut Store, &mut dyn Host) {
        (self.store, self.host)
    }

    pub(crate) fn searched(&mut self, work: u64) {
        self.host.remark(ReplicaEvent::Searched(work));
    }

    /// Has [`Replica::timer`](crate::Replica::timer) called once, at that time.
    pub fn set_timer(&mut self, at: Time, timer: Timer) {
        self.host.set_timer(at.max(self.now), timer);
    }

    /// Answers a call that was put off. A read returns what is shown when the present event has been handled.
    pub fn answer(&mut self, call: CallId, outcome: Result<(), CallError>) {
        self.host.answer(call, outcome);
    }
}
