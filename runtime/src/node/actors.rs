//! The actors on a node.

mod running;

use std::cell::Cell;
use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;

use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, NodeId, Seed, Time};

use super::copies::{StoreCopies, StoreCopy};
use super::events::{EventQueues, Wakeup};
use super::topology::NodeTopology;
use running::ActorOrigin;
pub(super) use running::{CallRoute, PendingCall, RunningActor};

/// No honest node counts this far, and counting on from here cannot overflow.
const MAX_ADOPTED_COUNTER: u64 = u64::MAX / 2;

/// The actors in the order of their declaration. An actor's index never changes.
pub(super) struct Actors {
    running: Vec<RunningActor>,
    /// The counter in the id of the next entity that any actor on this node spawns.
    spawn_counter: Rc<Cell<u64>>,
}

impl Actors {
    /// Creates the actors that `plan` puts on a node, routes their calls, and schedules their first run for `now`.
    pub(super) fn start(
        plan: &Plan,
        node: NodeId,
        seed: Seed,
        now: Time,
        copies: &mut StoreCopies,
        events: &mut EventQueues,
    ) -> Self {
        let spawn_counter = Rc::default();
        let mut running = Vec::new();
        for (id, component) in plan.architecture().components().filter(|(id, _)| plan.home(*id) == RoleId::of(node)) {
            let Some(declared) = plan.architecture().actor(id) else { continue };
            let origin = ActorOrigin { node, seed: seed.named(&component.name), spawned: Rc::clone(&spawn_counter) };
            let mut actor = RunningActor::new(running.len(), plan, id, declared, origin, now);
            actor.route_all(plan, copies);
            events.set_timer(now, Wakeup::Actor(running.len()));
            running.push(actor);
        }
        Self { running, spawn_counter }
    }

    #[inline]
    pub(super) fn indices(&self) -> Range<usize> {
        0..self.running.len()
    }

    pub(super) fn of_component(&self, component: ComponentId) -> Option<&RunningActor> {
        self.running.iter().find(|actor| actor.component() == component)
    }

    pub(super) fn of_component_mut(&mut self, component: ComponentId) -> Option<&mut RunningActor> {
        self.running.iter_mut().find(|actor| actor.component() == component)
    }

    /// The index of the actor that is `part` of the plan, if it is waiting for an answer along `route`.
    #[inline]
    pub(super) fn find_waiting(&self, part: u32, route: CallRoute) -> Option<usize> {
        self.running.iter().position(|actor| actor.part().0 == part && actor.is_waiting_on(route))
    }

    /// Routes every actor's calls on a connector as `plan` says.
    pub(super) fn reroute(&mut self, plan: &Plan, sync: usize, copies: &mut StoreCopies) {
        for actor in &mut self.running {
            actor.route_connector(plan, Some(sync), copies);
        }
    }

    /// Sends every actor's calls on a connector along `route`, whatever the plan says.
    pub(super) fn divert(&mut self, sync: usize, route: CallRoute) {
        for actor in &mut self.running {
            actor.divert(sync, route);
        }
    }

    /// Gives each actor the rate and the behaviour that it has in the `new` plan.
    pub(super) fn on_new_plan(&mut self, old: &Plan, new: &Plan, now: Time, events: &mut EventQueues) {
        for actor in &mut self.running {
            actor.on_new_plan(old, new, now, events);
        }
    }

    /// Gives the actors the entities that this node spawned in an earlier run of a stored world. New spawns are counted
    /// from `first`, or from above the highest stored counter if that is more.
    pub(super) fn adopt_stored_entities(&mut self, first: u64, topology: &NodeTopology, copies: &StoreCopies) {
        self.spawn_counter.set(first);
        for copy in copies.iter().filter(|copy| !copy.has_rules()) {
            self.adopt_from(copy, topology);
        }
    }

    /// [Adopts](Self::adopt) the entities in a copy that this node has spawned.
    pub(super) fn adopt_from(&mut self, copy: &StoreCopy, topology: &NodeTopology) {
        let node = topology.id();
        let spawned_here = Vec::from_iter(copy.store().owned_by(node.workspace()).filter(|id| id.spawner == node));
        self.adopt(copy.component(), &spawned_here, topology.plan());
    }

    /// Gives an actor some `entities` of a store, which this node spawned in an earlier run or visit. New spawns get
    /// higher counters than theirs.
    pub(super) fn adopt(&mut self, store: ComponentId, entities: &[EntityId], plan: &Plan) {
        let next_counters = entities.iter().map(|id| id.counter.min(MAX_ADOPTED_COUNTER) + 1);
        self.spawn_counter.set(next_counters.fold(self.spawn_counter.get(), u64::max));
        // A store does not record which actor spawned an entity, so all go to the actor that keeps the most there.
        let entities_kept = |actor: &RunningActor| {
            let declared = plan.architecture().actor(actor.component())?;
            Some(declared.prepared.max_entities_in(declared.calls.iter().position(|called| *called == store)?))
        };
        let candidates = self.running.iter().rev().filter_map(|actor| Some((entities_kept(actor)?, actor)));
        if let Some((_, actor)) = candidates.max_by_key(|(kept, _)| *kept) {
            actor.task().adopt(entities.iter().copied());
        }
    }
}

impl Index<usize> for Actors {
    type Output = RunningActor;

    #[inline]
    fn index(&self, actor: usize) -> &RunningActor {
        &self.running[actor]
    }
}

impl IndexMut<usize> for Actors {
    #[inline]
    fn index_mut(&mut self, actor: usize) -> &mut RunningActor {
        &mut self.running[actor]
    }
}
