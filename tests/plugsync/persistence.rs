//! Each persistence strategy saves what it promises, and a restart in the testbed resumes from what was saved.

use std::collections::BTreeMap;

use plugsync::model::*;
use plugsync_runtime::{Observation, Probe};
use plugsync_testbed::Simulation;
use plugsync_workspace_model::{OperationId, Store};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Excerpt, Game, Measured, Sandbox, assert_near, network, plan_of, seeded, server};

const MODULES: [&str; 10] = [
    "NonPredictive",
    "Interpolation",
    "ClientPrediction",
    "Pessimistic",
    "Centralized",
    "Semmo",
    "LastWriterWins",
    "Lockstep",
    "Rollback",
    "LocalLag",
];

/// A probe that records when operations were acknowledged, and when disk transactions began.
#[derive(Default)]
struct DurabilityProbe {
    /// For each operation, the time of the last change to the world when the operation was decided. That can be earlier
    /// than the decision, because an operation may only write values that are already there.
    decided: BTreeMap<OperationId, Time>,
    last_change: (u64, Time),
    acknowledged: Vec<(OperationId, Time)>,
    transactions: Vec<Time>,
}

impl Probe for DurabilityProbe {
    fn observe(&mut self, now: Time, _: NodeId, _: usize, observation: Observation<'_>) {
        match observation {
            Observation::Decided { turn, store, .. } => {
                if store.checksum() != self.last_change.0 {
                    self.last_change = (store.checksum(), now);
                }
                self.decided.extend(turn.decides().map(|id| (id, self.last_change.1)));
            }
            Observation::Settled { id, verdict: Ok(Outcome::Won(_)) } => self.acknowledged.push((id, now)),
            Observation::Saving { .. } => self.transactions.push(now),
            _ => {}
        }
    }
}

fn start<'p>(ron: &str, on: &str, seed: u64, probe: Option<&'p mut dyn Probe>) -> Simulation<'p> {
    Simulation::start(plan_of(ron), network(on), Seed::new(seed), probe).unwrap()
}

fn world(simulation: &Simulation<'_>) -> Store {
    simulation.nodes().next().unwrap().store("things").unwrap().clone()
}

/// The number of acknowledgements that came before their transaction was durable, and the total number.
fn early_acknowledgements(game: Game<'_>, strategy: &str) -> (usize, usize) {
    let mut probe = DurabilityProbe::default();
    start(&game.saved_by(strategy, 150.0), "Constant(ms: 5)", 1, Some(&mut probe))
        .run_until(Time::from_secs(10.0))
        .unwrap();
    let durable =
        |id| probe.transactions.iter().find(|at| **at >= probe.decided[id]).map(|at| *at + Time::from_ms(150.0));
    let early = probe.acknowledged.iter().filter(|(id, at)| durable(id).is_none_or(|durable| *at < durable));
    (early.count(), probe.acknowledged.len())
}

#[test]
fn under_synchronous_no_module_acknowledges_what_is_not_durable() {
    let list = Game {
        fields: r#""items": List(Int)"#,
        rules: "OrderedList",
        client: "Editor",
        ..Game::of_trades("Transform")
    };
    for game in MODULES.map(Game::of_trades).into_iter().chain([list]) {
        // The server's own actor plays too.
        let (early, all) = early_acknowledgements(Game { server: game.client, server_hz: 5.0, ..game }, "Synchronous");
        assert!(early == 0 && all > 20, "{}: {early} of {all}", game.cccm);
    }
    assert!(early_acknowledgements(Game::of_trades("NonPredictive"), "Periodic").0 > 20);
}

#[test]
fn operations_share_transactions_and_the_ticks_go_on() {
    let game = Game {
        fields: r#""position": Position"#,
        rules: "Board",
        client: "Robot",
        clients: 50,
        ..Game::of_trades("NonPredictive")
    };
    let mut probe = DurabilityProbe::default();
    start(&game.saved_by("Synchronous", 100.0), "Constant(ms: 5)", 1, Some(&mut probe))
        .run_until(Time::from_secs(10.0))
        .unwrap();
    assert_near(probe.decided.len() as f64, 50.0 * 10.0 * 10.0, 0.01);
    assert_near(probe.transactions.len() as f64, 10.0 / 0.1, 0.02);
}

fn with_crashes(strategy: &str) -> Measured {
    let crashes = String::from_iter((1..=40).map(|it| {
        format!("At(s: {}, crash: \"server\", restart_after_s: 0),", 5.0 * f64::from(it) + 0.025 * f64::from(it))
    }));
    let game = Game { server_hz: 1000.0, client_hz: 1.0, ..Game::default() }.saved_by(strategy, 0.0);
    Measured::of(&format!(
        "Experiment(name: \"e\", duration_s: 205, replications: 2, networks: {{\"n\": \"none\"}}, architecture: {game},
         events: [{crashes}], metrics: [DiskWritesHz, RecoveryError, RecoveryLosses])"
    ))
}

