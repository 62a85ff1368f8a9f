mod actors;
mod books;
mod calls;
mod copies;
mod docket;
mod estate;
mod evolution;
mod glance;
mod host;
mod io;
mod operations;
mod remote;
mod saving;
mod swap;
mod timers;
mod vault;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use plugsync_cccm::wire::{Malformed, Message};
use plugsync_cccm::{CallId, Event, Incoming, PeerEvent};
use plugsync_persistence::Saved;
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Ownership, ValidKind};
use plugsync_workspace_model::{CallError, NodeId, Seed, Store, Time, Verdict, View};

use crate::envelope::{Envelope, Lane};
use crate::roster::{authority, empty_copy, is_spread};
use crate::{Fault, Observation, Outbox, Probe};
use actors::{Cradle, Route, Running};
use copies::Guarded;
pub(crate) use glance::Glances;
use io::Io;
use remote::Receivers;
use saving::Saving;
pub use saving::Visit;
use swap::{EXECUTOR, Swaps};
use timers::{Alarm, Timers};

/// One node of a plan: its actors, its copies of stores, and the modules in front of them.
///
/// Each method takes the time, which must never go back, and may leave messages in the outbox. Afterwards the driver
/// sends those, and calls [`tick`](Self::tick) at [`next_tick`](Self::next_tick). A `probe` is how plugsync's own drivers
/// measure and log; others pass `None`.
pub struct Node {
    id: NodeId,
    plan: Arc<Plan>,
    actors: Vec<Running>,
    copies: Vec<Guarded>,
    receivers: Receivers,
    /// One for each sync connector.
    swaps: Vec<Swaps>,
    peers: BTreeSet<NodeId>,
    shared: Shared,
    message: Message,
    /// Whether any store of the game takes operations.
    has_rules: bool,
    /// `None` unless it has a store that is saved.
    saving: Option<Box<Saving>>,
}

/// What replicas reach through their context.
#[derive(Default)]
struct Shared {
    timers: Timers,
    /// Calls that have been answered, and whose callers have not been told yet.
    answers: VecDeque<(usize, CallId, Result<(), CallError>)>,
    /// The same for operations: the copy, the number, the verdict, and whether that is final.
    verdicts: VecDeque<(usize, u64, Verdict, bool)>,
    /// The first fault since the driver's call began.
    fault: Option<Fault>,
}

impl Node {
    /// A node that has no peers yet. Its actors start at the first tick.
    ///
    /// Every node of a run takes the same `seed`, and derives its own streams from it.
    pub fn new(plan: Arc<Plan>, id: NodeId, seed: Seed, now: Time) -> Result<Self, Fault> {
        Self::start(plan, id, seed, now, None, None)
    }

