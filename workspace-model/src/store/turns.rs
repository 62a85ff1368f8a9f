//! Runs a type's rules on a store, which then changes one turn at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use super::Store;
use super::rules_state::RulesState;
use crate::rules::{ReadSet, Reads, WorldFilter};
use crate::spawn_origin::SpawnOrigin;
use crate::{
    CallError, Effect, EntityId, Footprint, Instances, Master, NodeId, Operation, Outcome, Rulebook, Schema, Tick,
};
use crate::{Time, Turn, View, WorkspaceId, World, Write, Writes, limits};

impl Store {
    /// An empty store. If its type has rules, `authority` is the master of every entity, and lag compensation can
    /// rewind by up to `max_rewind`.
    pub fn under(authority: NodeId, schema: Arc<Schema>, max_rewind: Time) -> Self {
        let ticks = schema.rules().filter(|_| max_rewind > Time::ZERO).map_or(0, |rules| rules.tick_at(max_rewind) + 1);
        Self {
            rules_state: RulesState { authority, rewind_ticks: ticks as usize, ..RulesState::default() },
            ..Self::new(schema)
        }
    }

    /// Makes the store's rules run separately in each copy of the instanced areas.
    #[must_use]
    #[doc(hidden)]
    pub fn instanced(mut self, instances: Option<Arc<Instances>>) -> Self {
        self.rules_state.instances = instances;
        self
    }

    /// Declares that the store is on `node`, which is one of several masters.
    pub fn share(&mut self, node: NodeId) {
        self.rules_state.authority = node;
        self.rules_state.is_shared = true;
    }

    /// Makes this copy the start of a player's prediction from `tick`. Entities that later steps have spawned are
    /// removed, since the prediction will spawn them again.
    #[doc(hidden)]
    pub fn begin_prediction(&mut self, player: WorkspaceId, tick: Tick) {
        self.rules_state.predicted_for = Some(player);
        let is_later = |id: &&EntityId| SpawnOrigin::is_step(**id) && id.counter / limits::SPAWNS_BY_STEP as u64 > tick;
        for id in Vec::from_iter(self.view().ids().iter().filter(is_later).copied()) {
            self.remove(id);
        }
    }

    pub(crate) fn predicted_for(&self) -> Option<WorkspaceId> {
        self.rules_state.predicted_for
    }

    /// An empty store with the same schema and settings.
    pub fn emptied(&self) -> Self {
        let rules_state =
            RulesState { past: VecDeque::new(), instances: self.rules_state.instances.clone(), ..self.rules_state };
        Self { rules_state, ..Self::new(Arc::clone(self.view().schema())) }
    }

    /// Switches the store to the rules of `schema`, which must have the same fields.
    #[doc(hidden)]
    pub fn set_schema(&mut self, schema: &Arc<Schema>) {
        self.states.view.set_schema(schema);
    }

    /// Creates the initial world: runs [`Logic::start`](crate::Logic::start) on this empty store, if its type has
    /// rules.
    pub fn found(&mut self, now: Time) -> Result<(), CallError> {
        let Some(rules) = self.view().schema().rules().cloned() else { return Ok(()) };
        let writes =
            self.in_each_copy(&rules, (SpawnOrigin::Start, 0), Reads::Unrestricted, |world| rules.logic.start(world));
        self.check_turn(&writes)?;
        self.apply(&writes, Master::first(self.rules_state.authority), now);
        self.set_tick(rules.tick_at(now));
        Ok(())
    }

    /// Runs the rules for a turn and returns the effect, without changing the store. If `seen` is given, it is used as
    /// the world that an operation's sender saw.
    pub fn evaluate(&self, turn: &Turn, seen: Option<&View>) -> Effect {
        self.evaluate_with(turn, seen, Reads::Unrestricted)
    }

    /// [Evaluates](Self::evaluate) a turn as if the store lacked the entities whose rows are marked.
    #[doc(hidden)]
    pub fn evaluate_without(&self, turn: &Turn, is_hidden: &[bool]) -> Effect {
        self.evaluate_with(turn, None, Reads::Without(is_hidden))
    }

