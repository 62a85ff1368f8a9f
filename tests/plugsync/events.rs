//! An experiment schedules swaps, new behaviours, joins and departures.

use plugsync::model::Time;

use crate::support::{Game, MODULES, Measured, Reads, Sandbox, assert_near};

fn experiment(game: &Game<'_>, events: &str) -> String {
    let rest = "duration_s: 45, warmup_s: 5, replications: 3, networks: {\"n\": Network(delay: Constant(ms: 50))}";
    format!("Experiment(name: \"e\", {rest},\n    events: [\n{events}\n    ],\n    architecture: {})", game.ron())
}

#[test]
fn a_swap_halfway_gives_the_mean_of_the_two_formulas() {
    let game =
        Game { cccm: "NonPredictive", server_hz: 1000.0, client_hz: 200.0, interval_ms: 203.0, ..Game::default() };
    let measured = Measured::of(&experiment(&game, r#"At(s: 25, set: {"things": DeadReckoning})"#));
    let (non_predictive, dead_reckoning) = (100.0 * (0.203 / 2.0 + 0.05), 100.0 * 0.05);
    assert_near(measured.get("fidelity"), (non_predictive + dead_reckoning) / 2.0, 0.02);
}

#[test]
fn rates_count_only_the_time_for_which_a_player_is_there() {
    let events =
        r#"At(s: 35, leave: "client[1]"), At(s: 10, join: "client"), At(s: 20, join: "client", leave: "client")"#;
    let sandbox = Sandbox::new();
    sandbox.write("e.ron", experiment(&Game { cccm: "NonPredictive", ..Game::default() }, events));
    sandbox.ok("run e.ron --no-plots --out out");
    let readers = sandbox.rows("out/readers.csv");
    for (reader, metric) in ["client.game", "client[1].game", "client[2].game"]
        .iter()
        .flat_map(|it| [(it, "updates_per_s"), (it, "warps_hz")])
    {
        let row =
            readers.iter().find(|row| row.iter().any(|cell| cell == reader) && row.iter().any(|cell| cell == metric));
        assert_near(row.unwrap()[5].parse().unwrap(), 10.0, 0.02);
    }
}

#[test]
fn a_new_behaviour_takes_over_the_old_ones_entities() {
    for cccm in MODULES {
        let walkers = |count| format!("RandomWaypoints(count: {count}, area: (9, 9), speed: 1)");
        let (three, four) = (walkers(3), walkers(4));
        let plans = [three.as_str(), &four, "Orbit(radius: 500, speed: 1)"].map(|client| Game {
            cccm,
            client,
            server: "Viewer",
            ownership: "Spawner",
            ..Game::default()
        });
        let mut reads = Reads::default();
        let mut simulation = plans[0].start("Constant(ms: 30)", 1, Some(&mut reads));
        let mut counters = Vec::new();
        for (next, at_s) in plans.iter().cycle().skip(1).zip([2.0, 4.0, 6.0]) {
            simulation.run_until(Time::from_secs(at_s)).unwrap();
            let view = simulation.nodes().next().unwrap().store("things").unwrap().view();
            let mut present =
                Vec::from_iter(view.entities().map(|it| (it.id().counter, it.position().length() > 499.0)));
            present.sort_unstable();
            counters.push(present);
            simulation.evolve(&next.plan()).unwrap();
        }
        let walking = |count| Vec::from_iter((0..count).map(|counter| (counter, false)));
        assert_eq!(counters, [walking(3), walking(4), vec![(0, true)]], "{cccm}");
    }
}

#[test]
fn the_resolved_experiment_keeps_its_events() {
    let events = r#"At(s: 9, set: {"server.game.behaviour.speed": 300, "things.interval_ms": 40}), At(s: 7, join: "client"),
        At(s: 12, set: {"things": Pessimistic, "server.game.behaviour": Orbit(radius: 5, speed: 2), "client.game.rate_hz": 9})"#;
    let sandbox = Sandbox::new();
    sandbox.write("e.ron", experiment(&Game::default(), events));
    sandbox.ok("run e.ron --no-plots --cccm NonPredictive --cccm Centralized --out first");
    sandbox.ok("run first/experiment.ron --no-plots --out second");
    sandbox.assert_same_files("first", "second");
    let late = sandbox.output("run e.ron --no-plots --duration-s 10").stderr;
    assert!(String::from_utf8(late).unwrap().contains("the event at 12 s does not happen"));
}

#[test]
fn bad_events_are_pointed_at() {
    let sandbox = Sandbox::new();
    let events = [
        r#"At(s: 1), At(s: 2, join: "server"), At(s: 3, join: "clint"), At(s: 4, leave: "client[1]")"#,
        r#"At(s: 1, set: {"client.count": 3})"#,
        r#"At(s: 1, set: {"things": Pesimistic})"#,
        r#"At(s: 1, set: {"thing": Pessimistic})"#,
        r#"At(s: -1, swap: "things")"#,
    ];
    let complaints = events.map(|events| {
        sandbox.write("e.ron", experiment(&Game::default(), events));
        sandbox.refused("check e.ron")
    });
    insta::assert_snapshot!(complaints.join("\n"));
}
