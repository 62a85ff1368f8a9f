//! Runs actors: polls each until it must wait, and puts its calls to the stores.

use std::rc::Rc;

use plugsync_cccm::{Answer, Call, CallId};
use plugsync_refinery::{PartId, PartKind, Plan, RoleId};
use plugsync_workspace_model::architecture::ValidKind;
use plugsync_workspace_model::{CallError, Launch, NodeId, Request, Seed, Task, Time};

use super::{Alarm, Guarded, Io, Node};
use crate::roster::counterpart;
use crate::{Caller, Fault, Observation};

/// An actor that makes more calls than this at one instant is taken to be in an endless loop.
const MOST_CALLS_AT_ONCE: u32 = 1_000_000;

pub(super) struct Running {
    part: PartId,
    pub(super) task: Task,
    pub(super) lines: Vec<Line>,
    pub(super) waiting: Option<Pending>,
    period: Time,
    next_frame: Time,
    /// The instant of the last call, and how many were made in it.
    burst: (Time, u32),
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
    Remote { node: NodeId, transmitter: PartId },
}

/// A call that has begun.
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub(super) store: usize,
    pub(super) is_read: bool,
    started: Time,
    waited: bool,
}

pub(super) fn start(plan: &Plan, node: NodeId, copies: &mut [Guarded], seed: Seed, now: Time) -> Vec<Running> {
    let spawned = Rc::default();
    let mut actors = Vec::new();
    for (id, part) in plan.parts().iter().filter(|(_, part)| part.role == RoleId::of(node)) {
        let component = plan.architecture().component(part.component);
        let (PartKind::Actor { calls }, ValidKind::Actor(actor)) = (&part.kind, &component.kind) else { continue };
        let lines = calls.iter().enumerate().map(|(place, first)| {
            let store = plan.store_behind(*first);
            let sync = plan.parts()[&store].kind.sync();
            let route = match copies.iter().position(|copy| copy.part == store) {
                Some(copy) => {
                    copies[copy].callers.push(Caller { actor: *id, store: place });
                    Route::Copy(copy)
                }
                None => Route::Remote { node: counterpart(node, plan.parts()[&store].role), transmitter: *first },
            };
            Line { route, sync }
        });
        let (seed, period) = (seed.named(&component.name), Time::from_secs(1.0 / actor.rate_hz));
        let launch = Launch { wiring: &actor.wiring, node, spawned: Rc::clone(&spawned), seed, now };
        actors.push(Running {
            part: *id,
            task: Task::new(&actor.prepared, launch),
            lines: lines.collect(),
            waiting: None,
            period,
            next_frame: now + seed.phase(period),
            burst: (now, 0),
        });
    }
    actors
}

impl Node {
    /// Gives an actor the outcome that it waited for, and runs it until it must wait again.
    #[inline]
    pub(super) fn run(&mut self, index: usize, mut outcome: Result<(), CallError>, io: &mut Io<'_, '_>) {
        loop {
            let actor = &mut self.actors[index];
            let (store, is_read) = match actor.task.resume(io.now, outcome) {
                Request::Read(store) => (store.into(), true),
                Request::Write(store) => (store.into(), false),
                Request::Frame => {
                    actor.next_frame = actor.next_frame.next_tick_after(io.now, actor.period);
                    return self.shared.set_alarm(actor.next_frame, Alarm::Actor(index));
                }
                Request::Finished(Ok(())) => return,
                Request::Finished(Err(error)) => return self.stop(index, |name| Fault::ActorFailed(name, error)),
                Request::Stuck => return self.stop(index, Fault::ActorStuck),
            };
            actor.burst = (io.now, if actor.burst.0 == io.now { actor.burst.1 + 1 } else { 1 });
            if actor.burst.1 > MOST_CALLS_AT_ONCE {
                return self.stop(index, Fault::ActorSpins);
            }
            let call = Pending { store, is_read, started: io.now, waited: false };
            match self.begin(index, call, io) {
                Answer::Now(answer) => outcome = self.complete(index, call, answer, io),
                Answer::Later => return self.actors[index].waiting = Some(Pending { waited: true, ..call }),
            }
        }
    }

    #[inline]
    fn begin(&mut self, index: usize, call: Pending, io: &mut Io<'_, '_>) -> Answer {
        let actor = &self.actors[index];
        let copy = match actor.lines[call.store].route {
            Route::Copy(copy) => &mut self.copies[copy],
            Route::Remote { node, transmitter } => return self.transmit(index, call, node, transmitter, io),
        };
        let (id, writer) = (CallId { node: self.id, caller: actor.part.0 }, self.id.workspace());
        copy.handle(&mut self.shared, io, |replica, cx| match call.is_read {
            true => replica.call(id, Call::Read, cx),
            false => replica.call(id, Call::Write { writer, writes: &actor.task.writes() }, cx),
        })
    }

    /// Fills in a local read, and reports the call. A remote read has been filled in from its reply.
    #[inline(always)]
    fn complete(
        &mut self,
        index: usize,
        call: Pending,
        outcome: Result<(), CallError>,
        io: &mut Io<'_, '_>,
    ) -> Result<(), CallError> {
        outcome?;
        let (actor, Pending { store, started, waited, .. }) = (&self.actors[index], call);
        let (Line { route, sync }, caller) = (actor.lines[store], Caller { actor: actor.part, store });
        if call.is_read {
            let view = &mut *actor.task.view(store);
            if let Route::Copy(copy) = route {
                self.copies[copy].show(io.now, view);
            }
            io.observe(sync, Observation::Read { caller, waited, view });
        } else {
            io.observe(sync, Observation::Wrote { caller, started });
        }
        Ok(())
    }

    /// Ends the wait of an actor, and runs it on.
    pub(super) fn wake(&mut self, index: usize, outcome: Result<(), CallError>, io: &mut Io<'_, '_>) {
        if let Some(call) = self.actors[index].waiting.take() {
            let outcome = self.complete(index, call, outcome, io);
            self.run(index, outcome, io);
        }
    }

    /// Passes on a replica's answer, unless the actor is not waiting for one from it.
    pub(super) fn answer_actor(
        &mut self,
        copy: usize,
        call: CallId,
        outcome: Result<(), CallError>,
        io: &mut Io<'_, '_>,
    ) {
        let asked = |actor: &Running| actor.part.0 == call.caller && actor.waits_on() == Some(Route::Copy(copy));
        if let Some(index) = self.actors.iter().position(asked) {
            self.wake(index, outcome, io);
        }
    }

    #[cold]
    fn stop(&mut self, index: usize, fault: impl FnOnce(String) -> Fault) {
        let component = self.plan.architecture().component(self.plan.parts()[&self.actors[index].part].component);
        let name = format!("{}.{}", self.plan.workspace_name(self.id().workspace()), component.name);
        self.shared.fault.get_or_insert(fault(name));
    }
}

impl Running {
    pub(super) fn waits_on(&self) -> Option<Route> {
        self.waiting.map(|call| self.lines[call.store].route)
    }
}