    /// [Evaluates](Self::evaluate) a turn, and also returns what the rules have read of the current world.
    #[doc(hidden)]
    pub fn evaluate_recording_reads(&self, turn: &Turn) -> (Effect, ReadSet) {
        let read = Mutex::default();
        let effect = self.evaluate_with(turn, None, Reads::Recorded(&read));
        (effect, read.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn evaluate_with(&self, turn: &Turn, seen: Option<&View>, reads: Reads<'_>) -> Effect {
        let Some(rules) = self.view().schema().rules() else { return Effect::refusal(CallError::NoRules) };
        let writes = match turn {
            Turn::Refusal(_, why) => return Effect::refusal(*why),
            Turn::Act(operation) => {
                return self.evaluate_operation(rules, operation, seen, reads).unwrap_or_else(Effect::refusal);
            }
            Turn::Step(_) if !rules.steps() => Vec::new(),
            Turn::Step(tick) => self.in_each_copy(rules, (SpawnOrigin::Step, *tick), reads, |world| {
                world.tick = *tick;
                rules.logic.step(world);
            }),
            Turn::Leave(player @ WorkspaceId { index, instance }) => {
                let trigger = u64::from(*index) << 32 | u64::from(*instance);
                let copy = self.copy_for(*player);
                let mut world = self.world(rules, self.first_spawn((SpawnOrigin::Leave, trigger), copy), copy, reads);
                rules.logic.leave(*player, &mut world);
                // Fall back on despawning the player's entities, so that no state of the world can make a departure end
                // the game.
                let writes = world.into_writes();
                match self.check_step(&writes) {
                    Ok(()) => writes,
                    Err(_) => self.owned_by(*player).filter(|id| id.is_of(*player)).map(Write::Despawn).collect(),
                }
            }
            Turn::Pause(player) => {
                let copy = self.copy_for(*player);
                let mut world = self.world(rules, self.first_spawn((SpawnOrigin::Leave, 0), copy), copy, reads);
                rules.logic.pause(*player, &mut world);
                let writes = world.into_writes();
                let validity = check_spawn_count(&writes, 0).and_then(|()| self.check_turn(&writes));
                validity.map_or_else(|_| Vec::new(), |()| writes)
            }
        };
        self.check_step(&writes).map_or_else(Effect::refusal, |()| Effect { verdict: Ok(Outcome::Done), writes })
    }

    fn check_step(&self, writes: &[Write]) -> Result<(), CallError> {
        check_spawn_count(writes, limits::SPAWNS_BY_STEP).and_then(|()| self.check_turn(writes))
    }

    fn check_turn(&self, writes: &[Write]) -> Result<(), CallError> {
        self.check_by(writes, (!self.rules_state.is_shared).then_some(self.rules_state.authority))
    }

    /// Runs the rules once for each copy of the instanced areas. Each run may write only its own copy's entities, and
    /// only the first may spawn outside the areas.
    fn in_each_copy(
        &self,
        rules: &Rulebook,
        trigger: (SpawnOrigin, u64),
        reads: Reads<'_>,
        run: impl Fn(&mut World<'_>),
    ) -> Vec<Write> {
        let writes_in = |copy| {
            let mut world = self.world(rules, self.first_spawn(trigger, copy), copy, reads);
            run(&mut world);
            world.writes.all
        };
        let Some(instances) = &self.rules_state.instances else { return writes_in(0) };
        let max_entities_in = |copy| {
            let mut writes = writes_in(copy);
            let children = self.spawned_children(&writes);
            Write::retain(&mut writes, self.view().schema(), |id, spawned_at| {
                let spawned_at = children.get(&id).copied().or(spawned_at);
                instances.copy_of(id) == copy && spawned_at.is_none_or(|at| copy == 0 || instances.covers(at, 0.0))
            });
            writes
        };
        (0..instances.copies()).flat_map(max_entities_in).collect()
    }

    fn copy_for(&self, player: WorkspaceId) -> u32 {
        self.rules_state.instances.as_ref().map_or(0, |instances| instances.copy_for(player))
    }

    fn evaluate_operation(
        &self,
        rules: &Rulebook,
        operation: &Operation,
        seen: Option<&View>,
        reads: Reads<'_>,
    ) -> Result<Effect, CallError> {
        let footprint = rules.touches(&operation.bytes)?;
        let seen = seen.unwrap_or_else(|| self.as_of(operation.seen));
        let mut world = self.world(rules, *operation.id.spawns().start(), self.copy_for(operation.id.player), reads);
        world.seen = seen;
        world.filter.footprint = footprint.as_ref();
        let outcome = rules.logic.apply(&operation.bytes, operation.id.player, &mut world).ok_or(CallError::Refused)?;
        let writes = world.into_writes();
        self.vet(operation, footprint.as_ref(), &writes).map(|()| Effect { verdict: Ok(outcome), writes })
    }

    /// Checks that `writes` are ones that `operation` would be allowed to make in this store, without running the
    /// rules.
    pub fn vet(&self, operation: &Operation, footprint: Option<&Footprint>, writes: &[Write]) -> Result<(), CallError> {
        let spawns = operation.id.spawns();
        let may_write = |id: &EntityId| footprint.is_none_or(|footprint| footprint.writes().binary_search(id).is_ok());
        check_spawn_count(writes, limits::SPAWNS_BY_OPERATION)?;
        let is_allowed = |write: &Write| {
            spawns.contains(&write.entity()) || (!matches!(write, Write::Spawn(_)) && may_write(&write.entity()))
        };
        if !writes.iter().all(is_allowed) {
            return Err(CallError::Untouched);
        }
        self.check_turn(writes)
    }

    /// Applies a turn's writes, which must have been checked. `on_remove` is called with each row just before it is
    /// removed.
    pub fn enact(&mut self, turn: &Turn, writes: &[Write], now: Time, mut on_remove: impl FnMut(usize)) {
        let master = Master::first(self.rules_state.authority);
        for chunk in writes.chunk_by(|_, next| !matches!(next, Write::Despawn(_))) {
            if let [Write::Despawn(id), ..] = chunk
                && let Some(row) = self.row(*id)
            {
                on_remove(row);
            }
            self.apply(chunk, master, now);
        }
        if let Turn::Step(tick) = turn {
            self.set_tick(*tick);
            if self.rules_state.rewind_ticks > 0 {
                self.remember(self.view().clone());
            }
        }
    }

    /// [Evaluates](Self::evaluate) a turn, and [applies](Self::enact) its writes.
    pub fn play(&mut self, turn: &Turn, seen: Option<&View>, now: Time) -> Effect {
        let effect = self.evaluate(turn, seen);
        self.enact(turn, &effect.writes, now, |_| {});
        effect
    }

    /// Plays a turn on a serial reference copy that runs alongside the authority, whose own copy is now at `tick`.
    pub fn replay(&mut self, turn: &Turn, tick: Tick, now: Time) -> Effect {
        // Adopt the authority's tick, because before its first step that depends on when the authority started.
        if !matches!(turn, Turn::Step(_)) {
            self.set_tick(tick);
        }
        self.play(turn, None, now)
    }

    /// Copies entities from a view regardless of write times, and adds those that the store lacks.
    pub fn overwrite(&mut self, view: &View, now: Time) {
        for entity in view.entities() {
            let row = self.insert(entity.id(), Master::first(self.rules_state.authority));
            self.states.view.set_row(row, entity);
            for times in &mut self.states.written {
                times[row] = now;
            }
            self.dirty_rows.mark(row);
        }
    }

    /// Sets the tick that the entities' state belongs to.
    pub fn set_tick(&mut self, tick: Tick) {
        self.states.view.set_tick(tick);
    }

    /// The past worlds that lag compensation can rewind to, oldest first.
    pub fn past(&self) -> impl ExactSizeIterator<Item = &View> {
        self.rules_state.past.iter().map(|view| &**view)
    }

    /// Appends a world to the [`past`](Self::past), and drops those that are too old to rewind to.
    pub fn remember(&mut self, world: View) {
        let RulesState { past, rewind_ticks, .. } = &mut self.rules_state;
        past.push_back(Arc::new(world));
        past.drain(..past.len().saturating_sub(*rewind_ticks));
    }

    /// The world at `tick`. A tick older than the rewind window is clamped to the oldest world that is kept.
    fn as_of(&self, tick: Tick) -> &View {
        let past = &self.rules_state.past;
        let earlier = past.get(past.partition_point(|view| view.tick() < tick)).filter(|_| tick < self.view().tick());
        earlier.map_or(self.view(), |view| view)
    }

    fn first_spawn(&self, (origin, trigger): (SpawnOrigin, u64), copy: u32) -> EntityId {
        let spawner = NodeId::new(self.rules_state.authority.workspace(), origin.part(copy));
        EntityId { spawner, counter: trigger.wrapping_mul(limits::SPAWNS_BY_STEP as u64) }
    }

    fn world<'a>(&'a self, rules: &Rulebook, next_spawn: EntityId, copy: u32, reads: Reads<'a>) -> World<'a> {
        let tick = if rules.steps() { self.view().tick() } else { 0 };
        let period = rules.period();
        let filter = WorldFilter {
            store: self,
            footprint: None,
            copy: self.rules_state.instances.as_deref().map(|all| (all, copy)),
            reads,
        };
        World { store: self, seen: self.view(), filter, tick, period, next_spawn, writes: Writes::new() }
    }
}

fn check_spawn_count(writes: &[Write], max: usize) -> Result<(), CallError> {
    let spawns = writes.iter().filter(|write| matches!(write, Write::Spawn(_))).count();
    if spawns > max { Err(CallError::TooManySpawns) } else { Ok(()) }
}
