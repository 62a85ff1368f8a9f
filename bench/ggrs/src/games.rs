//! The games of two examples, with a scripted stick for input.

#[path = "../../../examples/sumo/game.rs"]
#[expect(dead_code, reason = "the script takes the place of the bot")]
mod sumo;
#[path = "../../../examples/cars/src/yard.rs"]
mod yard;

use std::cell::Cell;

use plugsync::game::glam::Vec2;
use plugsync::prelude::*;
use rapier2d::prelude::PhysicsWorld;

thread_local! {
    pub static STEPS: Cell<u32> = const { Cell::new(0) };
    /// The tick of the contender that is running.
    pub static TICK: Cell<u32> = const { Cell::new(0) };
}

/// ggrs saves a game by cloning it.
pub trait BenchGame: Simulation<Input = i8, Event = ()> + Clone {
    const NAME: &str;
}

/// The second player's stick changes in every tick, and reverses every two seconds.
pub fn stick_of(player: usize) -> i8 {
    let direction = if (TICK.get() / 120).is_multiple_of(2) { 1 } else { -1 };
    let strength = if player == 1 { 1 + (TICK.get() % 2) as i8 } else { 0 };
    direction * strength
}

#[derive(Clone, State)]
pub struct Sumo(sumo::Ring);

impl Default for Sumo {
    fn default() -> Self {
        Self(sumo::Ring { wrestlers: (0..4).map(|player| sumo::Wrestler::new(player, 0)).collect() })
    }
}

impl BenchGame for Sumo {
    const NAME: &str = "Sumo";
}

impl Simulation for Sumo {
    type Input = i8;
    type Event = ();
    const PLAYERS: usize = 2;

    fn step(&mut self, sticks: &Inputs<i8>, _: &mut Events<()>) {
        STEPS.set(STEPS.get() + 1);
        let input = |stick: i8| sumo::Input { stick: Vec2::X * f32::from(stick) / 2.0, charge: false };
        sumo::step(&mut self.0, &[sticks[0], sticks[1], 1, -1].map(input));
    }

    fn bot(&self, player: usize) -> i8 {
        stick_of(player)
    }
}

#[derive(State)]
pub struct Cars(yard::Yard);

impl Default for Cars {
    fn default() -> Self {
        let mut yard = yard::Yard::default();
        (0..2).for_each(|player| yard.join(player));
        Self(yard)
    }
}

impl Clone for Cars {
    fn clone(&self) -> Self {
        let old = &self.0.physics;
        let physics = PhysicsWorld {
            islands: old.islands.clone(),
            broad_phase: old.broad_phase.clone(),
            narrow_phase: old.narrow_phase.clone(),
            bodies: old.bodies.clone(),
            colliders: old.colliders.clone(),
            ..PhysicsWorld::default()
        };
        Self(yard::Yard { physics, bodies: self.0.bodies.clone() })
    }
}

impl BenchGame for Cars {
    const NAME: &str = "Cars with rapier";
}

impl Simulation for Cars {
    type Input = i8;
    type Event = ();
    const PLAYERS: usize = 2;

    /// The first car drives to and fro by itself.
    fn step(&mut self, sticks: &Inputs<i8>, events: &mut Events<()>) {
        STEPS.set(STEPS.get() + 1);
        let throttles = [if (sticks.tick() / 200).is_multiple_of(2) { 1 } else { -1 }, sticks[1]];
        let inputs = Inputs::new(sticks.tick(), throttles.map(|throttle| yard::Controls { throttle, jump: false }));
        self.0.step(&inputs, events);
    }

    fn bot(&self, player: usize) -> i8 {
        stick_of(player)
    }
}
