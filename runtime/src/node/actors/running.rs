//! One actor on a node: its loop, what starts its frames, and where its calls go.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use plugsync_cccm::{Answer, Call, CallId};
use plugsync_refinery::{PartId, Plan};
use plugsync_workspace_model::architecture::{ComponentId, ValidActor};
use plugsync_workspace_model::{Actor, CallError, Launch, NodeId, Request, Seed, Task, Time};

use crate::node::copies::{StoreCopies, StoreCopy};
use crate::node::events::{CallOutcome, EventQueues, Wakeup};
use crate::node::io::NodeIo;
use crate::node::read_resolver::ReadResolver;
use crate::node::topology::{NodeTopology, amends_rules};
use crate::placement::counterpart;
use crate::{Caller, Fault, Observation, Source};

/// An actor that makes more calls than this at one instant is assumed to be in an endless loop.
const MAX_CALLS_PER_INSTANT: u32 = 1_000_000;
/// How long an actor waits before it retries a remote call that was turned away during a swap.
const RETRY_DELAY: Time = Time::from_ms(10.0);

pub(crate) struct RunningActor {
    /// The actor's index on its node.
    index: usize,
    part: PartId,
    component: ComponentId,
    origin: ActorOrigin,
    task: Task,
    /// The loop that replaces `task` once the call that `task` waits for is answered.
    next_task: Option<Task>,
    /// One for each store in the actor's wiring.
    bindings: Vec<StoreBinding>,
    /// `None` unless one of those stores has parents or references.
    resolver: Option<RefCell<Box<ReadResolver>>>,
    /// The call that the actor is suspended on, and the route that the call took.
    waiting: Option<(PendingCall, CallRoute)>,
    frames: FrameSource,
    /// The instant of the last call, and how many calls were made at that instant.
    burst: (Time, u32),
    /// When the reply to the actor's last remote read was sent.
    last_reply: Time,
}

/// What every loop of one actor is launched with.
pub(super) struct ActorOrigin {
    pub(super) node: NodeId,
    pub(super) seed: Seed,
    /// The node's spawn counter.
    pub(super) spawned: Rc<Cell<u64>>,
}

/// What starts an actor's frames.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FrameSource {
    /// The node's own timer.
    Timer { period: Time, next: Time },
    /// The driver. The actor `is_ready` while it waits for nothing but a frame.
    Driver { is_ready: bool },
}

/// How an actor reaches one store.
#[derive(Clone, Copy)]
struct StoreBinding {
    route: CallRoute,
    /// The store's sync connector.
    sync: Option<usize>,
}

/// Where a call goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallRoute {
    /// To the copy with this index on the actor's own node.
    Local(usize),
    Remote(NodeId),
    /// Nowhere yet: the call is held until a swap is over.
    Held,
}

/// A read or a write that has begun.
#[derive(Clone, Copy)]
pub(crate) struct PendingCall {
    /// The store's index in the actor's wiring.
    pub(crate) store: usize,
    pub(crate) is_read: bool,
    started: Time,
    /// Whether the latest attempt at the call was answered later rather than at once.
    waited: bool,
}

impl ActorOrigin {
    fn launch<'a>(&self, declared: &'a ValidActor, now: Time) -> Launch<'a> {
        Launch { wiring: &declared.wiring, node: self.node, spawned: Rc::clone(&self.spawned), seed: self.seed, now }
    }
}

impl RunningActor {
    /// Creates an actor whose calls are held until they are [routed](Self::route_all).
    pub(super) fn new(
        index: usize,
        plan: &Plan,
        component: ComponentId,
        declared: &ValidActor,
        origin: ActorOrigin,
        now: Time,
    ) -> Self {
        let bind =
            |store: &ComponentId| StoreBinding { route: CallRoute::Held, sync: plan.architecture().sync_of(*store) };
        Self {
            index,
            part: plan.allocated(component),
            component,
            task: Task::new(&declared.prepared, origin.launch(declared, now)),
            next_task: None,
            bindings: declared.calls.iter().map(bind).collect(),
            resolver: ReadResolver::new(plan, origin.node, &declared.calls).map(RefCell::new),
            waiting: None,
            frames: FrameSource::Timer { period: declared.period(), next: now + origin.seed.phase(declared.period()) },
            burst: (now, 0),
            last_reply: Time::MIN,
            origin,
        }
    }