    /// The same, but if there is a `saved` world, the node goes on from that, and saves its persistent stores.
    ///
    /// The driver must then write the outbox's [records](Outbox::take_records), and say when they are [`saved`](Self::saved).
    pub fn start(
        plan: Arc<Plan>,
        id: NodeId,
        seed: Seed,
        now: Time,
        saved: Option<&Saved>,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<Self, Fault> {
        plan.role(RoleId::of(id)).ok_or(Fault::NotInPlan)?;
        let workspace = &plan.architecture().workspaces[usize::from(id.workspace().index)].name;
        let seed = seed.named(workspace).numbered(id.workspace().instance.into());
        let (mut shared, outbox) = (Shared::default(), &mut Outbox::default());
        let mut copies = copies::start(&plan, seed, saved, &mut shared, &mut Io { now, node: id, outbox, probe });
        let (cradle, mut actors) = (Cradle { node: id, seed, spawned: Rc::default(), now }, Vec::new());
        for (component, _) in plan.architecture().components().filter(|(it, _)| plan.home(*it) == RoleId::of(id)) {
            let Some(actor) = plan.architecture().actor(component) else { continue };
            let mut actor = Running::new(&plan, component, actor, &cradle);
            for sync in BTreeSet::from_iter(actor.lines.iter().map(|line| line.sync)) {
                actor.route(&plan, sync, id, &mut copies);
            }
            actors.push(actor);
        }
        let mut receivers = Receivers::default();
        copies.iter().for_each(|copy| receivers.open_lines(&plan, id, copy));
        let swaps = plan.epochs().iter().map(|_| Swaps::default()).collect();
        let is_ruled = |kind: &ValidKind| matches!(kind, ValidKind::Store(schema) if schema.rules().is_some());
        let has_rules = plan.architecture().components().any(|(_, component)| is_ruled(&component.kind));
        (0..actors.len()).for_each(|actor| shared.set_alarm(now, Alarm::Actor(actor)));
        let saving = copies.iter().any(|copy| copy.post.vault.is_some()).then(Box::default);
        saving.iter().for_each(|_| shared.set_alarm(now, Alarm::Save));
        Ok(Self {
            id,
            plan,
            actors,
            copies,
            receivers,
            swaps,
            peers: BTreeSet::new(),
            shared,
            message: Message::default(),
            has_rules,
            saving,
        })
    }

    /// The node's id.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// The newest plan that the node has been given.
    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// The copies of stores that this node keeps.
    pub fn stores(&self) -> impl Iterator<Item = (ComponentId, &Store)> {
        let kept = self.copies.iter().filter(|copy| self.plan.parts().contains_key(&copy.part));
        kept.map(|copy| (copy.component, &copy.store))
    }

    /// A store, as its module shows it now. Unlike a read, this never waits.
    pub fn show(&self, now: Time, store: ComponentId) -> Option<View> {
        let copy = self.copies.iter().find(|copy| copy.component == store)?;
        let mut view = View::new(Arc::clone(copy.store.view().schema()));
        copy.show(now, &mut view);
        Some(view)
    }

    /// This node's copy of the store on a sync connector, if it has one.
    pub fn store(&self, connector: &str) -> Option<&Store> {
        let sync = self.plan.architecture().syncs.iter().position(|sync| sync.terms.name == connector)?;
        self.stores().find(|(id, _)| self.plan.architecture().sync_of(*id) == Some(sync)).map(|(_, store)| store)
    }

    /// Whether a node has joined this one and not left, or is the registry. A message for any other may be dropped.
    pub fn has_peer(&self, node: NodeId) -> bool {
        self.peers.contains(&node) || node == NodeId::REGISTRY
    }

    /// The peers that some module here is waiting for on behalf of all others, each with since when.
    pub(crate) fn awaited(&self, now: Time) -> impl Iterator<Item = (NodeId, Time)> {
        self.copies.iter().flat_map(move |copy| copy.awaited(now))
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
            Some(Alarm::Retry) => self.put_held_calls(io),
            Some(Alarm::Replica(copy, timer)) => {
                let copy = &mut self.copies[copy];
                copy.watch(Event::Timer(timer), &mut self.shared, io, |replica, cx| replica.timer(timer, cx));
            }
            Some(Alarm::Save) | None => {}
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
        let opened = Envelope::open(bytes);
        // A node that has left may still have messages on their way.
        if !self.has_peer(from) && !matches!(opened, Ok((Envelope { lane: Lane::Aside { .. }, .. }, _))) {
            return Ok(());
        }
        let io = &mut Io { now, node: self.id, outbox, probe };
        let (Envelope { lane, sent }, bytes) = opened?;
        let handled = match lane {
            Lane::Sync { connector, epoch } => {
                self.deliver(connector.into(), epoch, Incoming { from, sent, bytes }, io)
            }
            Lane::Read { actor, store } => self.serve(from, (actor, store), None, io),
            Lane::Write { actor, store } => self.serve(from, (actor, store), Some(bytes), io),
            Lane::Reply { actor, outcome } => self.take_reply(actor, outcome, Incoming { from, sent, bytes }, io),
            Lane::Swap { connector, epoch, step } => self.follow_swap(from, (connector.into(), epoch, step), bytes, io),
            Lane::Aside { connector, epoch } => {
                self.overhear(connector.into(), epoch, Incoming { from, sent, bytes }, io);
                Ok(())
            }
            Lane::Submit { actor, store } => self.take_submission(from, (actor, store), bytes, io),
            Lane::Verdict { actor } => self.take_verdict(from, actor, bytes, io),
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
        match event {
            PeerEvent::Joined(peer) if peer != self.id() && self.peers.insert(peer) => {}
            PeerEvent::Left(peer) if self.peers.remove(&peer) => self.lose(peer, io),
            _ => return Ok(()),
        }
        self.copies.iter_mut().for_each(|copy| copy.tell(event, &mut self.shared, io));
        self.settle(io)
    }

    /// Fails every call that needs a node which has left. Without its authority, that is every call on a connector.
    fn lose(&mut self, peer: NodeId, io: &mut Io<'_, '_>) {
        for sync in 0..self.swaps.len() {
            self.swaps[sync].forget(peer.workspace());
            self.report_departure(sync, peer, io);
            if self.is_cut_off(sync, peer) {
                self.suspend(sync, io);
                self.actors.iter_mut().for_each(|actor| actor.divert(sync, Route::Remote(peer)));
                self.copy_on(sync).into_iter().for_each(|copy| self.close_docket(copy, io));
            }
        }
        self.copies.iter_mut().flat_map(|copy| &mut copy.post.vault).for_each(|vault| vault.forget(peer));
        self.abandon_operations(peer);
        self.abandon_calls(peer, io);
        self.put_held_calls(io);
    }

    fn report_departure(&self, sync: usize, peer: NodeId, io: &mut Io<'_, '_>) {
        let (Some(copy), owner, server) = (self.copy_on(sync), peer.workspace(), authority(&self.plan, sync)) else {
            return;
        };
        let players_write = self.plan.architecture().syncs[sync].terms.ownership == Ownership::Spawner;
        match is_spread(&self.plan, sync) {
            false if server == self.id => {
                io.observe(Some(sync), Observation::Departed { owner, heard: &self.copies[copy].store })
            }
            // There, every master drops the player's entities by itself.
            true if players_write && owner.index != server.workspace().index && io.probe.is_some() => {
                io.observe(Some(sync), Observation::Departed { owner, heard: &empty_copy(&self.plan, sync) });
            }
            _ => {}
        }
    }

    /// Whether a node that has left was the last that could serve this one on a connector.
    fn is_cut_off(&self, sync: usize, peer: NodeId) -> bool {
        let (server, terms) = (authority(&self.plan, sync), &self.plan.architecture().syncs[sync].terms);
        if !is_spread(&self.plan, sync) {
            return peer == server;
        }
        let is_server = |node: &NodeId| RoleId::of(*node) == RoleId::of(server);
        is_server(&peer) && !plugsync_cluster::is_keeper(terms, server, self.id) && !self.peers.iter().any(is_server)
    }

    fn deliver(
        &mut self,
        sync: usize,
        epoch: u32,
        message: Incoming<'_>,
        io: &mut Io<'_, '_>,
    ) -> Result<(), Malformed> {
        const STRAY: Malformed = Malformed("a message on a connector that it does not share with this node");
        let copy = self.copies.iter_mut().find(|copy| copy.post.sync == Some(sync)).ok_or(STRAY)?;
        if copy.post.epoch != Some(epoch) {
            return Ok(());
        }
        let is_known = copy.is_peer(message.from) || (message.from == NodeId::REGISTRY && is_spread(&self.plan, sync));
        if !is_known || self.swaps[sync].awaits(message.from.workspace()) {
            return Err(STRAY);
        }
        copy.heard = copy.heard.max(message.sent);
        copy.watch(Event::Message(message), &mut self.shared, io, |replica, cx| replica.receive(message, cx))
    }

    fn overhear(&mut self, sync: usize, epoch: u32, message: Incoming<'_>, io: &mut Io<'_, '_>) {
        if let Some(copy) = self.copies.iter_mut().find(|it| (it.post.sync, it.post.epoch) == (Some(sync), Some(epoch)))
        {
            copy.watch(Event::Message(message), &mut self.shared, io, |replica, cx| replica.overhear(message, cx));
        }
    }

    /// Tells callers their answers, until that leads to no more.
    #[inline]
    fn settle(&mut self, io: &mut Io<'_, '_>) -> Result<(), Fault> {
        let Shared { answers, verdicts, fault, .. } = &self.shared;
        let is_idle = answers.is_empty() && verdicts.is_empty() && fault.is_none() && self.saving.is_none();
        if is_idle { Ok(()) } else { self.pass_answers_on(io) }
    }

    fn pass_answers_on(&mut self, io: &mut Io<'_, '_>) -> Result<(), Fault> {
        self.pass_verdicts_on(io);
        while let Some((copy, call, outcome)) = self.shared.answers.pop_front() {
            if call.caller == EXECUTOR {
                self.settle_estate(copy, call.node.workspace(), io);
            } else if call.node != self.id() {
                self.reply(call, outcome, io);
            } else if let Some(index) = self.waiter(call.caller, Route::Copy(copy)) {
                self.wake(index, outcome, io);
            }
        }
        self.attend_to_disk(io);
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