/// The walker starts again at each restart, so each crash comes 5.025 s and 502.5 units after its first write.
#[test]
fn writes_and_errors_are_those_of_the_formulas() {
    for (strategy, writes, error) in [("Periodic(every_s: 2)", 3.0, 102.5), ("Distance(moved: 60)", 9.0, 22.5)] {
        let measured = with_crashes(strategy);
        assert_near(measured.get("disk_writes_hz"), writes / 5.025, 0.03);
        assert_near(measured.get("recovery_error"), error, 0.04);
        assert_eq!(measured.get("recovery_losses"), 0.0);
    }
}

#[test]
fn a_servers_actor_gets_its_entities_back_after_a_restart() {
    let game = Game { server: "RandomWaypoints(count: 3, area: (300, 300), speed: 100)", ..Game::default() };
    let mut simulation = start(&game.saved_by("Periodic(every_s: 0.5)", 5.0), "Constant(ms: 5)", 1, None);
    simulation.run_until(Time::from_secs(2.0)).unwrap();
    let before = world(&simulation);
    simulation.crash(server(0));
    simulation.restart().unwrap();
    simulation.run_until(Time::from_secs(3.0)).unwrap();
    assert!(before.view().len() == 3 && world(&simulation).view().ids() == before.view().ids());
    assert_ne!(world(&simulation).view().positions(), before.view().positions());
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn items_are_conserved_and_the_game_goes_on_after_any_crash(
        cccm in select(&["NonPredictive", "ClientPrediction", "Pessimistic", "Centralized", "Semmo", "Rollback"][..]),
        strategy in select(&["Synchronous", "Periodic(every_s: 0.3)"][..]),
        pauses in prop::collection::vec(0.0..1.5, 3),
        seed: u64,
    ) {
        let (ron, mut probe, mut now) = (Game::of_trades(cccm).saved_by(strategy, 30.0), DurabilityProbe::default(), Time::ZERO);
        let mut simulation = start(&ron, "Uniform(min_ms: 5, max_ms: 40), loss: 0.05", seed, Some(&mut probe));
        for pause in pauses {
            now = now + Time::from_secs(pause);
            simulation.run_until(now).unwrap();
            simulation.crash(server(0));
            simulation.restart().unwrap();
            let world = world(&simulation);
            prop_assert_eq!(world.view().schema().rules().unwrap().violations(world.view()), 0);
        }
        simulation.run_until(now + Time::from_secs(4.0)).unwrap();
        prop_assert_eq!(world(&simulation).view().len(), 1 + 4);
        drop(simulation);
        prop_assert!(probe.acknowledged.iter().filter(|(_, at)| *at > now).count() > 3);
    }
}

#[test]
fn what_cannot_be_saved_or_restarted_is_refused() {
    let sandbox = Sandbox::new();
    let copy = Game::default().ron().replace("node: None", "persistence: Periodic");
    let cluster = Game { attributes: "placement: Cluster()", ..Game::default() }.saved_by("Periodic", 5.0);
    let peers = Game { attributes: "placement: Peers", ..Game::of_trades("NonPredictive") }.saved_by("Periodic", 5.0);
    let placeless = Game::of_trades("Semmo").saved_by("Synchronous(inner: Distance(moved: 1))", 5.0);
    let events =
        |events| format!("Experiment(name: \"e\", architecture: {},\nevents: [{events}])", Game::default().ron());
    let complaints = [
        copy,
        cluster,
        peers,
        placeless,
        events(r#"At(s: 6, crash: "client", restart_after_s: 1)"#),
        events(r#"At(s: 6, crash: "server", restart_after_s: 2), At(s: 7, join: "client")"#),
        events(r#"At(s: 6, crash: "server")"#),
    ];
    let complaints = complaints
        .map(|ron| sandbox.refused(&format!("check '{}'", sandbox.write("e.ron", ron).file_name().unwrap().display())));
    insta::assert_snapshot!(complaints.join("\n"));
}

/// If this fails, run the command in `docs/persistence.md`, and update its figures.
#[test]
fn the_committed_results_hold_a_replication_that_is_run_now() {
    Excerpt::of("town/persistence").with_only(&["schemes"], &["Periodic / 1 s", "Distance / 40"]).assert_is_committed();
}

/// The first 24 s have three crashes.
#[test]
fn each_strategy_trades_writes_for_error() {
    let periodic = ["Synchronous", "Periodic / 0.25 s", "Periodic / 1 s", "Periodic / 4 s"];
    let distance = ["Synchronous", "Distance / 10", "Distance / 40", "Distance / 160"];
    let excerpt = Excerpt::of("town/persistence").with_only(&["schemes"], &[&periodic[..], &distance[1..]].concat());
    let run = excerpt.run("--duration-s 24");
    let of =
        |scheme, metric| run.records("out/summary.csv", &[("scheme", scheme), ("metric", metric)])[0].number("mean");
    for family in [periodic, distance] {
        let [writes, errors] = ["disk_writes_hz", "recovery_error"].map(|metric| family.map(|it| of(it, metric)));
        assert!(writes.is_sorted_by(|a, b| a > b) && errors.is_sorted_by(|a, b| a < b), "{writes:?} {errors:?}");
    }
    for (scheme, moved) in distance[1..].iter().zip([10.0, 40.0, 160.0]) {
        assert!(of(scheme, "recovery_error") < moved, "{scheme}");
    }
}
