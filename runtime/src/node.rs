mod actors;
mod copies;
mod io;
mod remote;
mod timers;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use plugsync_cccm::wire::{Malformed, Message};
use plugsync_cccm::{CallId, Event, Incoming, PeerEvent};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::{CallError, NodeId, Seed, Store, Time};

use crate::envelope::{Envelope, Lane};
use crate::{Fault, Outbox, Probe};
use actors::Running;
use copies::Guarded;
use io::Io;
use remote::Receivers;
use timers::{Alarm, Timers};

/// One node of a plan: its actors, its copies of stores, and the modules in front of them.
///
/// Each method takes the time, which must never go back, and may leave messages in the outbox. Afterwards the driver
/// sends those, and calls [`tick`](Self::tick) at [`next_tick`](Self::next_tick).
pub struct Node {
    id: NodeId,
    plan: Arc<Plan>,
    actors: Vec<Running>,
    copies: Vec<Guarded>,
    receivers: Receivers,
    peers: BTreeSet<NodeId>,
    shared: Shared,
    message: Message,
}

/// What replicas reach through their context.
struct Shared {
    timers: Timers,
    /// Calls that have been answered, and whose callers have not been told yet.
    answers: VecDeque<(usize, CallId, Result<(), CallError>)>,
    /// The first fault since the driver's call began.
    fault: Option<Fault>,
}

impl Node {
    /// A node that has no peers yet. Its actors start at the first tick.
    ///
    /// Every node of a run takes the same `seed`, and derives its own streams from it.
    pub fn new(plan: Arc<Plan>, id: NodeId, seed: Seed, now: Time) -> Result<Self, Fault> {
        if !plan.roles().contains_key(&RoleId::of(id)) {
            return Err(Fault::NotInPlan);
        }
        let workspace = &plan.architecture().workspaces[usize::from(id.workspace().index)].name;
        let seed = seed.named(workspace).numbered(id.workspace().instance.into());
        let mut copies = copies::start(&plan, id, seed);
        let actors = actors::start(&plan, id, &mut copies, seed, now);
        let receivers = Receivers::new(&plan, id, &copies);
        let mut shared = Shared { timers: Timers::default(), answers: VecDeque::new(), fault: None };
        (0..actors.len()).for_each(|actor| shared.set_alarm(now, Alarm::Actor(actor)));
        Ok(Self { id, plan, actors, copies, receivers, peers: BTreeSet::new(), shared, message: Message::default() })
    }

    /// The node's id.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// This node's copy of the store on a sync connector, if it has one.
    pub fn store(&self, connector: &str) -> Option<&Store> {
        let sync = self.plan.architecture().syncs.iter().position(|sync| sync.terms.name == connector)?;
        self.copies.iter().find(|copy| copy.sync == Some(sync)).map(|copy| &copy.store)
    }

    /// When [`tick`](Self::tick) next has something to do.
    #[inline]
    pub fn next_tick(&self) -> Option<Time> {
        self.shared.timers.next()
    }

    /// Fires the earliest timer, if it is due.
    pub fn tick(&mut self, now: Time, outbox: &mut Outbox, probe: Option<&mut (dyn Probe + '_)>) -> Result<(), Fault> {
        let io = &mut Io { now, node: self.id, outbox, probe };
        match self.shared.timers.pop_due(now) {
            Some(Alarm::Actor(actor)) => self.run(actor, Ok(()), io),
            Some(Alarm::Replica(copy, timer)) => {
                let copy = &mut self.copies[copy];
                copy.watch(Event::Timer(timer), &mut self.shared, io, |replica, cx| replica.timer(timer, cx));
            }
            None => {}
        }
        self.settle(io)
    }

    /// Handles a message from a peer.
    pub fn receive(
        &mut self,
        now: Time,
        from: NodeId,
        bytes: &[u8],
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Fault> {
        // A node that has left may still have messages on their way.
        if !self.peers.contains(&from) {
            return Ok(());
        }
        let io = &mut Io { now, node: self.id, outbox, probe };
        let (Envelope { lane, sent }, bytes) = Envelope::open(bytes)?;
        let handled = match lane {
            Lane::Sync { connector, epoch } => {
                self.deliver(connector.into(), epoch, Incoming { from, sent, bytes }, io)
            }
            Lane::Read { call } => self.serve(CallId { node: from, caller: call }, None, io),
            Lane::Write { call } => self.serve(CallId { node: from, caller: call }, Some(bytes), io),
            Lane::Reply { call, outcome } => self.take_reply(from, call, outcome, bytes, io),
        };
        self.settle(io).and(Ok(handled?))
    }

    /// Learns that a node can be reached, or is gone for good.
    pub fn peer(
        &mut self,
        now: Time,
        event: PeerEvent,
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Fault> {
        let io = &mut Io { now, node: self.id, outbox, probe };
        let peer = match event {
            PeerEvent::Joined(peer) if peer != self.id() && self.peers.insert(peer) => peer,
            PeerEvent::Left(peer) if self.peers.remove(&peer) => {
                self.abandon_calls(peer, io);
                peer
            }
            _ => return Ok(()),
        };
        for copy in self.copies.iter_mut().filter(|copy| copy.is_peer(peer)) {
            copy.handle(&mut self.shared, io, |replica, cx| replica.peer(event, cx));
        }
        self.settle(io)
    }

    fn deliver(
        &mut self,
        sync: usize,
        epoch: u32,
        message: Incoming<'_>,
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        let copy = self.copies.iter_mut().find(|copy| copy.sync == Some(sync) && copy.is_peer(message.from));
        let copy = copy.ok_or(Malformed("a message on a connector that it does not share with this node"))?;
        if epoch != copy.epoch {
            return Ok(());
        }
        copy.watch(Event::Message(message), &mut self.shared, io, |replica, cx| replica.receive(message, cx))
    }

    /// Tells callers their answers, until that leads to no more.
    #[inline]
    fn settle(&mut self, io: &mut Io<'_, '_>) -> Result<(), Fault> {
        if self.shared.answers.is_empty() && self.shared.fault.is_none() { Ok(()) } else { self.pass_answers_on(io) }
    }

    fn pass_answers_on(&mut self, io: &mut Io<'_, '_>) -> Result<(), Fault> {
        while let Some((copy, call, outcome)) = self.shared.answers.pop_front() {
            if call.node == self.id() {
                self.answer_actor(copy, call, outcome, io);
            } else {
                self.reply(call, outcome, io);
            }
        }
        self.shared.fault.take().map_or(Ok(()), Err)
    }
}

impl Shared {
    #[inline]
    fn set_alarm(&mut self, at: Time, alarm: Alarm) {
        if !self.timers.set(at, alarm) {
            self.fault.get_or_insert(Fault::TooManyTimers);
        }
    }
}
