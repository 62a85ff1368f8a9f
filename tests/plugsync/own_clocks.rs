//! With `clocks`, the testbed's nodes estimate the shared time as live clients do, and the probe keeps the true time.

use plugsync::model::{Seed, Time, WorkspaceId};
use plugsync_testbed::{Change, Trial};

use crate::support::{Game, MODULES, Measured, assert_near, clock_errors, clock_watcher, network};

const CLOCKS: &str = "clocks: (offset_ms: 3600000, drift_ppm: 100)";

/// The clock errors of a game's clients, and of one more client that joins half-way.
fn errors(game: Game<'_>, on: &str, seconds: f64) -> Vec<Vec<(f64, f64)>> {
    let plan = Game { client: &clock_watcher(), client_hz: 2.0, ..game }.plan();
    let changes =
        vec![(Time::from_secs(seconds / 2.0), Change::Join(WorkspaceId { index: 1, instance: game.clients }))];
    let trial = Trial {
        plan,
        changes,
        network: network(on),
        seed: Seed::new(1),
        duration: Time::from_secs(seconds),
        timeout: Time::from_secs(120.0),
    };
    let errors = clock_errors(&trial, &plugsync_testbed::run);
    // The late client starts once five pings have synchronized its clock.
    assert!(errors.iter().all(|errors| errors.len() as f64 > 0.99 * seconds - 2.0));
    errors
}

fn quiet(clients: u32) -> Game<'static> {
    Game { clients, server_hz: 1.0, interval_ms: 1000.0, ..Game::default() }
}

#[test]
fn clocks_agree_unless_a_network_says_otherwise_and_may_differ_for_one_client() {
    let on = r#"Normal(mean_ms: 100, sd_ms: 10), only: {"client[1]": (clocks: (offset_ms: 500))}"#;
    let are_true = errors(quiet(2), on, 20.0).into_iter().map(|errors| errors.iter().all(|(_, ms)| *ms == 0.0));
    assert_eq!(Vec::from_iter(are_true), [true, false, true]);
}

#[test]
fn drift_leaves_an_error_that_does_not_grow() {
    // Uncorrected, a clock would be up to 360 ms off after an hour. But no sample is older than 16.5 s, which allows
    // 1.65 ms of drift.
    let errors = errors(quiet(4), &format!("Constant(ms: 80), {CLOCKS}"), 3600.0).concat();
    let worst = errors.iter().map(|(_, ms)| ms.abs()).fold(0.0, f64::max);
    assert!((0.1..1.65).contains(&worst), "{worst}");
}

#[test]
fn jitter_and_loss_leave_an_error_that_does_not_grow() {
    let on = format!("Normal(mean_ms: 100, sd_ms: 10), loss: 0.2, burst_ms: 300, {CLOCKS}");
    let errors = errors(quiet(4), &on, 3600.0).concat();
    // One round trip's estimate is off by half the difference of two delays, which has a mean size of sd / √π.
    // Averaging sixteen trips divides that by four.
    let sixteen_trips = 10.0 / std::f64::consts::PI.sqrt() / 4.0;
    for stretch in [0.0..600.0, 3000.0..3600.0] {
        let sizes = Vec::from_iter(errors.iter().filter(|(at, _)| stretch.contains(at)).map(|(_, ms)| ms.abs()));
        assert_near(sizes.iter().sum::<f64>() / sizes.len() as f64, sixteen_trips, 0.25);
    }
}

#[test]
fn an_asymmetric_link_puts_the_clock_off_by_half_the_difference() {
    let on = "Constant(ms: 20), up: (delay: Constant(ms: 120)), clocks: (offset_ms: 500)";
    // If an actor's store is on another node, the actor's node uses its link to the host only for pings.
    for client_store_node in ["None", "\"cache\""] {
        let errors = errors(Game { client_store_node, ..quiet(1) }, on, 20.0).concat();
        for (_, ms) in errors {
            assert_near(ms, (120.0 - 20.0) / 2.0, 1e-6);
        }
    }
}

#[test]
fn pings_wait_in_the_queue_that_a_game_fills() {
    // A game may always send 1,000 bytes a second. With their headers, those are too much for 8 kbit/s.
    let game = Game { server_hz: 100.0, interval_ms: 10.0, ..Game::default() };
    let on = r#"Constant(ms: 20), clocks: (offset_ms: 500),
        only: {"client[0]": (down: (bandwidth_kbps: 8, queue_ms: 4000))}"#;
    assert_near(errors(game, on, 300.0)[0].last().unwrap().1, -4000.0 / 2.0, 0.1);
}

#[test]
fn an_estimate_without_error_changes_no_result() {
    // Clocks without an offset stay exact on a symmetric link without jitter.
    let on = "Constant(ms: 30)";
    for cccm in MODULES {
        let game = Game { cccm, ..Game::default() };
        let (without, with) = (game.measure(on), game.measure(&format!("{on}, clocks: (offset_ms: 0)")));
        for metric in ["bytes_per_s", "fidelity"] {
            assert_near(with.get(metric), without.get(metric), 1e-5);
        }
    }
}

#[test]
fn a_client_whose_pings_are_all_lost_never_starts_and_times_out() {
    let network = r#"networks: {"n": Network(loss: 1, clocks: (offset_ms: 500))}"#;
    let measured = Measured::of(&format!(r#"Experiment(name: "e", architecture: {}, {network})"#, quiet(1).ron()));
    assert_eq!(measured.get("disconnects"), 1.0);
}
