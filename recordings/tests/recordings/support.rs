//! Short ways to read a fixture.

use plugsync_recordings::{Movement, Options, read_movement};
use proptest::test_runner::{Config, RngSeed};

pub fn read(file: impl AsRef<[u8]>) -> Movement {
    read_with(file, &Options::default())
}

pub fn read_with(file: impl AsRef<[u8]>, options: &Options) -> Movement {
    read_movement(file.as_ref(), options).unwrap()
}

pub fn error(file: impl AsRef<[u8]>) -> String {
    error_with(file, &Options::default())
}

pub fn error_with(file: impl AsRef<[u8]>, options: &Options) -> String {
    read_movement(file.as_ref(), options).unwrap_err().to_string()
}

pub fn names(names: &[&str]) -> Option<Vec<String>> {
    Some(names.iter().map(ToString::to_string).collect())
}

pub fn at_fps(fps: f64) -> Options {
    Options { fps: Some(fps), ..Options::default() }
}

pub fn ids(movement: &Movement) -> Vec<&str> {
    movement.tracks.iter().map(|track| track.id.as_str()).collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
