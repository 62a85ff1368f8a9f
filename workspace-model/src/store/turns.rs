//! A store under rules: it changes one turn at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Store;
use crate::rules::Purview;
use crate::{
    CallError, Effect, EntityId, Footprint, Instances, Master, NodeId, Operation, Outcome, Rulebook, Schema, Tick,
};
use crate::{Time, Turn, View, WorkspaceId, World, Write, Writes, limits};

/// What the rules need of a store besides its entities.
#[derive(Debug, Clone)]
pub(super) struct Chronicle {
    authority: NodeId,
    /// Whether other nodes are masters too. The rules may then write any entity, and the caller sees to who commits that.
    is_shared: bool,
    instances: Option<Arc<Instances>>,
    /// How many ticks back an operation may be judged.
    hindsight: usize,
    /// The world as each of the last steps left it, oldest first.
    past: VecDeque<Arc<View>>,
}

impl Default for Chronicle {
    fn default() -> Self {
        let (is_shared, instances, hindsight, past) = Default::default();
        Self { authority: NodeId::from((0, 0, 0)), is_shared, instances, hindsight, past }
    }
}

/// What spawns for the authority. With the copy of an instanced area, it gives the part of a node's id that no real node has.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    Start,
    Step,
    Leave,
}

impl Origin {
    const KINDS: u32 = 3;

    fn part(self, copy: u32) -> u16 {
        (limits::PARTS as u32 + copy * Self::KINDS + self as u32) as u16
    }

    /// The copy that an entity was spawned for, unless a player or an actor spawned it.
    pub(crate) fn copy_of(id: EntityId) -> Option<u32> {
        u32::from(id.spawner.part()).checked_sub(limits::PARTS as u32).map(|part| part / Self::KINDS)
    }
}

impl Store {
    /// An empty copy. If its type has rules, `authority` is the master of all, and they can look back by `hindsight`.
    pub fn under(authority: NodeId, schema: Arc<Schema>, hindsight: Time) -> Self {
        let ticks = schema.rules().filter(|_| hindsight > Time::ZERO).map_or(0, |rules| rules.tick_at(hindsight) + 1);
        Self {
            chronicle: Chronicle { authority, hindsight: ticks as usize, ..Chronicle::default() },
            ..Self::new(schema)
        }
    }

    /// The same store, whose rules run apart in each copy of some areas.
    #[must_use]
    #[doc(hidden)]
    pub fn instanced(mut self, instances: Option<Arc<Instances>>) -> Self {
        self.chronicle.instances = instances;
        self
    }

    /// Makes this the copy of one master among several.
    pub fn share(&mut self, node: NodeId) {
        (self.chronicle.authority, self.chronicle.is_shared) = (node, true);
    }

    /// Another copy on the same terms, which is empty.
    pub fn emptied(&self) -> Self {
        let chronicle =
            Chronicle { past: VecDeque::new(), instances: self.chronicle.instances.clone(), ..self.chronicle };
        Self { chronicle, ..Self::new(Arc::clone(self.view().schema())) }
    }

    /// Puts the store under the rules of `schema`, which has the same fields.
    #[doc(hidden)]
    pub fn amend(&mut self, schema: &Arc<Schema>) {
        self.states.view.amend(schema);
    }

    /// Lets the type's rules, if it has any, fill this empty store.
    pub fn found(&mut self, now: Time) -> Result<(), CallError> {
        let Some(rules) = self.view().schema().rules().cloned() else { return Ok(()) };
        let writes = self.in_each_copy(&rules, (Origin::Start, 0), |world| rules.logic.start(world));
        self.check_turn(&writes)?;
        self.apply(&writes, Master::first(self.chronicle.authority), now);
        self.set_tick(rules.tick_at(now));
        Ok(())
    }

