//! The game that every program plays. `godot/` and `colyseus/` have the same one.
//!
//! Four runners follow scripted sticks. The client steers runner 0, and the server steers the others, whose coming turns
//! the client cannot know. A program is run as `server PORT LOG SEED` or `client ADDRESS LOG SEED`.

#[path = "../../../examples/loggers/movement_log.rs"]
mod movement_log;

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

pub use movement_log::MovementLog;
use serde::{Deserialize, Serialize};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

pub const RUNNERS: u8 = 4;
/// Both the tick and a client's frame.
pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// How often a server looks for packets and due ticks.
pub const SERVER_POLL: Duration = Duration::from_millis(4);
const SPEED: f32 = 200.0;
const TICKS_PER_TURN: u32 = 45;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Runner {
    pub position: [f32; 2],
    pub velocity: [f32; 2],
}

impl Runner {
    pub fn step(&mut self, stick: [i8; 2]) {
        for (axis, stick) in stick.into_iter().enumerate() {
            self.velocity[axis] += 0.1 * (SPEED * f32::from(stick.signum()) - self.velocity[axis]);
            self.position[axis] += self.velocity[axis] / 60.0;
        }
    }
}

/// The script. Its numbers stay small enough to be exact in GDScript and JavaScript too.
pub fn stick(seed: u32, runner: u8, tick: u32) -> [i8; 2] {
    let turn = (tick + 11 * u32::from(runner)) / TICKS_PER_TURN;
    let start = (seed % 65_521 + 977 * u32::from(runner) + 31 * turn) % 65_521;
    let hash = (0..3).fold(start, |hash, _| (hash * hash + 12_345) % 65_521);
    [hash % 3, hash / 3 % 3].map(|choice| choice as i8 - 1)
}

pub fn log_frame(log: &mut MovementLog, runners: impl IntoIterator<Item = (u8, [f32; 2])>) -> io::Result<()> {
    log.frame(runners.into_iter().map(|(id, [x, y])| (id, [x, y, 0.0])))
}

pub struct Arguments {
    pub is_server: bool,
    /// Where the server listens, or where the client connects to.
    pub address: SocketAddr,
    pub log: String,
    pub seed: u32,
    /// Any further argument.
    pub setting: Option<String>,
}

impl Arguments {
    pub fn parse() -> Outcome<Self> {
        let [role, address, log, seed, rest @ ..] = &Vec::from_iter(std::env::args().skip(1))[..] else {
            return Err("give `server PORT LOG SEED` or `client ADDRESS LOG SEED`".into());
        };
        let is_server = role == "server";
        let address = if is_server { format!("127.0.0.1:{address}").parse()? } else { address.parse()? };
        Ok(Self { is_server, address, log: log.clone(), seed: seed.parse()?, setting: rest.first().cloned() })
    }
}

/// Calls `frame` with the numbers from 0, once in each `period`, until it fails.
pub fn every(period: Duration, mut frame: impl FnMut(u32) -> Outcome<()>) -> Outcome<()> {
    let start = Instant::now();
    (0..).try_for_each(|number| {
        std::thread::sleep((period * number).saturating_sub(start.elapsed()));
        frame(number)
    })
}
