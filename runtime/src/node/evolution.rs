//! Changes to a node that is running: another plan, or another loop for an actor.

use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Actor, CallError, Keys, Task, Time};

use super::actors::Pace;
use super::{Alarm, Io, Node};
use crate::{Fault, Outbox, Probe};

impl Node {
    /// Changes to a plan that [follows](Plan::followed_by) the present one.
    ///
    /// Every node must get every plan, and get it before any message that another node sends under it.
    pub fn evolve(
        &mut self,
        now: Time,
        plan: Arc<Plan>,
        outbox: &mut Outbox,
        probe: Option<&mut (dyn Probe + '_)>,
    ) -> Result<(), Fault> {
        self.plan.architecture().check_successor(plan.architecture()).map_err(|_| Fault::NotASuccessor)?;
        let earlier = std::mem::replace(&mut self.plan, Arc::clone(&plan));
        let is_amended = |store: &ComponentId| {
            plan.architecture().schema(*store).is_some_and(|it| earlier.architecture().amends(plan.architecture(), it))
        };
        for index in 0..self.actors.len() {
            let running = &mut self.actors[index];
            let [old, new] = [&earlier, &plan].map(|plan| plan.architecture().actor(running.component));
            let (Some((old, new)), Pace::Timer { period, .. }) = (old.zip(new), &mut running.pace) else { continue };
            *period = new.period();
            // A behaviour was prepared for its stores' rules, and may hold on to them.
            if old.behaviour != new.behaviour || new.calls.iter().any(is_amended) {
                let successor = Task::new(&new.prepared, running.relaunch(new, self.id, now));
                self.succeed(index, successor, now);
            }
        }
        let io = &mut Io { now, node: self.id, outbox, probe };
        for sync in (0..self.swaps.len()).filter(|sync| earlier.epochs()[*sync] != plan.epochs()[*sync]) {
            self.start_swap(sync, is_amended(&plan.architecture().syncs[sync].authority), io);
        }
        for copy in self.copies.iter_mut().filter(|copy| copy.post.sync.is_none()) {
            plan.architecture().schema(copy.component).into_iter().for_each(|schema| copy.store.amend(schema));
        }
        self.settle(io)
    }

    /// Gives one of this node's actors a loop whose frames the driver starts, with [`frame`](Self::frame).
    pub fn take_over<F: Future<Output = Result<(), CallError>> + 'static>(
        &mut self,
        now: Time,
        actor: ComponentId,
        body: impl FnOnce(Actor) -> F,
    ) -> Result<(), Fault> {
        let index = self.actors.iter().position(|running| running.component == actor);
        let (index, declared) = index.zip(self.plan.architecture().actor(actor)).ok_or(Fault::NotInPlan)?;
        let successor = Task::of(body, self.actors[index].relaunch(declared, self.id, now));
        self.actors[index].pace = Pace::Driver { is_ready: false };
        self.succeed(index, successor, now);
        Ok(())
    }

    /// Starts a frame of each actor that was [taken over](Self::take_over), unless it waits for a call.
    ///
    /// What it has submitted goes on its way even then.
    pub fn frame(&mut self, now: Time, outbox: &mut Outbox, probe: Option<&mut (dyn Probe + '_)>) -> Result<(), Fault> {
        let io = &mut Io { now, node: self.id, outbox, probe };
        for index in 0..self.actors.len() {
            self.take_submissions(index, io);
            if let Pace::Driver { is_ready: is_ready @ true } = &mut self.actors[index].pace {
                *is_ready = false;
                self.run(index, Ok(()), io);
            }
        }
        self.settle(io)
    }

    /// Tells one of this node's actors what the person who steers it holds down.
    pub fn press(&self, actor: ComponentId, keys: Keys) {
        self.actors.iter().filter(|running| running.component == actor).for_each(|running| running.task.press(keys));
    }

    /// Gives such an actor a line that the person has typed, if any, and takes those that it has for them.
    #[doc(hidden)]
    pub fn converse(&self, actor: ComponentId, typed: Option<String>) -> Vec<String> {
        self.actors
            .iter()
            .find(|running| running.component == actor)
            .map_or_else(Vec::new, |it| it.task.converse(typed))
    }

    /// Replaces an actor's loop: at once, or else when the call that it waits for has been answered.
    pub(super) fn succeed(&mut self, index: usize, mut successor: Task, now: Time) {
        let running = &mut self.actors[index];
        if running.waiting.is_some() {
            return running.successor = Some(successor);
        }
        successor.inherit_from(&running.task);
        running.task = successor;
        self.shared.timers.cancel(|alarm| matches!(alarm, Alarm::Actor(actor) if actor == index));
        match &mut running.pace {
            Pace::Timer { .. } => self.shared.set_alarm(now, Alarm::Actor(index)),
            Pace::Driver { is_ready } => *is_ready = true,
        }
    }
}
