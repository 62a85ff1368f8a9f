//! The game, seen from the side, in metres. rapier's world is one field, and each body that is drawn is an entity.

use plugsync::prelude::*;
use rapier2d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle, Vector};

pub const HALF_WIDTH: f32 = 16.0;
pub const HEIGHT: f32 = 14.0;
pub const CAR_HALF_SIZE: [f32; 2] = [1.2, 0.5];
pub const BOX_HALF_SIZE: f32 = 0.5;
pub const BALL_RADIUS: f32 = 0.9;

#[derive(State)]
pub struct Yard {
    /// Contacts, sleep states and the solver's warm start all roll back with it, and reach late joiners.
    #[state(serde)]
    pub physics: PhysicsWorld,
    pub bodies: Vec<Body>,
}

/// A copy of a rigid body's pose, which plugsync blends, smooths and measures.
#[derive(Debug, Clone, PartialEq, State)]
pub struct Body {
    #[state(position)]
    pub position: [f32; 2],
    #[state(velocity)]
    pub velocity: [f32; 2],
    #[state(rotation)]
    pub angle: f32,
    pub shape: Shape,
    #[state(serde)]
    handle: RigidBodyHandle,
}

#[derive(Debug, Clone, Copy, PartialEq, State)]
pub enum Shape {
    Car { player: usize },
    Ball,
    Box,
}

#[derive(Debug, Clone, Copy, Default, State)]
pub struct Controls {
    pub throttle: i8,
    pub jump: bool,
}

impl Default for Yard {
    fn default() -> Self {
        let mut yard = Self { physics: PhysicsWorld::new(), bodies: Vec::new() };
        let (wide, tall) = (HALF_WIDTH + 2.0, HEIGHT / 2.0 + 2.0);
        for side in [-1.0, 1.0] {
            let middle = HEIGHT / 2.0;
            let wall = ColliderBuilder::cuboid(2.0, tall).translation(Vector::new(side * wide, middle));
            let slab = ColliderBuilder::cuboid(wide, 2.0).translation(Vector::new(0.0, middle + side * tall));
            yard.physics.insert_collider(wall, None);
            yard.physics.insert_collider(slab, None);
        }
        yard.add(Shape::Ball, -4.0, 6.0);
        for row in 0..4u8 {
            for column in 0..4 - row {
                let (row, column) = (f32::from(row), f32::from(column));
                yard.add(Shape::Box, 2.0 + 1.1 * (column + row / 2.0), BOX_HALF_SIZE + row);
            }
        }
        yard
    }
}

impl Yard {
    fn add(&mut self, shape: Shape, x: f32, y: f32) {
        let collider = match shape {
            Shape::Car { .. } => ColliderBuilder::cuboid(CAR_HALF_SIZE[0], CAR_HALF_SIZE[1]).friction(0.1),
            Shape::Ball => ColliderBuilder::ball(BALL_RADIUS).density(0.1).restitution(1.0),
            Shape::Box => ColliderBuilder::cuboid(BOX_HALF_SIZE, BOX_HALF_SIZE).density(0.3),
        };
        let body = RigidBodyBuilder::dynamic().translation(Vector::new(x, y)).linear_damping(0.4);
        let (handle, _) = self.physics.insert(body, collider);
        self.bodies.push(Body { position: [x, y], velocity: [0.0; 2], angle: 0.0, shape, handle });
    }

    fn car_of(&self, player: usize) -> Option<&Body> {
        self.bodies.iter().find(|body| body.shape == Shape::Car { player })
    }
}

impl Simulation for Yard {
    type Input = Controls;
    type Event = ();
    const PLAYERS: usize = 4;

    fn step(&mut self, inputs: &Inputs<Controls>, _: &mut Events<()>) {
        for (player, controls) in inputs.players() {
            let handle = self.car_of(player).map(|car| car.handle);
            let Some(car) = handle.and_then(|handle| self.physics.bodies.get_mut(handle)) else { continue };
            let can_jump = car.linvel().y.abs() < 0.05 && car.translation().y < HEIGHT / 3.0;
            let lift = if controls.jump && can_jump { 9.0 } else { 0.0 };
            car.apply_impulse(Vector::new(0.2 * f32::from(controls.throttle.signum()), lift) * car.mass(), true);
        }
        self.physics.step();
        for body in &mut self.bodies {
            let Some(rigid) = self.physics.bodies.get(body.handle) else { continue };
            (body.position, body.velocity) = (rigid.translation().to_array(), rigid.linvel().to_array());
            body.angle = rigid.rotation().angle();
        }
    }

    fn join(&mut self, player: usize) {
        self.add(Shape::Car { player }, [-13.0, 13.0, -9.0, 9.0][player], HEIGHT - 2.0);
    }

    fn leave(&mut self, player: usize) {
        for car in self.bodies.extract_if(.., |body| body.shape == Shape::Car { player }) {
            self.physics.remove_body(car.handle);
        }
    }

    /// Drives at the ball, and jumps when it is near.
    fn bot(&self, player: usize) -> Controls {
        let Some((car, ball)) = self.car_of(player).zip(self.bodies.first()) else { return Controls::default() };
        let offset = ball.position[0] - car.position[0];
        Controls { throttle: offset.signum() as i8, jump: offset.abs() < 3.0 }
    }
}
