//! A node, and the order in which its parts work.
//!
//! Each part owns the state of one job. It borrows only what it needs of the others, and returns what must happen next.
//!
//! | Part | Its state |
//! |---|---|
//! | [`NodeTopology`] | The node's id, its plan and its peers |
//! | [`EventQueues`] | Timers, and the answers, verdicts and fault that wait to be handled |
//! | [`StoreCopies`] | The local copies of stores, each with its replica |
//! | [`Actors`] | The actors' loops, the routes of their calls, and the calls that they wait for |
//! | [`RemoteCalls`] | The calls that actors on other nodes make to the local copies |
//! | [`OperationLog`] | The operations that have no final verdict yet |
//! | [`HotSwaps`] | The progress of replacing each connector's module |
//! | [`Durability`] | The transaction in progress, and the commit gates that hold output until it is safe |

mod actors;
mod copies;
mod durability;
mod events;
mod io;
mod operations;
mod read_resolver;
mod remote_calls;
mod swap;
mod topology;
mod verdict;
mod visit;

use std::sync::Arc;

use plugsync_cccm::wire::Malformed;
use plugsync_cccm::{Answer, CallId, Incoming, PeerEvent, VerdictHistory};
use plugsync_persistence::Saved;
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Actor, CallError, Keys, NodeId, Seed, Store, Time, View, WorkspaceId};

use crate::envelope::{Envelope, Lane, SwapStep};
use crate::placement::has_several_masters;
use crate::{Fault, Outbox, Probe};
use actors::{Actors, CallRoute, PendingCall};
use copies::StoreCopies;
use durability::Durability;
use events::{CallAnswer, CallOutcome, EventQueues, Wakeup};
use io::NodeIo;
use operations::{NumberedOperation, OperationLog};
use read_resolver::ReadResolver;
use remote_calls::{RemoteCalls, RemoteRequest};
use swap::{HotSwaps, SNAPSHOT_CALLER, SwapAction, SwapHeader};
use topology::{NodeTopology, amends_rules};
pub use visit::Visit;

/// One node of a plan: its actors, its copies of stores, and the modules in front of those copies.
///
/// Each method takes the time, which must never go back, and may leave messages in the outbox. After each call, the
/// driver sends those messages, and schedules a [`tick`](Self::tick) for [`next_tick`](Self::next_tick). plugsync's own
/// drivers pass a `probe` to measure and log; other drivers pass `None`.
pub struct Node {
    topology: NodeTopology,
    events: EventQueues,
    copies: StoreCopies,
    actors: Actors,
    remote_calls: RemoteCalls,
    operations: OperationLog,
    swaps: HotSwaps,
    durability: Durability,
}

impl Node {
    /// Creates a node that has no peers yet. Its actors start at the first tick.
    ///
    /// Every node of a run takes the same `seed`, and derives its own random streams from it.
    pub fn new(plan: Arc<Plan>, id: NodeId, seed: Seed, now: Time) -> Result<Self, Fault> {
        Self::start(plan, id, seed, now, None, None)
    }

