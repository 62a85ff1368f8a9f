//! The testbed's model of QUIC agrees with quinn-proto, which runs in virtual time under the settings that ship.
//!
//! Run it with `--nocapture` to see the table.

mod oracle;
mod workloads;

use plugsync_links::{Direction, Link, Network, QUIC_MAX_DATAGRAM_BYTES, QuicConnection, presets};
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::{Seed, Time};

use self::oracle::QuinnPair;
use self::workloads::{MessagePattern, WorkloadResults};

const TOLERANCE: f64 = 0.10;
const SEEDS: u64 = 4;
const DURATION: Time = Time::from_secs(500.0);

fn links(ron: &str, seed: u64) -> [Link; 2] {
    let network: Network = Tree::parse(&Source::inline("test", ron)).unwrap().decode().into_result().unwrap();
    [Direction::Up, Direction::Down]
        .map(|direction| Link::new(network.conditions(direction, &[]), Seed::new(seed).numbered(direction as u64)))
}

fn preset(name: &str) -> &'static str {
    presets().find(|(preset, _)| *preset == name).unwrap().1
}

fn assert_agreement(name: &str, ron: &str) {
    let mut misses = Vec::new();
    for workload in [MessagePattern::RequestResponse, MessagePattern::Stream, MessagePattern::SparseAmongDatagrams] {
        let mut model = WorkloadResults::default();
        let mut quinn = WorkloadResults::default();
        for seed in 0..SEEDS {
            workload.run(&mut QuicConnection::new(links(ron, seed), Time::ZERO), DURATION, &mut model);
            workload.run(&mut QuinnPair::connect(links(ron, seed)), DURATION, &mut quinn);
        }
        let mut row = format!("| {name} | {workload:?} |");
        for ((figure, model), (_, quinn)) in model.figures().into_iter().zip(quinn.figures()) {
            let error = model / quinn - 1.0;
            row += &format!(" {figure} {model:.0} / {quinn:.0} ({:+.1}%) |", 100.0 * error);
            if !(-TOLERANCE..=TOLERANCE).contains(&error) {
                misses.push(format!("{workload:?}, {figure}: the model has {model:.1} and quinn {quinn:.1}"));
            }
        }
        println!("{row}");
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn the_model_agrees_on_low() {
    assert_agreement("low", preset("low"));
}

#[test]
fn the_model_agrees_on_wifi() {
    assert_agreement("wifi", preset("wifi"));
}

#[test]
fn the_model_agrees_on_3g() {
    assert_agreement("3g", preset("3g"));
}

#[test]
fn the_model_agrees_at_ten_percent_loss() {
    assert_agreement("10% loss", "Network(delay: Constant(ms: 50), loss: 0.1)");
}

#[test]
fn the_model_agrees_across_outages() {
    assert_agreement("outages", "Network(delay: Constant(ms: 50), outages: [(at_s: 5, for_s: 2, every_s: 10.007)])");
}

#[test]
fn the_model_has_quinns_datagram_limit() {
    assert_eq!(QuinnPair::connect(links(preset("none"), 0)).max_datagram_bytes(), Some(QUIC_MAX_DATAGRAM_BYTES));
}
