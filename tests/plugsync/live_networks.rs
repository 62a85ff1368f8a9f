//! Emulated networks in real time, on loopback. The margins leave room for a busy machine.

use plugsync::model::{NodeId, Seed, Time};
use plugsync_testbed::{Topology, Trial};

use crate::support::{Game, Sandbox, assert_near, clock_errors, clock_watcher, network};

#[test]
fn each_client_of_a_live_trial_meets_its_own_conditions() {
    let game = Game { clients: 4, cccm: "NonPredictive", server_hz: 100.0, interval_ms: 10.0, ..Game::default() };
    // `client[0]` is admitted seconds after the others, so the outage would come early if its time were counted from
    // before that admission.
    let network = r#"Network(duplicate: 0.5, only: {
        "client[0]": (down: (delay: Normal(mean_ms: 600, sd_ms: 10), correlation_ms: 200)),
        "client[1]": (outages: [(at_s: 2, for_s: 60)]),
        "client[2]": (down: (bandwidth_kbps: 40, queue_ms: 1000)),
    })"#;
    let flags = format!("--live --network '{network}' --duration-s 7 --warmup-s 4 --replications 1 --no-plots");
    let errors = game.by_client(&flags, "fidelity");
    // At 100 units a second, each 10 ms of the view's age adds a unit of error.
    for (client, age_s) in [(0, 0.6), (1, (4.0 + 7.0) / 2.0 - 2.0)] {
        assert_near(errors[client] - errors[3], 100.0 * age_s, 0.2);
    }
    // The slow link carries only some of the updates, and the sender keeps its queue of a second far from full.
    assert!((1.5..50.0).contains(&(errors[2] - errors[3])), "{errors:?}");
}

#[test]
fn a_live_guests_clock_shows_asymmetry_and_drift() {
    let plan = Game { client: &clock_watcher(), clients: 3, client_hz: 20.0, ..Game::default() }.plan();
    let on = r#"Constant(ms: 10), clocks: (offset_ms: 3600000), only: {
        "client[1]": (up: (delay: Constant(ms: 210))),
        "client[2]": (clocks: (drift_ppm: 10000), outages: [(at_s: 0.5, for_s: 60)]),
    }"#;
    let (network, duration) = (network(on), Time::from_secs(8.0));
    let gained_ms = |seed| {
        let clock = Topology::new(plan.clone(), network.clone(), seed).clock(NodeId::from((1, 2, 0))).unwrap();
        (clock.reading(duration) - clock.reading(Time::ZERO) - duration).ms()
    };
    // The clock's drift is drawn at random within the bound. Find a seed whose drift is large enough to measure.
    let (seed, gained_ms) = (0..).map(Seed::new).map(|it| (it, gained_ms(it))).find(|(_, ms)| *ms > 70.0).unwrap();
    let trial = Trial { plan, changes: Vec::new(), network, seed, duration, timeout: Time::from_secs(10.0) };
    let errors = clock_errors(&trial, &plugsync_live::run);
    // The shared clock starts before the trial's clock, so errors are taken relative to `client[0]`, whose link is
    // plain.
    let last = |client: usize| errors[client].last().unwrap().1;
    assert_near(last(1) - last(0), (210.0 - 10.0) / 2.0, 0.3);
    // Once an outage has stopped a client's pings, nothing corrects its drift.
    assert_near(last(2) - errors[2][20].1, gained_ms * 7.0 / 8.0, 0.4);
}

#[test]
fn a_process_refuses_what_cannot_apply_to_it() {
    let sandbox = Sandbox::with_stock_files();
    let networks = ["Network(clocks: (offset_ms: 5))", r#"Network(only: {"client[2]": "3g"})"#];
    let refusals = networks.map(|it| sandbox.refused(&format!("serve villager.ron --duration-s 1 --network '{it}'")));
    insta::assert_snapshot!(refusals.concat());
}