    #[inline]
    pub(crate) fn part(&self) -> PartId {
        self.part
    }

    #[inline]
    pub(crate) fn component(&self) -> ComponentId {
        self.component
    }

    #[inline]
    pub(crate) fn task(&self) -> &Task {
        &self.task
    }

    /// Where calls to a store of the actor's wiring go now.
    #[inline]
    pub(crate) fn route(&self, store: usize) -> CallRoute {
        self.bindings[store].route
    }

    /// The sync connector of a store of the actor's wiring.
    #[inline]
    pub(crate) fn sync(&self, store: usize) -> Option<usize> {
        self.bindings[store].sync
    }

    /// Routes all calls as `plan` says.
    pub(super) fn route_all(&mut self, plan: &Plan, copies: &mut StoreCopies) {
        for sync in BTreeSet::from_iter(self.bindings.iter().map(|binding| binding.sync)) {
            self.route_connector(plan, sync, copies);
        }
    }

    /// Routes the calls on one connector as `plan` says. `None` stands for the stores that are on no connector.
    pub(super) fn route_connector(&mut self, plan: &Plan, sync: Option<usize>, copies: &mut StoreCopies) {
        if let Some(resolver) = &mut self.resolver {
            resolver.get_mut().follow(plan);
        }
        let first_hops = plan.parts()[&self.part].kind.callees();
        for (index, (binding, first_hop)) in self.bindings.iter_mut().zip(first_hops).enumerate() {
            if binding.sync != sync {
                continue;
            }
            let store = plan.store_behind(*first_hop);
            binding.route = match copies.of_part_mut(store) {
                Some(copy) => {
                    copy.add_caller(Caller { actor: self.part, store: index });
                    CallRoute::Local(copy.index())
                }
                None => CallRoute::Remote(counterpart(self.origin.node, plan.parts()[&store].role)),
            };
        }
    }

    /// Sends a connector's calls along `route`. A call that is waiting for the local copy is held, to be retried.
    pub(super) fn divert(&mut self, sync: usize, route: CallRoute) {
        for binding in self.bindings.iter_mut().filter(|binding| binding.sync == Some(sync)) {
            binding.route = route;
        }
        if matches!(self.waiting, Some((call, CallRoute::Local(_))) if self.sync(call.store) == Some(sync)) {
            self.hold_waiting_call();
        }
    }

    /// Polls the actor's loop, with the outcome of the call that it waited for.
    #[inline]
    pub(crate) fn resume(&mut self, now: Time, outcome: CallOutcome) -> Request {
        self.task.resume(now, outcome)
    }

    /// Acts on what the loop asked for. Returns the call to dispatch, or `None` if the actor sleeps or has ended.
    #[inline(always)]
    pub(crate) fn on_request(
        &mut self,
        request: Request,
        topology: &NodeTopology,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) -> Option<PendingCall> {
        let (store, is_read): (usize, bool) = match request {
            Request::Read(store) => (store.into(), true),
            Request::Write(store) => (store.into(), false),
            Request::Frame => {
                self.wait_for_frame(io.now, events);
                return None;
            }
            Request::Finished(Ok(())) => return None,
            Request::Finished(Err(error)) => {
                events.report_fault(Fault::ActorFailed(self.full_name(topology), error));
                return None;
            }
            Request::Stuck => {
                events.report_fault(Fault::ActorStuck(self.full_name(topology)));
                return None;
            }
        };
        self.burst = (io.now, if self.burst.0 == io.now { self.burst.1 + 1 } else { 1 });
        if self.burst.1 > MAX_CALLS_PER_INSTANT {
            events.report_fault(Fault::ActorSpins(self.full_name(topology)));
            return None;
        }
        if !is_read {
            for (entity, label) in self.task.take_labels() {
                io.observe(self.sync(store), Observation::Labelled { entity, label: &label });
            }
        }
        Some(PendingCall { store, is_read, started: io.now, waited: false })
    }