    /// Runs the rules for a turn, and changes nothing. `seen` stands in for the past that an operation's sender saw.
    pub fn evaluate(&self, turn: &Turn, seen: Option<&View>) -> Effect {
        let Some(rules) = self.view().schema().rules() else { return Effect::refusal(CallError::NoRules) };
        let writes = match turn {
            Turn::Refusal(_, why) => return Effect::refusal(*why),
            Turn::Act(operation) => return self.judge(rules, operation, seen).unwrap_or_else(Effect::refusal),
            Turn::Step(_) if !rules.steps() => Vec::new(),
            Turn::Step(tick) => self.in_each_copy(rules, (Origin::Step, *tick), |world| {
                world.tick = *tick;
                rules.logic.step(world);
            }),
            Turn::Leave(player @ WorkspaceId { index, instance }) => {
                let (occasion, copy) = (u64::from(*index) << 32 | u64::from(*instance), self.copy_for(*player));
                let mut world = self.world(rules, self.first_spawn((Origin::Leave, occasion), copy), copy);
                rules.logic.leave(*player, &mut world);
                // Whatever a player has done to the world, its leaving must not end the game.
                match self.check_step(&world.writes.all) {
                    Ok(()) => world.writes.all,
                    Err(_) => self.owned_by(*player).filter(|id| id.is_of(*player)).map(Write::Despawn).collect(),
                }
            }
            Turn::Pause(player) => {
                let copy = self.copy_for(*player);
                let mut world = self.world(rules, self.first_spawn((Origin::Leave, 0), copy), copy);
                rules.logic.pause(*player, &mut world);
                let is_fit = within_spawns(&world.writes.all, 0).and_then(|()| self.check_turn(&world.writes.all));
                is_fit.map_or_else(|_| Vec::new(), |()| world.writes.all)
            }
        };
        self.check_step(&writes).map_or_else(Effect::refusal, |()| Effect { verdict: Ok(Outcome::Done), writes })
    }

    fn check_step(&self, writes: &[Write]) -> Result<(), CallError> {
        within_spawns(writes, limits::SPAWNS_BY_STEP).and_then(|()| self.check_turn(writes))
    }

    fn check_turn(&self, writes: &[Write]) -> Result<(), CallError> {
        self.check_by(writes, (!self.chronicle.is_shared).then_some(self.chronicle.authority))
    }

