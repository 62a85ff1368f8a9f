//! Runs the game's systems as plugsync's step.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bevy_ecs::archetype::Archetype;
use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_time::{Fixed, Time};
use bevy_transform::components::{GlobalTransform, Transform, TransformTreeChanged};
use plugsync::game::Stepper;
use plugsync::prelude::{Events, Inputs};

use crate::mirror::Mirror;
use crate::registry::{Registry, short_name};
use crate::saving::save;
use crate::snapshot::{Encoded, Placed, SavedWorld};
use crate::{Interpolated, NetworkId, Owner, PlayerInput, PlayerJoined, PlayerLeft, Replicated, Snapshot};

/// In the simulation world, each player's input for this tick. Index it with a player's number.
#[derive(Resource)]
pub struct PlayerInputs<I: PlayerInput>(Inputs<I>);

impl<I: PlayerInput> Deref for PlayerInputs<I> {
    type Target = Inputs<I>;

    fn deref(&self) -> &Inputs<I> {
        &self.0
    }
}

pub(crate) struct BevyStepper {
    pub(crate) players: usize,
    pub(crate) tick_hz: f64,
    pub(crate) registry: Arc<Registry>,
    /// A host's server and its player take turns in one world, which keeps nothing from one tick to the next.
    pub(crate) simulation: Mutex<SimulationWorld>,
}

pub(crate) struct SimulationWorld {
    world: World,
    startup: Schedule,
    update: Schedule,
    /// The components that are saved, or that follow from those.
    known: BTreeSet<ComponentId>,
    replicated: ComponentId,
    level: Arc<EntityHashSet>,
}

impl SimulationWorld {
    pub(crate) fn new(mut world: World, [startup, update]: [Schedule; 2], registry: &Registry) -> Self {
        type BuiltIn = (NetworkId, Owner, Interpolated, ChildOf, Transform, GlobalTransform, TransformTreeChanged);
        world.init_resource::<Messages<PlayerJoined>>();
        world.init_resource::<Messages<PlayerLeft>>();
        let mut known = BTreeSet::from_iter(world.register_bundle::<BuiltIn>().explicit_components().iter().copied());
        known.extend(registry.components.iter().map(|entry| (entry.register)(&mut world)));
        let replicated = world.register_component::<Replicated>();
        assert!(
            world.query::<&Replicated>().iter(&world).next().is_none(),
            "`simulation_world_mut()` has been given a `Replicated` entity; spawn it in `SimulationStartup`"
        );
        let level = Arc::new(world.query::<Entity>().iter(&world).collect());
        Self { world, startup, update, known, replicated, level }
    }

    /// Loads a world, runs a schedule, and saves the world again. Returns the events.
    ///
    /// Every entity is spawned anew, in the order of the ids, so that a query's order within an archetype is the same on
    /// every machine.
    fn run(&mut self, saved: &mut SavedWorld, registry: &Registry, run: impl FnOnce(&mut Self)) -> Vec<Encoded> {
        for entity in Vec::from_iter(self.world.query_filtered::<Entity, With<Replicated>>().iter(&self.world)) {
            _ = self.world.try_despawn(entity);
        }
        let mut mirror = Mirror::default();
        mirror.map.level = Arc::clone(&self.level);
        mirror.apply(&mut self.world, (saved, registry), Placed::exact);
        let name = mirror.undecodable.unwrap_or_default();
        assert!(name.is_empty(), "`{name}` cannot be decoded; postcard rules out `flatten` and untagged enums");

        let unmarked = self.unmarked_entities();
        run(self);
        self.check_nothing_is_lost(unmarked);

        save(&mut self.world, registry, &mut mirror.map, saved);
        let mut events = Vec::from_iter(registry.events.iter().flat_map(|it| (it.take)(&mut self.world, &mirror.map)));
        // As with spawns, the order of writing can differ between machines.
        events.sort();
        self.world.clear_trackers();
        events
    }

    fn unmarked_entities(&self) -> u32 {
        let is_unmarked = |archetype: &&Archetype| {
            !archetype.contains(self.replicated) && archetype.iter_components().any(|id| self.known.contains(&id))
        };
        self.world.archetypes().iter().filter(is_unmarked).map(Archetype::len).sum()
    }