    #[inline(always)]
    fn wait_for_frame(&mut self, now: Time, events: &mut EventQueues) {
        match &mut self.frames {
            FrameSource::Timer { period, next } => {
                *next = next.next_tick_after(now, *period);
                events.set_timer(*next, Wakeup::Actor(self.index));
            }
            FrameSource::Driver { is_ready } => *is_ready = true,
        }
    }

    /// Returns whether the actor was waiting for the driver to start a frame. If so, the caller must run the actor.
    pub(crate) fn start_driven_frame(&mut self) -> bool {
        match &mut self.frames {
            FrameSource::Timer { .. } => false,
            FrameSource::Driver { is_ready } => std::mem::take(is_ready),
        }
    }

    /// The actor's name in a fault, such as `client[2].game`.
    #[cold]
    fn full_name(&self, topology: &NodeTopology) -> String {
        let plan = topology.plan();
        let component = plan.architecture().component(self.component);
        format!("{}.{}", plan.workspace_name(topology.id().workspace()), component.name)
    }

    /// Makes a call to a copy on this node.
    #[inline(always)]
    pub(crate) fn call_local(
        &self,
        call: PendingCall,
        copy: &mut StoreCopy,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) -> Answer {
        let id = CallId { node: io.node, caller: self.part.0 };
        copy.with_replica(events, io, |replica, cx| {
            if call.is_read {
                replica.call(id, Call::Read, cx)
            } else {
                replica.call(id, Call::Write { writer: id.node.workspace(), writes: &self.task.writes() }, cx)
            }
        })
    }

    /// Suspends the actor until a call that went along `route` is answered.
    #[inline(always)]
    pub(crate) fn wait(&mut self, call: PendingCall, route: CallRoute, io: &mut NodeIo<'_, '_>) {
        self.waiting = Some((call, route));
        let caller = Caller { actor: self.part, store: call.store };
        let observation = if call.is_read { Observation::Waiting(caller) } else { Observation::Writing(caller) };
        io.observe(self.sync(call.store), observation);
    }

    #[inline]
    pub(crate) fn is_waiting_on(&self, route: CallRoute) -> bool {
        self.waiting.is_some_and(|(_, taken)| taken == route)
    }

    #[inline]
    pub(crate) fn waiting_call(&self) -> Option<PendingCall> {
        self.waiting.map(|(call, _)| call)
    }

    /// Ends the actor's wait because its call has been answered, and returns the call.
    #[inline]
    pub(crate) fn take_waiting_call(&mut self) -> Option<PendingCall> {
        self.waiting.take().map(|(call, _)| PendingCall { waited: true, ..call })
    }

    /// Ends the actor's wait if its call is held, and returns the call for another attempt.
    pub(crate) fn take_held_call(&mut self) -> Option<PendingCall> {
        self.waiting.take_if(|(_, route)| *route == CallRoute::Held).map(|(call, _)| call)
    }

    /// Holds a remote call that was turned away during a swap, and sets a timer to retry it.
    pub(crate) fn retry_later(&mut self, now: Time, events: &mut EventQueues) {
        self.hold_waiting_call();
        events.set_timer(now + RETRY_DELAY, Wakeup::RetryCalls);
    }

    fn hold_waiting_call(&mut self) {
        if let Some((_, route)) = &mut self.waiting {
            *route = CallRoute::Held;
        }
    }

    /// Records when the reply to a remote read was sent, which tells a probe how fresh the view is.
    #[inline]
    pub(crate) fn set_last_reply(&mut self, sent: Time) {
        self.last_reply = sent;
    }

