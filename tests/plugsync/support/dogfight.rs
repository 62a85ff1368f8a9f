//! A simulation with every kind of field: ships in a map, bullets in a list, and an enum of pick-ups.

use std::collections::BTreeMap;

use plugsync::game::glam::Vec2;
use plugsync::prelude::*;

pub const TICK_S: f32 = 1.0 / 60.0;
pub const BULLET_SPEED: f32 = 300.0;
/// The world wraps around at this size.
const SIZE: f32 = 600.0;

#[derive(Debug, Clone, Default, PartialEq, State)]
pub struct Dogfight {
    pub ships: BTreeMap<usize, Ship>,
    pub bullets: Vec<Bullet>,
    pub pick_up: Option<PickUp>,
    /// Each number that has joined or, as its complement, left.
    pub log: Vec<i32>,
    pub shots: u32,
}

#[derive(Debug, Clone, Default, PartialEq, State)]
pub struct Ship {
    #[state(position)]
    pub at: Vec2,
    #[state(rotation)]
    pub heading: f32,
    #[state(owner)]
    pub pilot: usize,
    pub gun: Gun,
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, State)]
pub struct Gun {
    pub cooldown: u8,
    pub fired: u32,
}

#[derive(Debug, Clone, PartialEq, State)]
pub struct Bullet {
    #[state(position)]
    pub at: Vec2,
    #[state(velocity)]
    pub velocity: Vec2,
    pub number: u32,
    pub ticks_left: u8,
}

#[derive(Debug, Clone, PartialEq, State)]
#[state(interpolated)]
pub enum PickUp {
    Health(#[state(position)] (i32, i32)),
    Ammo {
        #[state(position)]
        at: [f64; 2],
        rounds: u16,
    },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, State)]
pub struct Controls {
    pub stick: Vec2,
    pub fire: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, State)]
pub enum Happening {
    /// A pilot's shot, with how many that pilot had fired before.
    Shot(usize, u32),
    Hit {
        pilot: usize,
    },
}

impl Simulation for Dogfight {
    type Input = Controls;
    type Event = Happening;
    const PLAYERS: usize = 4;

    fn join(&mut self, pilot: usize) {
        let at = Vec2::new(200.0 + 60.0 * pilot as f32, 300.0);
        self.ships.insert(pilot, Ship { at, pilot, name: format!("ship {pilot}"), ..Ship::default() });
        self.log.push(pilot as i32);
    }

    fn leave(&mut self, pilot: usize) {
        self.ships.remove(&pilot);
        self.log.push(!(pilot as i32));
    }

    fn step(&mut self, inputs: &Inputs<Controls>, events: &mut Events<Happening>) {
        for (pilot, controls) in inputs.players() {
            let ship = self.ships.get_mut(&pilot).unwrap();
            ship.at = (ship.at + controls.stick * 120.0 * TICK_S).rem_euclid(Vec2::splat(SIZE));
            ship.heading += controls.stick.x * TICK_S;
            ship.gun.cooldown = ship.gun.cooldown.saturating_sub(1);
            if controls.fire && ship.gun.cooldown == 0 {
                let direction = if pilot % 2 == 0 { Vec2::X } else { Vec2::NEG_X };
                let (velocity, ticks_left) = (direction * BULLET_SPEED, 20 + 15 * (self.shots % 3) as u8);
                self.bullets.push(Bullet { at: ship.at + direction * 25.0, velocity, number: self.shots, ticks_left });
                events.emit(Happening::Shot(pilot, ship.gun.fired));
                ship.gun = Gun { cooldown: 6, fired: ship.gun.fired + 1 };
                self.shots += 1;
            }
        }
        self.bullets.retain_mut(|bullet| {
            bullet.at += bullet.velocity * TICK_S;
            bullet.ticks_left -= 1;
            let hit = self.ships.values().find(|ship| ship.at.distance(bullet.at) < 15.0);
            events.extend(hit.map(|ship| Happening::Hit { pilot: ship.pilot }));
            hit.is_none() && bullet.ticks_left > 0
        });
        self.pick_up = match inputs.tick() / 100 % 3 {
            0 => None,
            1 => Some(PickUp::Health((10, -20))),
            _ => Some(PickUp::Ammo { at: [0.1, 500.0], rounds: 30 }),
        };
    }
}

/// Turns at every third of a second or so, and fires in bursts.
pub fn zigzag(pilot: usize, game: &mut Game<Dogfight>) {
    let phase = game.tick() / (17 + 3 * pilot as u64);
    let stick = [Vec2::Y, Vec2::X, Vec2::NEG_Y, Vec2::NEG_X][phase as usize % 4];
    game.set_input(Controls { stick, fire: !phase.is_multiple_of(3) });
}

pub fn idle(_: usize, game: &mut Game<Dogfight>) {
    game.set_input(Controls::default());
}