    /// State that is not saved would silently be missing from the next tick, or from a rollback.
    fn check_nothing_is_lost(&self, unmarked_before: u32) {
        assert!(
            self.unmarked_entities() <= unmarked_before,
            "the simulation has spawned an entity without `Replicated`; add that, or spawn it in the main world"
        );
        let in_use = self.world.archetypes().iter().filter(|it| !it.is_empty() && it.contains(self.replicated));
        let unknown =
            in_use.flat_map(Archetype::iter_components).filter(|id| *id != self.replicated && !self.known.contains(id));
        for info in unknown.filter_map(|id| self.world.components().get_info(id)) {
            assert!(
                matches!(info.relationship_accessor(), Some(RelationshipAccessor::RelationshipTarget { .. })),
                "a replicated entity has `{0}`, which is not registered; call `app.replicate::<{0}>()`, or add it in the \
                 main world",
                info.name().shortname()
            );
        }
    }

    fn begin_tick<I: PlayerInput>(&mut self, inputs: &Inputs<I>, period: Duration) {
        let mut time = Time::<Fixed>::from_duration(period);
        time.advance_to(period.saturating_mul(u32::try_from(inputs.tick().saturating_sub(1)).unwrap_or(u32::MAX)));
        time.advance_by(period);
        self.world.insert_resource(time.as_generic());
        self.world.insert_resource(time);
        self.world.insert_resource(PlayerInputs(inputs.clone()));

        let mut owned = self.world.query::<(Entity, &Owner)>();
        let of_leavers = owned.iter(&self.world).filter(|(_, owner)| inputs.left().contains(&owner.0));
        for entity in Vec::from_iter(of_leavers.map(|(entity, _)| entity)) {
            _ = self.world.try_despawn(entity);
        }
        self.world.resource_mut::<Messages<PlayerLeft>>().clear();
        self.world.resource_mut::<Messages<PlayerJoined>>().clear();
        self.world.write_message_batch(inputs.left().iter().copied().map(PlayerLeft));
        self.world.write_message_batch(inputs.joined().iter().copied().map(PlayerJoined));
    }
}

impl BevyStepper {
    fn lock(&self) -> MutexGuard<'_, SimulationWorld> {
        self.simulation.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<I: PlayerInput> Stepper<Snapshot<I>> for BevyStepper {
    fn name(&self) -> &str {
        "Bevy"
    }

    fn players(&self) -> usize {
        self.players
    }

    fn tick_hz(&self) -> f64 {
        self.tick_hz
    }

    /// Two components of one name get the numbers of their kinds, to tell them apart.
    fn kinds(&self) -> Vec<String> {
        let names = self.registry.components.iter().map(|entry| short_name(entry.name)).chain(["Transform".into()]);
        names.enumerate().fold(Vec::new(), |mut kinds, (number, name)| {
            kinds.push(if kinds.contains(&name) { format!("{name}{number}") } else { name });
            kinds
        })
    }

    fn format(&self) -> String {
        self.registry.format()
    }

    fn start(&self) -> Snapshot<I> {
        let (mut snapshot, mut simulation) = (Snapshot::default(), self.lock());
        let resets =
            self.registry.resources.iter().map(|it| it.reset).chain(self.registry.events.iter().map(|it| it.reset));
        resets.for_each(|reset| reset(&mut simulation.world));
        simulation.run(&mut snapshot.0, &self.registry, |it| it.startup.run(&mut it.world));
        snapshot
    }

    fn step(&self, snapshot: &mut Snapshot<I>, inputs: &Inputs<I>, events: &mut Events<Encoded>) {
        let mut simulation = self.lock();
        self.registry.events.iter().for_each(|entry| (entry.reset)(&mut simulation.world));
        events.extend(simulation.run(&mut snapshot.0, &self.registry, |it| {
            it.begin_tick(inputs, Duration::from_secs_f64(1.0 / self.tick_hz));
            it.update.run(&mut it.world);
        }));
    }
}
