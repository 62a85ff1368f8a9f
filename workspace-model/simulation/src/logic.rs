//! A simulation as the rules of a store.

use std::any::TypeId;
use std::sync::Arc;

use plugsync_workspace_model::{
    DVec3, Entity, EntityId, EntityRole, Keys, Logic, Outcome, Time, View, WorkspaceId, World,
};

use crate::identity::{extent, is_teleport, match_entities};
use crate::place::{Place, Predictors};
use crate::rows::{CLOCK, Clock, Columns, WORLD, WorldRows, parts_of};
use crate::{Decoder, Encoder, Events, InputLatch, Layout, Stepper, WorldTypes, latch_bytes, seats, to_bytes};

/// The rules of a store that holds a [`Simulation`](crate::Simulation). An operation is a player's new input.
pub struct SimulationLogic {
    pub(crate) game: Arc<dyn ErasedSimulation>,
    pub(crate) columns: Columns,
    pub(crate) period: Time,
}

impl SimulationLogic {
    /// The fields of the store.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The length of a tick.
    pub fn period(&self) -> Time {
        self.period
    }

    /// Whether these are the rules of `S`.
    pub fn is_of<S: WorldTypes>(&self) -> bool {
        self.game.id() == TypeId::of::<S>()
    }

    /// A latch for one player's inputs.
    pub fn input_latch(&self) -> InputLatch {
        self.game.input_latch()
    }

    /// Whether a view has the whole world, so that a player can begin.
    pub fn is_complete(&self, view: &View) -> bool {
        self.game.is_complete(&self.rows(view))
    }

    pub(crate) fn rows<'a>(&'a self, view: &'a View) -> WorldRows<'a> {
        WorldRows::of(&self.columns, view.entities())
    }
}

impl Logic for SimulationLogic {
    type Operation = Vec<u8>;
    const STEPS: bool = true;
    const BLENDS: bool = true;
    // A game's own step may index its lists, so it must not see a world with entities missing.
    const PREDICTS_WHOLE_WORLD: bool = true;

    fn start(&self, world: &mut World<'_>) {
        self.game.start(&WorldRows::of(&self.columns, world.entities()), world);
    }

