//! Sumo: each wrestler tries to push the others out of a ring. Only the derives are there for the network.

use plugsync::game::glam::Vec2;
use plugsync::prelude::State;

pub const RING_RADIUS: f32 = 200.0;
const WRESTLER_RADIUS: f32 = 20.0;
const TICK_S: f32 = 1.0 / 60.0;

#[derive(Debug, Clone, Default, PartialEq, State)]
pub struct Ring {
    pub wrestlers: Vec<Wrestler>,
}

#[derive(Debug, Clone, Default, PartialEq, State)]
pub struct Wrestler {
    #[state(position)]
    pub position: Vec2,
    #[state(velocity)]
    pub velocity: Vec2,
    pub player: usize,
    pub falls: u32,
    /// Ticks until the wrestler can charge again.
    pub cooldown: u8,
}

#[derive(Debug, Clone, Copy, Default, State)]
pub struct Input {
    pub stick: Vec2,
    pub charge: bool,
}

/// A player's wrestler has left the ring.
#[derive(Debug, Clone, Copy, PartialEq, State)]
pub struct Fall(pub usize);

impl Wrestler {
    pub fn new(player: usize, falls: u32) -> Self {
        let corner = [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y][player % 4];
        Self { position: corner * RING_RADIUS / 2.0, player, falls, ..Self::default() }
    }
}

/// Advances the ring by a tick. `inputs` has one for each player's number.
pub fn step(ring: &mut Ring, inputs: &[Input]) -> Vec<Fall> {
    for later in 1..ring.wrestlers.len() {
        let (earlier, rest) = ring.wrestlers.split_at_mut(later);
        earlier.iter_mut().for_each(|other| collide(&mut rest[0], other));
    }
    let mut falls = Vec::new();
    for wrestler in &mut ring.wrestlers {
        let Input { stick, charge } = inputs[wrestler.player];
        // A player can send any input, so the stick is clamped here.
        let stick = stick.clamp_length_max(1.0);
        wrestler.velocity = (wrestler.velocity + stick * 400.0 * TICK_S) * 0.97;
        wrestler.cooldown = wrestler.cooldown.saturating_sub(1);
        if charge && wrestler.cooldown == 0 {
            (wrestler.velocity, wrestler.cooldown) = (wrestler.velocity + stick * 250.0, 90);
        }
        wrestler.position += wrestler.velocity * TICK_S;
        if wrestler.position.length() > RING_RADIUS {
            *wrestler = Wrestler::new(wrestler.player, wrestler.falls + 1);
            falls.push(Fall(wrestler.player));
        }
    }
    falls
}

fn collide(one: &mut Wrestler, other: &mut Wrestler) {
    let (direction, distance) = (other.position - one.position).normalize_and_length();
    let closing = (one.velocity - other.velocity).dot(direction);
    if distance < 2.0 * WRESTLER_RADIUS && closing > 0.0 {
        one.velocity -= direction * closing;
        other.velocity += direction * closing;
    }
}

/// The computer's play: it runs at the nearest opponent, and charges when it is close.
pub fn attack(ring: &Ring, player: usize) -> Input {
    let Some(own) = ring.wrestlers.iter().find(|it| it.player == player) else { return Input::default() };
    let others = ring.wrestlers.iter().filter(|it| it.player != player).map(|it| it.position - own.position);
    let offset = others.min_by(|one, other| one.length().total_cmp(&other.length())).unwrap_or_default();
    // The stick has eight directions, as keys do.
    Input { stick: (offset.normalize_or_zero() * 1.3).round(), charge: offset.length() < 4.0 * WRESTLER_RADIUS }
}
