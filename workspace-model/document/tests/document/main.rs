//! Tests of the RON tooling, with one file for each behaviour.
#![allow(clippy::unwrap_used, clippy::panic)]

mod comparing_values;
mod printing_ron;
mod reading_ron;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() }
}