    fn apply(&self, input: &Vec<u8>, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        self.game.set_input(input, player, &self.columns, world).map(|()| Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        self.game.step(&WorldRows::of(&self.columns, world.entities()), world);
    }

    fn pause(&self, player: WorkspaceId, world: &mut World<'_>) {
        self.game.release_controls(player, &self.columns, world);
    }

    fn role(&self, entity: Entity<'_>) -> EntityRole {
        if self.columns.is_bookkeeping(entity) {
            EntityRole::Bookkeeping
        } else if self.columns.row(entity).place.is_required {
            EntityRole::AlwaysRelevant
        } else {
            EntityRole::Ordinary
        }
    }

    fn predicted_by(&self, player: WorkspaceId, world: &View) -> Vec<EntityId> {
        let rows = self.rows(world);
        let number = rows.seated().find(|(_, seated)| *seated == player).map(|(number, _)| number);
        let entities = rows.entities.iter().filter(|row| match row.place.predictors {
            Predictors::Everyone => true,
            Predictors::Nobody => false,
            Predictors::Owner(owner) => Some(owner.into()) == number,
        });
        let events = rows.events.iter().filter(|row| row.is_recent(rows.tick(), self.period));
        let bookkeeping = rows.parts.iter().chain(&rows.seats).chain(&rows.clock_row).chain(events);
        entities.chain(bookkeeping).map(|row| row.entity.id()).collect()
    }

    fn named_values(&self, world: &View) -> Vec<(String, String)> {
        self.game.named_values(&self.rows(world))
    }
}

/// What the rules and the bot need of a [`Simulation`](crate::Simulation), whatever its type.
pub trait ErasedSimulation: Send + Sync {
    fn id(&self) -> TypeId;
    /// For a Rust type, its path, such as `pong::Court`.
    fn name(&self) -> &str;
    fn players(&self) -> usize;
    fn tick_hz(&self) -> f64;
    /// The layout of the world. Its fingerprint covers the inputs, the events and the constants too.
    fn layout(&self) -> Layout;
    /// Whether the initial world decodes from its own encoding.
    fn round_trips(&self) -> bool;
    fn start(&self, rows: &WorldRows<'_>, world: &mut World<'_>);
    fn step(&self, rows: &WorldRows<'_>, world: &mut World<'_>);
    fn set_input(&self, input: &[u8], player: WorkspaceId, columns: &Columns, world: &mut World<'_>) -> Option<()>;
    fn release_controls(&self, player: WorkspaceId, columns: &Columns, world: &mut World<'_>);
    fn is_complete(&self, rows: &WorldRows<'_>) -> bool;
    fn named_values(&self, rows: &WorldRows<'_>) -> Vec<(String, String)>;
    fn input_latch(&self) -> InputLatch;
    fn bot_input(&self, rows: &WorldRows<'_>, player: usize) -> Option<Vec<u8>>;
    fn keys_input(&self, keys: Keys) -> Vec<u8>;
}

pub(crate) struct Erased<S: WorldTypes>(pub(crate) Box<dyn Stepper<S>>);

impl<S: WorldTypes> ErasedSimulation for Erased<S> {
    fn id(&self) -> TypeId {
        TypeId::of::<S>()
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn players(&self) -> usize {
        self.0.players()
    }

    fn tick_hz(&self) -> f64 {
        self.0.tick_hz()
    }

    fn layout(&self) -> Layout {
        let mut layout = Layout::of::<S>();
        let (input, event) = (Layout::of::<S::Input>().fingerprint, Layout::of::<S::Event>().fingerprint);
        layout.name(&format!("{input} {event} {} {}", self.0.players(), self.0.tick_hz()));
        layout.number_kinds(self.0.kinds(), &self.0.format());
        layout
    }

    fn round_trips(&self) -> bool {
        Decoder::from_bytes::<S>(&to_bytes(&S::default())).is_some()
    }

    fn start(&self, rows: &WorldRows<'_>, world: &mut World<'_>) {
        write_world(&self.0.start(), &Clock::default(), rows, world);
    }

    fn step(&self, rows: &WorldRows<'_>, world: &mut World<'_>) {
        // A player's predicted world may lack rows that have not arrived yet.
        let Some((mut state, _)) = rows.decode::<S>() else { return };
        let players = Vec::from_iter(rows.seated());
        let mut inputs = rows.inputs::<S>(world.tick(), self.0.players());
        if players != rows.clock.players {
            let only_in = |one: &[(usize, WorkspaceId)], other: &[(usize, WorkspaceId)]| {
                one.iter().filter(|player| !other.contains(player)).map(|(number, _)| *number).collect()
            };
            inputs.left = only_in(&rows.clock.players, &players);
            inputs.joined = only_in(&players, &rows.clock.players);
        }
        let mut events = Events::default();
        self.0.step(&mut state, &inputs, &mut events);

        let count = rows.clock.events.saturating_add(events.encoded.len() as u64);
        write_world(&state, &Clock { tick: world.tick(), events: count, players }, rows, world);
        rows.log_events(&events.encoded, world);
        rows.move_seats(world);
    }

    fn set_input(&self, input: &[u8], player: WorkspaceId, columns: &Columns, world: &mut World<'_>) -> Option<()> {
        Decoder::from_player::<S::Input>(input)?;
        seats::set_input::<S>(input, (player, self.0.players()), columns, world)
    }

    fn release_controls(&self, player: WorkspaceId, columns: &Columns, world: &mut World<'_>) {
        seats::release_controls::<S>(player, columns, world);
    }

    fn is_complete(&self, rows: &WorldRows<'_>) -> bool {
        rows.decode::<S>().is_some_and(|(_, is_complete)| is_complete)
    }

    fn named_values(&self, rows: &WorldRows<'_>) -> Vec<(String, String)> {
        rows.decode::<S>().map_or_else(Vec::new, |(state, _)| Encoder::named_values(&state))
    }

    fn input_latch(&self) -> InputLatch {
        InputLatch::new(to_bytes(&S::Input::default()), latch_bytes::<S::Input>)
    }

    fn bot_input(&self, rows: &WorldRows<'_>, player: usize) -> Option<Vec<u8>> {
        Some(to_bytes(&self.0.bot(&rows.decode::<S>()?.0, player)))
    }

    fn keys_input(&self, keys: Keys) -> Vec<u8> {
        to_bytes(&self.0.input_of_keys(keys))
    }
}

/// Writes whatever differs between a world and its `old` rows.
fn write_world<S: WorldTypes>(state: &S, clock: &Clock, old: &WorldRows<'_>, world: &mut World<'_>) {
    let (out, columns, period_s) = (Encoder::of_world(state, old.entities.len()), old.columns, world.period().secs());
    let extent = extent(&old.entities, &out.entities);
    let mut is_kept = vec![false; old.entities.len()];
    for (new, index) in out.entities.iter().zip(match_entities(&old.entities, &out, period_s)) {
        let index = index.filter(|index| !std::mem::replace(&mut is_kept[*index], true));
        let row = index.map(|index| &old.entities[index]);
        let id = row.map_or_else(|| world.spawn(), |row| row.entity.id());
        let mut velocity = DVec3::ZERO;
        match row {
            Some(row) if is_teleport(row, new, period_s, extent) => world.teleport(id, new.position()),
            Some(row) => velocity = (new.position() - row.entity.position()) / period_s,
            None => {}
        }
        columns.write_entity((id, row), (new, &out), if velocity.is_finite() { velocity } else { DVec3::ZERO }, world);
    }
    let gone = old.entities.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept).map(|(row, _)| row);
    for row in gone.chain(old.parts.iter().skip(parts_of(&out.bytes).count())) {
        world.despawn(row.entity.id());
    }

    let clock = postcard::to_stdvec(clock).unwrap_or_default();
    let parts =
        parts_of(&out.bytes).zip(0..).map(|(bytes, index)| (WORLD, index, old.parts.get(index as usize), bytes));
    for (kind, index, row, bytes) in parts.chain([(CLOCK, 0, old.clock_row.as_ref(), &clock[..])]) {
        let id = row.map_or_else(|| world.spawn(), |row| row.entity.id());
        columns.write_state((id, row), (kind, Place { index, ..Place::default() }), bytes, world);
    }
}
