//! An actor on a node: its loop, its pace, and where its calls go.

use std::cell::Cell;
use std::rc::Rc;

use plugsync_refinery::{PartId, Plan};
use plugsync_workspace_model::architecture::{ComponentId, ValidActor};
use plugsync_workspace_model::{Launch, NodeId, Seed, Task, Time};

use super::Guarded;
use super::operations::Tickets;
use crate::Caller;
use crate::roster::counterpart;

pub(super) struct Running {
    pub(super) part: PartId,
    pub(super) component: ComponentId,
    pub(super) task: Task,
    /// The loop that takes over once this one's call is answered.
    pub(super) successor: Option<Task>,
    pub(super) lines: Vec<Line>,
    pub(super) waiting: Option<(Pending, Route)>,
    pub(super) tickets: Tickets,
    pub(super) pace: Pace,
    /// The instant of the last call, and how many were made in it.
    pub(super) burst: (Time, u32),
    /// When the answer to its last remote read was sent.
    pub(super) last_reply: Time,
    seed: Seed,
    pub(super) spawned: Rc<Cell<u64>>,
}

/// What starts an actor's frames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    Timer {
        period: Time,
        next: Time,
    },
    /// The driver does. The actor is ready for one while it waits for nothing else.
    Driver {
        is_ready: bool,
    },
}

/// Where an actor's calls to one store go.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) route: Route,
    pub(super) sync: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Copy(usize),
    Remote(NodeId),
    /// Nowhere, until a swap is over.
    Held,
}

/// A call that has begun.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub(super) store: usize,
    pub(super) is_read: bool,
    pub(super) started: Time,
}

/// What the actors of one node start with.
pub(super) struct Cradle {
    pub(super) node: NodeId,
    pub(super) seed: Seed,
    pub(super) spawned: Rc<Cell<u64>>,
    pub(super) now: Time,
}

impl Running {
    /// An actor whose calls go nowhere until they are [routed](Self::route).
    pub(super) fn new(plan: &Plan, component: ComponentId, actor: &ValidActor, cradle: &Cradle) -> Self {
        let Cradle { node, now, .. } = *cradle;
        let (seed, spawned) = (cradle.seed.named(&plan.architecture().component(component).name), &cradle.spawned);
        let line = |store: &ComponentId| Line { route: Route::Held, sync: plan.architecture().sync_of(*store) };
        let launch = Launch { wiring: &actor.wiring, node, spawned: Rc::clone(spawned), seed, now };
        Self {
            part: plan.allocated(component),
            component,
            task: Task::new(&actor.prepared, launch),
            successor: None,
            lines: actor.calls.iter().map(line).collect(),
            waiting: None,
            tickets: Tickets::default(),
            pace: Pace::Timer { period: actor.period(), next: now + seed.phase(actor.period()) },
            burst: (now, 0),
            last_reply: Time::MIN,
            seed,
            spawned: Rc::clone(spawned),
        }
    }

    /// What another loop for this actor starts with.
    pub(super) fn relaunch<'a>(&self, actor: &'a ValidActor, node: NodeId, now: Time) -> Launch<'a> {
        Launch { wiring: &actor.wiring, node, spawned: Rc::clone(&self.spawned), seed: self.seed, now }
    }

    /// Sends the calls to stores on one connector, or on none, where `plan` has them go.
    pub(super) fn route(&mut self, plan: &Plan, sync: Option<usize>, node: NodeId, copies: &mut [Guarded]) {
        let lines = self.lines.iter_mut().zip(plan.parts()[&self.part].kind.callees()).enumerate();
        for (place, (line, first)) in lines.filter(|(_, (line, _))| line.sync == sync) {
            let store = plan.store_behind(*first);
            line.route = match copies.iter_mut().find(|copy| copy.part == store) {
                Some(copy) => {
                    copy.callers.push(Caller { actor: self.part, store: place });
                    Route::Copy(copy.post.place)
                }
                None => Route::Remote(counterpart(node, plan.parts()[&store].role)),
            };
        }
    }

    /// Sends a connector's calls another way. One that waits for the copy on this node is held, to be put again.
    pub(super) fn divert(&mut self, sync: usize, route: Route) {
        self.lines.iter_mut().filter(|line| line.sync == Some(sync)).for_each(|line| line.route = route);
        if matches!(self.waiting, Some((call, Route::Copy(_))) if self.lines[call.store].sync == Some(sync)) {
            self.hold();
        }
    }

    pub(super) fn hold(&mut self) {
        self.waiting = self.waiting.map(|(call, _)| (call, Route::Held));
    }

    pub(super) fn waits_on(&self) -> Option<Route> {
        self.waiting.map(|(_, route)| route)
    }
}
