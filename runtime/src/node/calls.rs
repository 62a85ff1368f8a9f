//! Runs actors: polls each until it must wait, and puts its calls to the stores.

use plugsync_cccm::{Answer, Call, CallId};
use plugsync_workspace_model::{CallError, Request};

use super::actors::{Line, Pace, Pending, Route, Running};
use super::{Alarm, Io, Node};
use crate::{Caller, Fault, Observation, Source};

/// An actor that makes more calls than this at one instant is taken to be in an endless loop.
const MOST_CALLS_AT_ONCE: u32 = 1_000_000;

type Outcome = Result<(), CallError>;

impl Node {
    /// Gives an actor the outcome that it waited for, and runs it until it must wait again.
    #[inline]
    pub(super) fn run(&mut self, index: usize, mut outcome: Outcome, io: &mut Io<'_, '_>) {
        loop {
            let request = self.actors[index].task.resume(io.now, outcome);
            if self.has_rules && self.actors[index].task.has_submissions() {
                self.take_submissions(index, io);
            }
            let actor = &mut self.actors[index];
            let (store, is_read): (usize, bool) = match (request, &mut actor.pace) {
                (Request::Read(store), _) => (store.into(), true),
                (Request::Write(store), _) => (store.into(), false),
                (Request::Frame, Pace::Timer { period, next }) => {
                    *next = next.next_tick_after(io.now, *period);
                    return self.shared.set_alarm(*next, Alarm::Actor(index));
                }
                (Request::Frame, Pace::Driver { is_ready }) => return *is_ready = true,
                (Request::Finished(Ok(())), _) => return,
                (Request::Finished(Err(error)), _) => return self.stop(index, |name| Fault::ActorFailed(name, error)),
                (Request::Stuck, _) => return self.stop(index, Fault::ActorStuck),
            };
            actor.burst = (io.now, if actor.burst.0 == io.now { actor.burst.1 + 1 } else { 1 });
            if actor.burst.1 > MOST_CALLS_AT_ONCE {
                return self.stop(index, Fault::ActorSpins);
            }
            if !is_read {
                for (entity, label) in actor.task.take_labels() {
                    io.observe(actor.lines[store].sync, Observation::Labelled { entity, label: &label });
                }
            }
            let call = Pending { store, is_read, started: io.now };
            let Answer::Now(answer) = self.put(index, call, io) else { return };
            outcome = self.complete(index, (call, false), answer, io);
        }
    }

    /// Puts a call where its line leads. If it is put off, the actor waits.
    #[inline(always)]
    fn put(&mut self, index: usize, call: Pending, io: &mut Io<'_, '_>) -> Answer {
        let actor = &self.actors[index];
        let route = actor.lines[call.store].route;
        let answer = match route {
            Route::Copy(copy) => {
                let (id, writer) = (CallId { node: self.id, caller: actor.part.0 }, self.id.workspace());
                self.copies[copy].handle(&mut self.shared, io, |replica, cx| match call.is_read {
                    true => replica.call(id, Call::Read, cx),
                    false => replica.call(id, Call::Write { writer, writes: &actor.task.writes() }, cx),
                })
            }
            Route::Remote(node) => self.transmit(index, call, node, io),
            Route::Held => Answer::Later,
        };
        if answer == Answer::Later {
            let actor = &mut self.actors[index];
            actor.waiting = Some((call, route));
            let caller = Caller { actor: actor.part, store: call.store };
            let observation = if call.is_read { Observation::Waiting(caller) } else { Observation::Writing(caller) };
            io.observe(actor.lines[call.store].sync, observation);
        }
        answer
    }

    /// Fills in a local read, and reports the call. A remote read has been filled in from its reply.
    #[inline(always)]
    fn complete(
        &mut self,
        index: usize,
        (call, waited): (Pending, bool),
        outcome: Outcome,
        io: &mut Io<'_, '_>,
    ) -> Outcome {
        if self.has_rules && call.is_read && outcome.is_ok() {
            self.report_shown(index, call.store, io);
        }
        let (actor, Pending { store, started, .. }) = (&self.actors[index], call);
        let (Line { route, sync }, caller) = (actor.lines[store], Caller { actor: actor.part, store });
        match (call.is_read, outcome) {
            (true, Ok(())) => {
                let view = &mut *actor.task.view(store);
                let mut source = Source { copy: None, heard: actor.last_reply };
                if let Route::Copy(copy) = route {
                    self.copies[copy].show(io.now, view);
                    source = self.copies[copy].source();
                }
                let period = if let Pace::Timer { period, .. } = actor.pace { Some(period) } else { None };
                io.observe(sync, Observation::Read { caller, waited, view, source, period });
            }
            (true, Err(_)) => {}
            (false, Ok(())) => io.observe(sync, Observation::Wrote { caller, started }),
            (false, Err(_)) => io.observe(sync, Observation::Refused(caller)),
        }
        outcome
    }

    /// Ends the wait of an actor, and runs it on.
    pub(super) fn wake(&mut self, index: usize, outcome: Outcome, io: &mut Io<'_, '_>) {
        if let Some((call, _)) = self.actors[index].waiting.take() {
            self.go_on(index, (call, true), outcome, io);
        }
    }

    /// Puts each held call again.
    pub(super) fn put_held_calls(&mut self, io: &mut Io<'_, '_>) {
        for index in 0..self.actors.len() {
            let held = self.actors[index].waiting.take_if(|(_, route)| *route == Route::Held);
            if let Some((call, Answer::Now(outcome))) = held.map(|(call, _)| (call, self.put(index, call, io))) {
                self.go_on(index, (call, false), outcome, io);
            }
        }
    }

    fn go_on(&mut self, index: usize, call: (Pending, bool), outcome: Outcome, io: &mut Io<'_, '_>) {
        let outcome = self.complete(index, call, outcome, io);
        match self.actors[index].successor.take() {
            Some(successor) => self.succeed(index, successor, io.now),
            None => self.run(index, outcome, io),
        }
    }

    /// The actor with that part, if it waits for an answer by that route.
    pub(super) fn waiter(&self, part: u32, route: Route) -> Option<usize> {
        self.actors.iter().position(|actor: &Running| actor.part.0 == part && actor.waits_on() == Some(route))
    }

    #[cold]
    fn stop(&mut self, index: usize, fault: impl FnOnce(String) -> Fault) {
        let component = self.plan.architecture().component(self.actors[index].component);
        let name = format!("{}.{}", self.plan.workspace_name(self.id().workspace()), component.name);
        self.shared.fault.get_or_insert(fault(name));
    }
}
