//! Helpers for reading a fixture.

use plugsync_recordings::{Latency, LatencyOptions, Movement, MovementOptions, Track, read_latency, read_movement};
use proptest::test_runner::{Config, RngSeed};

pub fn read(file: impl AsRef<[u8]>) -> Movement {
    read_with(file, &MovementOptions::default())
}

pub fn read_with(file: impl AsRef<[u8]>, options: &MovementOptions) -> Movement {
    read_movement(file.as_ref(), options).unwrap()
}

pub fn error(file: impl AsRef<[u8]>) -> String {
    error_with(file, &MovementOptions::default())
}

pub fn error_with(file: impl AsRef<[u8]>, options: &MovementOptions) -> String {
    read_movement(file.as_ref(), options).unwrap_err().to_string()
}

pub fn names(names: &[&str]) -> Option<Vec<String>> {
    Some(names.iter().map(ToString::to_string).collect())
}

pub fn at_fps(fps: f64) -> MovementOptions {
    MovementOptions { fps: Some(fps), ..MovementOptions::default() }
}

pub fn ids(movement: &Movement) -> Vec<&str> {
    movement.tracks.iter().map(|track| track.id()).collect()
}

pub fn times(track: &Track) -> Vec<f64> {
    track.times_s().collect()
}

pub fn positions(track: &Track) -> Vec<[f64; 3]> {
    track.samples().map(|sample| sample.position).collect()
}

pub fn latency(file: impl AsRef<[u8]>) -> Latency {
    latency_with(file, &LatencyOptions::default())
}

pub fn latency_with(file: impl AsRef<[u8]>, options: &LatencyOptions) -> Latency {
    read_latency(file.as_ref(), options).unwrap()
}

pub fn latency_error(file: impl AsRef<[u8]>) -> String {
    read_latency(file.as_ref(), &LatencyOptions::default()).unwrap_err().to_string()
}

/// The time and the delay of each reply.
pub fn replies(latency: &Latency) -> Vec<(f64, f64)> {
    latency.replies.iter().map(|reply| (reply.time_s, reply.delay_ms)).collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