    /// Runs the rules once for each copy. A run writes that copy's entities, and only the first spawns outside the areas.
    fn in_each_copy(&self, rules: &Rulebook, occasion: (Origin, u64), run: impl Fn(&mut World<'_>)) -> Vec<Write> {
        let writes_in = |copy| {
            let mut world = self.world(rules, self.first_spawn(occasion, copy), copy);
            run(&mut world);
            world.writes.all
        };
        let Some(instances) = &self.chronicle.instances else { return writes_in(0) };
        let kept_in = |copy| {
            let mut writes = writes_in(copy);
            Write::retain(&mut writes, self.view().schema(), |id, spawned_at| {
                instances.copy_of(id) == copy && spawned_at.is_none_or(|at| copy == 0 || instances.covers(at, 0.0))
            });
            writes
        };
        (0..instances.copies()).flat_map(kept_in).collect()
    }

    fn copy_for(&self, player: WorkspaceId) -> u32 {
        self.chronicle.instances.as_ref().map_or(0, |instances| instances.copy_for(player))
    }

    fn judge(&self, rules: &Rulebook, operation: &Operation, seen: Option<&View>) -> Result<Effect, CallError> {
        let (footprint, seen) = (rules.touches(&operation.bytes)?, seen.unwrap_or_else(|| self.as_of(operation.seen)));
        let mut world = self.world(rules, *operation.id.spawns().start(), self.copy_for(operation.id.player));
        (world.seen, world.purview.footprint) = (seen, footprint.as_ref());
        let outcome = rules.logic.apply(&operation.bytes, operation.id.player, &mut world).ok_or(CallError::Refused)?;
        let writes = world.writes.all;
        self.vet(operation, footprint.as_ref(), &writes).map(|()| Effect { verdict: Ok(outcome), writes })
    }

    /// Checks that writes are ones that an operation could make here, without running the rules.
    pub fn vet(&self, operation: &Operation, footprint: Option<&Footprint>, writes: &[Write]) -> Result<(), CallError> {
        let spawns = operation.id.spawns();
        let may_write = |id: &EntityId| footprint.is_none_or(|footprint| footprint.writes().binary_search(id).is_ok());
        within_spawns(writes, limits::SPAWNS_BY_OPERATION)?;
        let is_allowed = |write: &Write| {
            spawns.contains(&write.entity()) || (!matches!(write, Write::Spawn(_)) && may_write(&write.entity()))
        };
        if !writes.iter().all(is_allowed) {
            return Err(CallError::Untouched);
        }
        self.check_turn(writes)
    }

    /// Applies a turn's checked writes. `vacated` learns of each row that goes, just before it does.
    pub fn enact(&mut self, turn: &Turn, writes: &[Write], now: Time, mut vacated: impl FnMut(usize)) {
        let master = Master::first(self.chronicle.authority);
        for piece in writes.chunk_by(|_, next| !matches!(next, Write::Despawn(_))) {
            if let [Write::Despawn(id), ..] = piece {
                self.row(*id).into_iter().for_each(&mut vacated);
            }
            self.apply(piece, master, now);
        }
        if let Turn::Step(tick) = turn {
            self.set_tick(*tick);
            if self.chronicle.hindsight > 0 {
                self.remember(self.view().clone());
            }
        }
    }

    /// Evaluates a turn, and enacts it.
    pub fn play(&mut self, turn: &Turn, seen: Option<&View>, now: Time) -> Effect {
        let effect = self.evaluate(turn, seen);
        self.enact(turn, &effect.writes, now, drop);
        effect
    }

    /// Plays a turn of a serial run, beside the authority, whose copy is now at `tick`.
    pub fn replay(&mut self, turn: &Turn, tick: Tick, now: Time) -> Effect {
        // Until its first step, the authority is at whatever tick it started in.
        if !matches!(turn, Turn::Step(_)) {
            self.set_tick(tick);
        }
        self.play(turn, None, now)
    }

    /// Gives entities the values that a view has for them, whatever their age, and adds those that are not here.
    pub fn overwrite(&mut self, view: &View, now: Time) {
        for entity in view.entities() {
            let row = self.insert(entity.id(), Master::first(self.chronicle.authority));
            self.states.view.set_row(row, entity);
            self.states.written.iter_mut().for_each(|times| times[row] = now);
            self.changes.mark(row);
        }
    }

    /// Says which tick the entities are of.
    pub fn set_tick(&mut self, tick: Tick) {
        self.states.view.set_tick(tick);
    }

    /// The worlds that lag compensation can go back to, oldest first.
    pub fn past(&self) -> impl ExactSizeIterator<Item = &View> {
        self.chronicle.past.iter().map(|view| &**view)
    }

    /// Adds the newest of them.
    pub fn remember(&mut self, world: View) {
        let Chronicle { past, hindsight, .. } = &mut self.chronicle;
        past.push_back(Arc::new(world));
        past.drain(..past.len().saturating_sub(*hindsight));
    }

    /// A claim to have seen further back than the window gets the window's edge.
    fn as_of(&self, tick: Tick) -> &View {
        let past = &self.chronicle.past;
        let earlier = past.get(past.partition_point(|view| view.tick() < tick)).filter(|_| tick < self.view().tick());
        earlier.map_or(self.view(), |view| view)
    }

    fn first_spawn(&self, (origin, occasion): (Origin, u64), copy: u32) -> EntityId {
        let spawner = NodeId::new(self.chronicle.authority.workspace(), origin.part(copy));
        EntityId { spawner, counter: occasion.wrapping_mul(limits::SPAWNS_BY_STEP as u64) }
    }

    fn world(&self, rules: &Rulebook, next_spawn: EntityId, copy: u32) -> World<'_> {
        let (tick, period) = (if rules.steps() { self.view().tick() } else { 0 }, rules.period());
        let purview = Purview { footprint: None, copy: self.chronicle.instances.as_deref().map(|all| (all, copy)) };
        World { store: self, seen: self.view(), purview, tick, period, next_spawn, writes: Writes::new() }
    }
}

fn within_spawns(writes: &[Write], most: usize) -> Result<(), CallError> {
    let spawns = writes.iter().filter(|write| matches!(write, Write::Spawn(_))).count();
    if spawns > most { Err(CallError::TooManySpawns) } else { Ok(()) }
}