    /// Creates a node as [`new`](Self::new) does. Given a `saved` world, the node resumes that world, and saves its
    /// persistent stores.
    ///
    /// The driver must then write the outbox's [records](Outbox::take_records), and call [`saved`](Self::saved) when
    /// they are durable.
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
        let io = &mut NodeIo { now, node: id, outbox: &mut Outbox::default(), probe };
        let mut events = EventQueues::default();
        let mut copies = StoreCopies::start(&plan, seed, saved, &mut events, io);
        Ok(Self {
            actors: Actors::start(&plan, id, seed, now, &mut copies, &mut events),
            remote_calls: RemoteCalls::new(&plan, id, &copies),
            operations: OperationLog::new(&plan, &copies),
            swaps: HotSwaps::new(&plan),
            durability: Durability::start(&plan, id, &copies, now, &mut events),
            topology: NodeTopology::new(id, plan),
            events,
            copies,
        })
    }

    /// The node's id.
    pub fn id(&self) -> NodeId {
        self.topology.id()
    }

    /// The newest plan that the node has been given.
    pub fn plan(&self) -> &Arc<Plan> {
        self.topology.plan()
    }

    /// The copies of stores that this node keeps.
    pub fn stores(&self) -> impl Iterator<Item = (ComponentId, &Store)> {
        let in_plan = self.copies.iter().filter(|copy| self.plan().parts().contains_key(&copy.part()));
        in_plan.map(|copy| (copy.component(), copy.store()))
    }

    /// How many entities all its stores hold.
    pub(crate) fn entity_count(&self) -> usize {
        self.stores().map(|(_, store)| store.view().len()).sum()
    }

    /// A store, as its module shows it now. Unlike a read, this never waits.
    pub fn show(&self, now: Time, store: ComponentId) -> Option<View> {
        let copy = self.copies.of_component(store)?;
        let mut view = copy.empty_view();
        copy.show(now, &mut view);
        if let Some(mut resolver) = ReadResolver::new(self.plan(), self.id(), &[store]) {
            resolver.resolve(0, false, now, &mut view, &self.copies);
        }
        Some(view)
    }

    /// A store as its module has predicted it, at a whole tick. If the module predicts nothing, this is the copy itself.
    pub fn predicted(&self, store: ComponentId) -> Option<&Store> {
        Some(self.copies.of_component(store)?.predicted())
    }

    /// This node's copy of the store on a sync connector, if it has one.
    pub fn store(&self, connector: &str) -> Option<&Store> {
        let architecture = self.plan().architecture();
        let sync = architecture.syncs.iter().position(|sync| sync.terms.name == connector)?;
        self.stores().find(|(id, _)| architecture.sync_of(*id) == Some(sync)).map(|(_, store)| store)
    }

    /// Whether a node is a current peer of this one, or is the registry. A message for any other node may be dropped.
    pub fn has_peer(&self, node: NodeId) -> bool {
        self.topology.has_peer(node) || node == NodeId::REGISTRY
    }

    /// Calls `found` with each peer that a local module keeps everyone else waiting for, and the start of the wait.
    pub(crate) fn awaited_peers(&self, now: Time, mut found: impl FnMut(NodeId, Time)) {
        for copy in self.copies.iter() {
            copy.awaited_peers(now, &mut found);
        }
    }

    /// Whether the rules of some local store, or a server of a cluster, have yet to process a player's departure. The
    /// player cannot rejoin until then.
    pub(crate) fn is_departure_pending(&self, player: WorkspaceId) -> bool {
        self.copies.iter().any(|copy| copy.is_departure_pending(player))
    }

    /// Keeps a player's entities when the player leaves, or no longer does.
    pub(crate) fn keep_for_return(&mut self, player: WorkspaceId, is_kept: bool) {
        self.copies.keep_for_return(player, is_kept);
    }

    /// Has each copy that is one of several masters report the operations that it runs: to the registry or, at the host,
    /// to this node's own probe.
    pub(crate) fn report_operations(&mut self, to: NodeId) {
        for copy in 0..self.copies.iter().count() {
            self.copies[copy].report_operations(to);
        }
    }

    /// If this node is a server of a cluster, has it hold the whole world for the next few seconds.
    pub fn watch_whole_world(&mut self, now: Time) {
        for copy in 0..self.copies.iter().count() {
            self.copies[copy].watch_whole_world(now);
        }
    }

    /// See [`Replica::is_audited_here`](plugsync_cccm::Replica::is_audited_here).
    pub(crate) fn is_audited_here(&self, store: ComponentId, row: usize) -> bool {
        self.copies.of_component(store).is_some_and(|copy| copy.is_audited_here(row))
    }

    /// Removes an absent player for good, whose entities have been kept until now.
    pub(crate) fn give_up_on(
        &mut self,
        now: Time,
        player: WorkspaceId,
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Fault> {
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        self.copies.keep_for_return(player, false);
        for node in Vec::from_iter(self.plan().nodes_of(player)) {
            self.copies.on_peer(PeerEvent::Left(node), &mut self.events, io);
        }
        self.finish_event(io)
    }

    /// When [`tick`](Self::tick) next has something to do.
    #[inline]
    pub fn next_tick(&self) -> Option<Time> {
        self.events.next_timer()
    }

    /// Fires the earliest timer, if it is due.
    pub fn tick(&mut self, now: Time, outbox: &mut Outbox, probe: Option<&mut (dyn Probe + '_)>) -> Result<(), Fault> {
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        match self.events.pop_due_timer(now) {
            Some(Wakeup::Actor(actor)) => self.run_actor(actor, Ok(()), io),
            Some(Wakeup::RetryCalls) => self.retry_held_calls(io),
            Some(Wakeup::Replica(copy, timer)) => self.copies.on_timer(copy, timer, &mut self.events, io),
            // Every event ends with saving whatever is due.
            Some(Wakeup::Save) | None => {}
        }
        self.finish_event(io)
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
        // Messages from a node that has left may still be in flight, so they are dropped without a fault.
        if !self.has_peer(from) && !matches!(opened, Ok((Envelope { lane: Lane::Aside { .. }, .. }, _))) {
            return Ok(());
        }
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        let (Envelope { lane, sent }, bytes) = opened?;
        let message = Incoming { from, sent, bytes };
        let request = |caller, store, writes| RemoteRequest { call: CallId { node: from, caller }, store, writes };
        let handled = match lane {
            Lane::Sync { connector, epoch } => self.receive_sync(connector.into(), epoch, message, io),
            Lane::Aside { connector, epoch } => {
                self.copies.receive_aside(connector.into(), epoch, message, &mut self.events, io);
                Ok(())
            }
            Lane::Read { actor, store } => self.receive_call(request(actor, store, None), io),
            Lane::Write { actor, store } => self.receive_call(request(actor, store, Some(bytes)), io),
            Lane::Reply { actor, outcome } => self.receive_reply(actor, outcome, message, io),
            Lane::Swap { connector, epoch, step } => {
                self.receive_swap_step(SwapHeader { sync: connector.into(), epoch, step }, message, io)
            }
            Lane::Submit { actor, store } => self.receive_operation(actor, store, message, io),
            Lane::Verdict { actor } => self.operations.receive_verdict(actor, message, io),
            Lane::Decided { .. } => Err(Malformed("a report that is for the host")),
        };
        self.finish_event(io).and(Ok(handled?))
    }

    /// Tells the node that another node has become reachable, or has left for good.
    pub fn peer(
        &mut self,
        now: Time,
        event: PeerEvent,
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Fault> {
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        match event {
            PeerEvent::Joined(peer) if self.topology.add_peer(peer) => self.on_peer_joined(peer, io),
            PeerEvent::Left(peer) if self.topology.remove_peer(peer) => {
                self.on_peer_left(peer, io);
                self.copies.on_peer(event, &mut self.events, io);
            }
            _ => return Ok(()),
        }
        self.finish_event(io)
    }

    /// Changes to a plan that [follows](Plan::followed_by) the current one.
    ///
    /// Every node must get every plan, and must get it before any message that another node sends under that plan.
    pub fn evolve(
        &mut self,
        now: Time,
        plan: Arc<Plan>,
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Fault> {
        let old = self.topology.replace_plan(Arc::clone(&plan))?;
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        self.actors.on_new_plan(&old, &plan, now, &mut self.events);
        for (sync, connector) in plan.architecture().syncs.iter().enumerate() {
            if old.epochs()[sync] != plan.epochs()[sync] {
                self.start_swap(sync, amends_rules(&old, &plan, connector.authority), io);
            }
        }
        self.copies.amend_unsynchronized(&plan);
        self.finish_event(io)
    }

    /// Gives one of this node's actors a new loop, whose frames the driver starts by calling [`frame`](Self::frame).
    pub fn take_over<F: Future<Output = Result<(), CallError>> + 'static>(
        &mut self,
        now: Time,
        actor: ComponentId,
        body: impl FnOnce(Actor) -> F,
    ) -> Result<(), Fault> {
        let declared = self.topology.plan().architecture().actor(actor).ok_or(Fault::NotInPlan)?;
        let running = self.actors.of_component_mut(actor).ok_or(Fault::NotInPlan)?;
        running.take_over(declared, body, now, &mut self.events);
        Ok(())
    }

    /// Starts a frame of each actor that was [taken over](Self::take_over), unless that actor is waiting for a call.
    ///
    /// The operations that an actor has submitted are sent even if it is waiting.
    pub fn frame(&mut self, now: Time, outbox: &mut Outbox, probe: Option<&mut (dyn Probe + '_)>) -> Result<(), Fault> {
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        for actor in self.actors.indices() {
            self.submit_operations(actor, io);
            if self.actors[actor].start_driven_frame() {
                self.run_actor(actor, Ok(()), io);
            }
        }
        self.finish_event(io)
    }

    /// Tells one of this node's actors which keys its player is holding down.
    pub fn press(&self, actor: ComponentId, keys: Keys) {
        if let Some(running) = self.actors.of_component(actor) {
            running.task().press(keys);
        }
    }

    /// Gives an actor the line that its player has typed, if any, and returns the lines that it has for the player.
    #[doc(hidden)]
    pub fn exchange_lines(&self, actor: ComponentId, typed: Option<String>) -> Vec<String> {
        self.actors.of_component(actor).map_or_else(Vec::new, |running| running.task().exchange_lines(typed))
    }

    /// Tells the node that a workspace instance is entering a stored world: either the node's own instance, or one that
    /// the node is an authority for. Call this before that instance's nodes join as peers.
    pub fn receive_visit(&mut self, visit: Visit) {
        self.durability.add_player(visit);
        self.copies.on_visit(visit);
        if visit.first > 0 {
            self.swaps.expect_return(visit.workspace);
        }
        if visit.workspace == self.id().workspace() && visit.first > 0 {
            self.operations.number_from(visit.first);
            self.actors.adopt_stored_entities(visit.first, &self.topology, &self.copies);
        }
    }

    /// Tells the node that the [records](Outbox::take_records) which it last produced are durable.
    pub fn saved(&mut self, now: Time, outbox: &mut Outbox, probe: Option<&mut (dyn Probe + '_)>) -> Result<(), Fault> {
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        self.durability.on_saved(&mut self.copies);
        self.release_durable_output(io);
        self.finish_event(io)
    }

    /// Gives a cluster's store the entities that its server has asked the disk for.
    pub(crate) fn restore(
        &mut self,
        now: Time,
        (store, entities): (ComponentId, &View),
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Fault> {
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        let copy = self.copies.of_component(store).ok_or(Fault::NotInPlan)?.index();
        self.copies[copy].restore(entities, &mut self.events, io);
        self.finish_event(io)
    }

    /// Has the servers of each cluster that is saved here send all that is unsaved. Returns whether they have.
    pub(crate) fn gather_unsaved(
        &mut self,
        now: Time,
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<bool, Fault> {
        let io = &mut NodeIo { now, node: self.id(), outbox, probe };
        let mut has_all = true;
        for copy in 0..self.copies.iter().count() {
            has_all &= self.copies[copy].with_replica(&mut self.events, io, |replica, cx| replica.gather_unsaved(cx));
        }
        self.finish_event(io).map(|()| has_all)
    }

    /// Produces records of everything unsaved, whatever the strategies say. This is the last transaction, so the driver
    /// need not call [`saved`](Self::saved) for it.
    pub(crate) fn save_all(&mut self, now: Time, outbox: &mut Outbox) {
        self.durability.save_all(now, &mut self.copies, outbox);
    }

    /// Ends every call from the driver: handles what the event has queued, saves what is due, and returns any fault.
    #[inline]
    fn finish_event(&mut self, io: &mut NodeIo<'_, '_>) -> Result<(), Fault> {
        if self.events.is_idle() && !self.durability.is_enabled() { Ok(()) } else { self.drain_events(io) }
    }

    fn drain_events(&mut self, io: &mut NodeIo<'_, '_>) -> Result<(), Fault> {
        self.deliver_verdicts(io);
        if let Some(copy) = self.events.take_adoption() {
            self.actors.adopt_from(&self.copies[copy], &self.topology);
        }
        while let Some(CallAnswer { copy, call, outcome }) = self.events.pop_answer() {
            if call.caller == SNAPSHOT_CALLER {
                let (workspace, copy) = (call.node.workspace(), &mut self.copies[copy]);
                self.swaps.on_snapshot_committed(workspace, &self.topology, copy, &mut self.events, io);
            } else if call.node != self.id() {
                self.remote_calls.send_reply(call, outcome, &self.copies, io);
            } else if let Some(actor) = self.actors.find_waiting(call.caller, CallRoute::Local(copy)) {
                self.wake_actor(actor, outcome, io);
            }
        }
        if self.durability.is_enabled() {
            self.durability.finish_event(&mut self.copies, &mut self.events, io);
            self.release_durable_output(io);
        }
        self.events.take_fault().map_or(Ok(()), Err)
    }

    /// Resumes an actor with the outcome that it waited for, and runs it until it must wait again.
    #[inline]
    fn run_actor(&mut self, actor: usize, mut outcome: CallOutcome, io: &mut NodeIo<'_, '_>) {
        loop {
            let request = self.actors[actor].resume(io.now, outcome);
            if self.operations.is_enabled() && self.actors[actor].task().has_submissions() {
                self.submit_operations(actor, io);
            }
            let Some(call) = self.actors[actor].on_request(request, &self.topology, &mut self.events, io) else {
                return;
            };
            let Answer::Now(answer) = self.dispatch_call(actor, call, io) else { return };
            self.complete_call(actor, call, answer, io);
            outcome = answer;
        }
    }

    /// Sends a call along its route. If the answer comes later, the actor waits for it.
    #[inline(always)]
    fn dispatch_call(&mut self, actor: usize, call: PendingCall, io: &mut NodeIo<'_, '_>) -> Answer {
        let running = &mut self.actors[actor];
        let route = running.route(call.store);
        let answer = match route {
            CallRoute::Local(copy) => running.call_local(call, &mut self.copies[copy], &mut self.events, io),
            CallRoute::Remote(node) => self.remote_calls.send_call(running, call, node, &self.topology, io),
            CallRoute::Held => Answer::Later,
        };
        if answer == Answer::Later {
            running.wait(call, route, io);
        }
        answer
    }

    /// Completes a call. A read under rules first lets the actor's tickets catch up with the view that it returns.
    #[inline(always)]
    fn complete_call(&mut self, actor: usize, call: PendingCall, outcome: CallOutcome, io: &mut NodeIo<'_, '_>) {
        if self.operations.is_enabled() && call.is_read && outcome.is_ok() {
            self.deliver_verdicts(io);
            self.actors[actor].amend_view(call.store, self.topology.plan());
            self.operations.report_shown(&self.actors[actor], call.store, io);
        }
        self.actors[actor].complete_call(call, outcome, &self.copies, io);
    }

    /// Gives a waiting actor the answer to its call.
    fn wake_actor(&mut self, actor: usize, outcome: CallOutcome, io: &mut NodeIo<'_, '_>) {
        if let Some(call) = self.actors[actor].take_waiting_call() {
            self.continue_actor(actor, call, outcome, io);
        }
    }

    /// Dispatches each held call again, along the route that it has now.
    fn retry_held_calls(&mut self, io: &mut NodeIo<'_, '_>) {
        for actor in self.actors.indices() {
            let Some(call) = self.actors[actor].take_held_call() else { continue };
            if let Answer::Now(outcome) = self.dispatch_call(actor, call, io) {
                self.continue_actor(actor, call, outcome, io);
            }
        }
    }

    /// Completes a call that an actor was suspended on. The actor then runs on, unless a new loop replaces it.
    fn continue_actor(&mut self, actor: usize, call: PendingCall, outcome: CallOutcome, io: &mut NodeIo<'_, '_>) {
        self.complete_call(actor, call, outcome, io);
        if !self.actors[actor].start_next_task(io.now, &mut self.events) {
            self.run_actor(actor, outcome, io);
        }
    }

    /// Hands a message from another replica to the local one, unless the message was meant for another module.
    fn receive_sync(
        &mut self,
        sync: usize,
        epoch: u32,
        message: Incoming<'_>,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        const STRAY: Malformed = Malformed("a message on a connector that it does not share with this node");
        let copy = self.copies.on_connector_mut(sync).ok_or(STRAY)?;
        if copy.epoch() != Some(epoch) {
            return Ok(());
        }
        if !copy.accepts_from(message.from, self.topology.plan()) || self.swaps.awaits(sync, message.from.workspace()) {
            return Err(STRAY);
        }
        copy.receive(message, &mut self.events, io)
    }

    /// Serves a remote actor's call, or asks for a retry if a swap has closed the store to that caller.
    fn receive_call(&mut self, request: RemoteRequest<'_>, io: &mut NodeIo<'_, '_>) -> Result<(), Malformed> {
        let workspace = request.call.node.workspace();
        let is_open = |copy: &usize| self.copies[*copy].sync().is_none_or(|sync| !self.swaps.awaits(sync, workspace));
        let Some(copy) = self.remote_calls.target_of(request, &self.topology)?.filter(is_open) else {
            self.remote_calls.send_retry(request.call, io);
            return Ok(());
        };
        self.remote_calls.serve(request, &mut self.copies[copy], &mut self.events, io)
    }

    /// Handles the reply to a local actor's remote call. A reply with no outcome asks for a retry.
    fn receive_reply(
        &mut self,
        caller: u32,
        outcome: Option<CallOutcome>,
        reply: Incoming<'_>,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        let actor = self.remote_calls.decode_reply(caller, outcome, reply, &mut self.actors)?;
        match outcome {
            Some(outcome) => self.wake_actor(actor, outcome, io),
            None => self.actors[actor].retry_later(io.now, &mut self.events),
        }
        Ok(())
    }

    /// Sends each operation that an actor has submitted towards its store.
    #[cold]
    fn submit_operations(&mut self, actor: usize, io: &mut NodeIo<'_, '_>) {
        for submission in self.actors[actor].task().take_submissions() {
            let running = &self.actors[actor];
            if let Some(numbered) = self.operations.submit(running, submission, &self.topology, &self.copies, io) {
                self.submit_to_replica(numbered, io);
            }
        }
    }

    /// Handles an operation from an actor on another node of this workspace.
    fn receive_operation(
        &mut self,
        actor: u32,
        store: u16,
        message: Incoming<'_>,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        let numbered = self.operations.receive_operation(actor, store, message, &self.topology, &self.copies, io)?;
        if let Some(numbered) = numbered {
            self.submit_to_replica(numbered, io);
        }
        Ok(())
    }

    fn submit_to_replica(&mut self, numbered: NumberedOperation, io: &mut NodeIo<'_, '_>) {
        self.copies[numbered.copy].submit(numbered.operation, &mut self.events, io);
        self.deliver_verdicts(io);
    }

    /// Passes the verdicts that replicas have queued through the commit gate, to the actors that submitted them.
    fn deliver_verdicts(&mut self, io: &mut NodeIo<'_, '_>) {
        while let Some(verdict) = self.events.pop_verdict() {
            let addressed = self.operations.record_verdict(verdict);
            if let Some(addressed) = addressed.and_then(|it| self.durability.pass_or_hold(it, &self.copies)) {
                self.operations.deliver_verdict(addressed, &self.copies, io);
            }
        }
    }

    /// Sends the messages and delivers the verdicts that the commit gates no longer need to hold.
    fn release_durable_output(&mut self, io: &mut NodeIo<'_, '_>) {
        while let Some(verdict) = self.durability.release_until_verdict(&mut self.copies, io.outbox) {
            self.operations.deliver_verdict(verdict, &self.copies, io);
        }
    }

    /// Acts on a connector's new epoch: the authority swaps its module now, and other nodes wait for its steps.
    /// With several masters, every node swaps now.
    fn start_swap(&mut self, sync: usize, amends_rules: bool, io: &mut NodeIo<'_, '_>) {
        if has_several_masters(self.plan(), sync) {
            if let Some(copy) = self.copies.on_connector_mut(sync) {
                copy.replace_module(self.topology.plan(), &mut self.events, io);
            }
        } else if self.topology.authority(sync) != self.id() {
            self.swaps.queue_plan(sync, &self.topology);
        } else if let Some(copy) = self.copies.index_on_connector(sync) {
            self.suspend_connector(sync, io);
            self.swaps.lead(sync, amends_rules, &self.topology, &mut self.copies[copy], &mut self.events, io);
            self.resume_connector(sync, &Arc::clone(self.plan()), VerdictHistory::default(), io);
        }
    }

    fn receive_swap_step(
        &mut self,
        header: SwapHeader,
        message: Incoming<'_>,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        let sync = header.sync;
        match self.swaps.receive_step(header, message, &self.topology, io)? {
            SwapAction::Ignore => {}
            SwapAction::SendSnapshot => {
                self.suspend_connector(sync, io);
                self.swaps.send_snapshot(header, &self.topology, &self.copies, io);
            }
            SwapAction::MergeSnapshot => {
                self.swaps.merge_snapshot(sync, message, &self.topology, &mut self.copies, &mut self.events, io)?;
            }
            SwapAction::Begin(plan) => {
                self.suspend_connector(sync, io);
                self.copies.restart_empty(sync, &plan, &mut self.events, io);
            }
            SwapAction::Resume(plan, history, entities) => {
                let stores = plan.architecture().syncs[sync].stores.iter();
                for store in stores.filter(|store| store.workspace == usize::from(io.node.workspace().index)) {
                    self.actors.adopt(*store, &entities, &plan);
                }
                self.resume_connector(sync, &plan, history, io);
            }
        }
        Ok(())
    }

    /// Stops a connector's local module, and holds the calls and operations that are waiting for it or still to come.
    fn suspend_connector(&mut self, sync: usize, io: &mut NodeIo<'_, '_>) {
        self.actors.divert(sync, CallRoute::Held);
        if let Some(copy) = self.copies.index_on_connector(sync) {
            self.copies[copy].stop_module(&mut self.events);
            self.operations.hold(copy);
            self.remote_calls.close(copy, io);
        }
    }

    /// Routes a connector's calls as `plan` says, and gives its new module the held operations and calls. `history`
    /// tells which of the operations the old module had already decided.
    fn resume_connector(&mut self, sync: usize, plan: &Plan, history: VerdictHistory, io: &mut NodeIo<'_, '_>) {
        self.actors.reroute(plan, sync, &mut self.copies);
        if let Some(copy) = self.copies.index_on_connector(sync) {
            self.remote_calls.open(plan, io.node, &self.copies[copy]);
            self.events.push_verdict_history(copy, history);
            self.deliver_verdicts(io);
            for operation in self.operations.reopen(copy) {
                self.copies[copy].submit(operation, &mut self.events, io);
            }
            self.deliver_verdicts(io);
        }
        self.retry_held_calls(io);
    }

    /// Tells the replicas of a new peer. A player who returns to a stored world joins as after a swap, on the connectors
    /// where they may own entities.
    fn on_peer_joined(&mut self, peer: NodeId, io: &mut NodeIo<'_, '_>) {
        let mut returns = self.swaps.returns_with(peer, &self.topology);
        for sync in Vec::from_iter(returns.extract_if(.., |sync| self.topology.authority(*sync) == peer)) {
            self.suspend_connector(sync, io);
            self.swaps.queue_plan(sync, &self.topology);
        }
        self.swaps.send_return_steps(peer, &returns, SwapStep::Begin, &self.topology, &self.copies, io);
        self.copies.on_peer(PeerEvent::Joined(peer), &mut self.events, io);
        self.swaps.send_return_steps(peer, &returns, SwapStep::Resume, &self.topology, &self.copies, io);
    }

    /// Fails every call and operation that needs a peer which has left. If a connector has lost its last server, all
    /// calls and operations on that connector fail.
    fn on_peer_left(&mut self, peer: NodeId, io: &mut NodeIo<'_, '_>) {
        self.swaps.forget(peer.workspace());
        for sync in 0..self.plan().architecture().syncs.len() {
            self.copies.report_departure(sync, peer, &self.topology, io);
            if self.topology.was_last_server(sync, peer) {
                self.suspend_connector(sync, io);
                self.actors.divert(sync, CallRoute::Remote(peer));
                if let Some(copy) = self.copies.index_on_connector(sync) {
                    self.operations.close(copy, &mut self.events);
                    self.deliver_verdicts(io);
                }
            }
        }
        self.durability.forget(peer);
        self.operations.fail_sent_to(peer);
        self.remote_calls.forget(peer);
        for actor in self.actors.indices() {
            if self.actors[actor].is_waiting_on(CallRoute::Remote(peer)) {
                self.wake_actor(actor, Err(CallError::Unreachable), io);
            }
        }
        self.retry_held_calls(io);
    }
}