    /// Gives the actor's view of a store the rules that the store has in `plan`.
    ///
    /// A change of rules restarts other loops, but not one that the driver runs, whose view would keep the old rules.
    #[cold]
    pub(crate) fn amend_view(&self, store: usize, plan: &Plan) {
        let architecture = plan.architecture();
        let callee = architecture.actor(self.component).and_then(|declared| declared.calls.get(store));
        if let Some(schema) = callee.and_then(|callee| architecture.schema(*callee)) {
            self.task.view(store).set_schema(schema);
        }
    }

    /// Fills in the view of a local read, and reports the call to the probe. The view of a remote read has already been
    /// filled in from the reply.
    #[inline(always)]
    pub(crate) fn complete_call(
        &self,
        PendingCall { store, is_read, started, waited }: PendingCall,
        outcome: CallOutcome,
        copies: &StoreCopies,
        io: &mut NodeIo<'_, '_>,
    ) {
        let StoreBinding { route, sync } = self.bindings[store];
        let caller = Caller { actor: self.part, store };
        match (is_read, outcome) {
            (true, Ok(())) => {
                let view = &mut *self.task.view(store);
                let mut source = Source { copy: None, heard: self.last_reply };
                if let CallRoute::Local(copy) = route {
                    copies[copy].show(io.now, view);
                    source = copies[copy].source();
                }
                if let Some(resolver) = &self.resolver {
                    resolver.borrow_mut().resolve(store, !matches!(route, CallRoute::Local(_)), io.now, view, copies);
                }
                let period = if let FrameSource::Timer { period, .. } = self.frames { Some(period) } else { None };
                io.observe(sync, Observation::Read { caller, waited, view, source, period });
            }
            (true, Err(_)) => {}
            (false, Ok(())) => io.observe(sync, Observation::Wrote { caller, started }),
            (false, Err(_)) => io.observe(sync, Observation::Refused(caller)),
        }
    }

    /// Takes on the rate and the behaviour that the `new` plan declares, unless the driver has taken the actor over.
    pub(super) fn on_new_plan(&mut self, old: &Plan, new: &Plan, now: Time, events: &mut EventQueues) {
        let FrameSource::Timer { period, .. } = &mut self.frames else { return };
        let Some(previous) = old.architecture().actor(self.component) else { return };
        let Some(declared) = new.architecture().actor(self.component) else { return };
        *period = declared.period();
        // A behaviour is prepared for its stores' rules and may keep a reference to them, so new rules restart it too.
        if previous.behaviour != declared.behaviour || declared.calls.iter().any(|store| amends_rules(old, new, *store))
        {
            self.replace_task(Task::new(&declared.prepared, self.origin.launch(declared, now)), now, events);
        }
    }

    /// Replaces the actor's loop with `body`, whose frames the driver starts.
    pub(crate) fn take_over<F: Future<Output = Result<(), CallError>> + 'static>(
        &mut self,
        declared: &ValidActor,
        body: impl FnOnce(Actor) -> F,
        now: Time,
        events: &mut EventQueues,
    ) {
        let task = Task::of(body, self.origin.launch(declared, now));
        self.frames = FrameSource::Driver { is_ready: false };
        self.replace_task(task, now, events);
    }

    /// Starts the loop that was waiting to replace the current one. Returns whether there was such a loop.
    #[inline]
    pub(crate) fn start_next_task(&mut self, now: Time, events: &mut EventQueues) -> bool {
        let Some(task) = self.next_task.take() else { return false };
        self.replace_task(task, now, events);
        true
    }

    /// Replaces the actor's loop at once or, if the loop is waiting for a call, when that call has been answered.
    fn replace_task(&mut self, mut task: Task, now: Time, events: &mut EventQueues) {
        if self.waiting.is_some() {
            self.next_task = Some(task);
            return;
        }
        task.inherit_from(&self.task);
        self.task = task;
        events.cancel_timers(|wakeup| matches!(wakeup, Wakeup::Actor(actor) if actor == self.index));
        match &mut self.frames {
            FrameSource::Timer { .. } => events.set_timer(now, Wakeup::Actor(self.index)),
            FrameSource::Driver { is_ready } => *is_ready = true,
        }
    }
}
