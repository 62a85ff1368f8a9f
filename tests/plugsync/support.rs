mod actors;
pub mod bazaar;
mod cases;
pub mod chests;
mod clocks;
mod cluster;
pub mod dogfight;
mod excerpt;
mod frames;
mod game;
mod journal;
mod lan;
mod sandbox;
pub mod schedule;
pub mod svg;
mod village;
mod wire;

use proptest::test_runner::{Config, RngSeed};

pub use actors::script;
pub use cases::run_case;
pub use clocks::{clock_errors, clock_watcher};
pub use cluster::{Cluster, Decisions, assert_same, assert_shadows_match, client, mastered_world, masters, server};
pub use excerpt::Excerpt;
pub use frames::{PlayerHandle, frames_until};
pub use game::{Game, Measured, Reads, network, on_disk, plan_of, with_persistence};
pub use journal::{STEPLESS, STEPPING, entries, entry_of, is_accepted, journal, take_verdicts};
pub use lan::{Lan, LanMessage, SECRETS};
pub use sandbox::{CsvRow, Sandbox, committed, project};
pub use village::Village;
pub use wire::{NodePair, SentPacket};

pub const FOLLOWERS: [&str; 3] = ["NonPredictive", "DeadReckoning", "OptimizedPredictive"];
pub const REPLICATED: [&str; 4] = ["NonPredictive", "DeadReckoning", "OptimizedPredictive", "Pessimistic"];
pub const MODULES: [&str; 5] = ["NonPredictive", "DeadReckoning", "OptimizedPredictive", "Pessimistic", "Centralized"];
/// The modules of [`MODULES`], and the main variants of the other followers.
pub const LIBRARY: [&str; 9] = [
    "NonPredictive",
    "DeadReckoning",
    "OptimizedPredictive",
    "Pessimistic",
    "Centralized",
    "DeadReckoning(order: 2, compensate: true, threshold: 0.1)",
    "Adaptive",
    "Interpolation(curve: Hermite)",
    "Smoothed(method: Projective)",
];

/// Walks along the x axis at 100 units a second, for longer than any test.
pub const STRAIGHT: &str = "Waypoints(points: [(0, 0), (1000000, 0)], speed: 100)";

/// Moves differently in each replication.
pub const WANDERING: &str = "RandomWaypoints(count: 3, area: (300, 300), speed: 100)";
pub const TWO_SCHEMES: &str =
    r#"schemes: {"plain": {"things": NonPredictive}, "reckoning": {"things": DeadReckoning}}"#;

/// A field of every kind.
pub const EVERY_KIND: &str = r#""position": Position, "velocity": Velocity, "yaw": Angle, "attitude": Rotation,
    "fuel": Scalar, "score": Int, "alive": Bool, "name": Text, "blob": Bytes, "pose": Enum(["idle", "run"]),
    "target": Entity, "bag": List(List(Int))"#;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_near(measured: f64, expected: f64, share: f64) {
    assert!((measured - expected).abs() <= share * expected.abs(), "{measured} is not within {share} of {expected}");
}

/// The text of a session log with a replacement in each entry, and with checksums to match.
pub fn edited_log(path: &std::path::Path, from: &str, to: &str) -> String {
    let edit = |line: &str| match line.split_once(' ').filter(|(_, entry)| entry.starts_with('{')) {
        Some((_, entry)) => {
            let entry = entry.replace(from, to);
            format!("{:016x} {entry}\n", xxhash_rust::xxh3::xxh3_64(entry.as_bytes()))
        }
        None => format!("{line}\n"),
    };
    std::fs::read_to_string(path).unwrap().lines().map(edit).collect()
}
