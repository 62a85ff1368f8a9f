//! Tests of the model, with one file for each behaviour.
#![allow(clippy::unwrap_used, clippy::panic)]

mod long_runs;
mod migrations;
mod store_contract;
mod ticks;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() }
}
