//! How a game is set up.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use bevy_app::{App, Plugin, PreStartup, RunFixedMainLoop, RunFixedMainLoopSystems};
use bevy_ecs::entity::MapEntities;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use plugsync::game::Definition;
use plugsync::prelude::{Game, State};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::mirror::Mirror;
use crate::network::{ShownWorld, exchange};
use crate::registry::{MapFn, Registry};
use crate::simulation::{BevyStepper, SimulationWorld};
use crate::{
    Cancelled, Confirmed, Ended, Network, Outgoing, PlayerJoined, PlayerLeft, Predicted, Received, SendFailed, Started,
};

/// Runs once in the simulation world, when a game is hosted, to spawn what it starts with.
#[derive(ScheduleLabel, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SimulationStartup;

/// The fixed schedule of the simulation world. It runs for each tick, and again for each tick that is rolled back.
#[derive(ScheduleLabel, Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SimulationUpdate;

/// What one player does in one tick. Set the resource in `PreUpdate`, and it is sent in the same frame.
pub trait PlayerInput: Resource + State + Clone + Default {}

impl<I: Resource + State + Clone + Default> PlayerInput for I {}

/// Networks a game whose input is the resource `I`.
pub struct PlugsyncPlugin<I> {
    /// How many players the game has room for.
    pub players: usize,
    /// Ticks a second.
    pub tick_hz: f64,
    input: PhantomData<I>,
}

impl<I> PlugsyncPlugin<I> {
    /// A game for up to this many players, with 60 ticks a second.
    pub fn new(players: usize) -> Self {
        Self { players, tick_hz: 60.0, input: PhantomData }
    }
}

/// What has been registered so far.
#[derive(Resource, Default)]
struct Setup {
    registry: Registry,
    world: World,
}

impl<I: PlayerInput> Plugin for PlugsyncPlugin<I> {
    fn build(&self, app: &mut App) {
        let (players, tick_hz) = (self.players, self.tick_hz);
        app.init_resource::<I>().init_resource::<Setup>();
        app.add_message::<Started>().add_message::<Ended>().add_message::<SendFailed>();
        app.add_message::<PlayerJoined>().add_message::<PlayerLeft>();
        app.add_systems(PreStartup, move |world: &mut World| finish_setup::<I>(world, players, tick_hz));
        app.add_systems(RunFixedMainLoop, exchange::<I>.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop));
    }
}

/// Moves the simulation's schedules to its own world.
fn finish_setup<I: PlayerInput>(world: &mut World, players: usize, tick_hz: f64) {
    let schedules = [SimulationStartup.intern(), SimulationUpdate.intern()].map(|label| {
        let mut schedule = world.resource_mut::<Schedules>().remove(label).unwrap_or_else(|| Schedule::new(label));
        // Systems without an order between them then still run in the same order on every machine.
        schedule.set_executor(SingleThreadedExecutor::new());
        schedule
    });
    let setup = world.remove_resource::<Setup>().unwrap_or_default();
    let registry = Arc::new(setup.registry);
    let simulation = Mutex::new(SimulationWorld::new(setup.world, schedules, &registry));
    let definition = Definition::new(BevyStepper { players, tick_hz, registry: Arc::clone(&registry), simulation });
    world.insert_resource(Network::<I> { definition, game: Game::offline() });
    world.insert_resource(ShownWorld { registry, mirror: Mirror::default() });
}

/// Registers a game's own types. A server and its players must register the same ones, in the same order.
pub trait PlugsyncAppExt {
    /// Saves, rolls back and sends a component. Mark each of its `Entity` fields with `#[entities]`.
    ///
    /// `Transform` and `ChildOf` are always replicated, so registering them does nothing.
    fn replicate<C: Component + Clone + Serialize + DeserializeOwned>(&mut self) -> &mut Self;

    /// Likewise for a resource, which starts as its `Default`.
    fn replicate_resource<R: Resource + Clone + Default + Serialize + DeserializeOwned>(&mut self) -> &mut Self;

    /// Lets the simulation write an `E`, which reaches the main world as [`Predicted`], and then as [`Confirmed`] or
    /// [`Cancelled`].
    fn add_simulation_event<E: Message + Serialize + DeserializeOwned>(&mut self) -> &mut Self;

    /// Likewise, for an event that refers to entities.
    fn add_mapped_simulation_event<E: Message + MapEntities + Serialize + DeserializeOwned>(&mut self) -> &mut Self;

    /// Lets the main world write an [`Outgoing`] `M`, and read a [`Received`] one.
    fn add_network_message<M: Serialize + DeserializeOwned + Send + Sync + 'static>(&mut self) -> &mut Self;

    /// Likewise, for a message that refers to entities.
    fn add_mapped_network_message<M>(&mut self) -> &mut Self
    where
        M: MapEntities + Serialize + DeserializeOwned + Send + Sync + 'static;

    /// The simulation world, to give it what never changes, such as a level. That is not rolled back, or sent.
    fn simulation_world_mut(&mut self) -> &mut World;
}

fn setup(app: &mut App) -> &mut Setup {
    app.world_mut().get_resource_or_init::<Setup>().into_inner()
}

fn add_event<E: Message + Serialize + DeserializeOwned>(app: &mut App, map: MapFn<E>) -> &mut App {
    setup(app).registry.add_event(map);
    app.add_message::<Predicted<E>>().add_message::<Confirmed<E>>().add_message::<Cancelled<E>>()
}

fn add_message<M: Serialize + DeserializeOwned + Send + Sync + 'static>(app: &mut App, map: MapFn<M>) -> &mut App {
    setup(app).registry.add_message(map);
    app.add_message::<Outgoing<M>>().add_message::<Received<M>>()
}

impl PlugsyncAppExt for App {
    fn replicate<C: Component + Clone + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        setup(self).registry.add_component::<C>();
        self
    }

    fn replicate_resource<R: Resource + Clone + Default + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        setup(self).registry.add_resource::<R>();
        self.init_resource::<R>()
    }

    fn add_simulation_event<E: Message + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        add_event::<E>(self, |_, _| {})
    }

    fn add_mapped_simulation_event<E: Message + MapEntities + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        add_event::<E>(self, |event, mut mapper| event.map_entities(&mut mapper))
    }

    fn add_network_message<M: Serialize + DeserializeOwned + Send + Sync + 'static>(&mut self) -> &mut Self {
        add_message::<M>(self, |_, _| {})
    }

    fn add_mapped_network_message<M>(&mut self) -> &mut Self
    where
        M: MapEntities + Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        add_message::<M>(self, |message, mut mapper| message.map_entities(&mut mapper))
    }

    fn simulation_world_mut(&mut self) -> &mut World {
        &mut setup(self).world
    }
}
