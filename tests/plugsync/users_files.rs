//! Files in the formats that people's tools write. The expected values are those from which each file was made.

use serde_json::Value;

use crate::support::{Sandbox, assert_near, project};

fn path(name: &str) -> String {
    format!("'{}'", project(&format!("tests/fixtures/files/{name}")).display())
}

#[track_caller]
fn assert_inspects(name: &str, flags: &str, expected: &[(&str, f64)]) -> Value {
    let facts = Sandbox::new().ok(&format!("inspect {} --format json {flags}", path(name)));
    let facts: Value = serde_json::from_str(&facts).unwrap();
    for (key, value) in expected {
        assert!((facts[key].as_f64().unwrap() - value).abs() < 1e-6, "{name}: {key} is not {value} in {facts}");
    }
    facts
}

/// The number after a field's name, in a file that `plugsync new` wrote for a recording.
fn written(sandbox: &Sandbox, file: &str, field: &str) -> Option<f64> {
    let text = sandbox.read(&format!("study/{file}.ron"));
    text.split_once(&format!("{field}: "))?.1.split([',', ')']).next()?.parse().ok()
}

fn study_of(recording: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("new study --recording {}", path(recording)));
    sandbox
}

#[test]
fn movement_files_give_their_samples_entities_and_duration() {
    for (name, samples, entities, duration_s) in [
        ("unity-vector.txt", 5, 1, 0.4),
        ("unity-vector.csv", 5, 1, 0.4),
        ("unreal-vector.tsv", 5, 1, 0.4),
        ("unreal-xyz.csv", 5, 1, 0.4),
        ("pose.txt", 4, 1, 0.03),
        ("named-pairs.csv", 12, 3, 0.12),
        ("spaced-header.txt", 5, 1, 0.4),
        ("free-text-last.csv", 3, 1, 2.0),
        ("compact-date.csv", 6, 1, 5.0),
        ("two-teams.jsonl", 20, 4, 0.4),
        ("ball-beside-list.jsonl", 15, 3, 0.4),
        ("two-rounds.csv", 402, 1, 40.1),
    ] {
        assert_inspects(
            name,
            "",
            &[("samples", samples.into()), ("entities", entities.into()), ("duration_s", duration_s)],
        );
    }
}

#[test]
fn latency_files_give_their_samples_losses_and_median() {
    for (name, samples, lost, median_ms) in [
        ("hops-some.csv", 8, 0, 34.0),
        ("hops.csv", 8, 0, 34.0),
        ("ping-unreachable-wraps.txt", 600, 6, 34.9),
        ("unnamed-last-columns.txt", 3, 0, 22.0),
        ("fping.txt", 5, 1, 44.0),
        ("psping.txt", 3, 0, 41.2),
        ("test-connection.txt", 4, 0, 31.5),
        ("ping-czech.txt", 100, 20, 34.9),
        ("day-first.csv", 4, 0, 21.5),
        ("atlas.jsonl", 9, 1, 31.5),
    ] {
        assert_inspects(name, "", &[("samples", samples.into()), ("lost", lost.into()), ("median_rtt_ms", median_ms)]);
    }
    assert_inspects("ping-french-fast.txt", "", &[("duration_s", 20.0)]);
    for name in ["ping-outage.txt", "ping-windows-outage.txt"] {
        assert_eq!(assert_inspects(name, "", &[("duration_s", 600.0)])["outages_s"], serde_json::json!([60.0]));
    }
}

#[test]
fn a_file_that_is_ambiguous_or_holds_no_delays_is_refused_with_a_hint_that_is_right() {
    let hint = |name: &str, flag: &str| {
        let error = Sandbox::new().refused(&format!("inspect {}", path(name)));
        format!("{flag}{}", error.split_once(&format!("`{flag}")).unwrap().1.split('`').next().unwrap())
    };
    let flags = hint("frame-first.txt", "--header ") + " --fps 25";
    assert_inspects("frame-first.txt", &flags, &[("duration_s", 23.2)]);
    assert_inspects("two-hosts.csv", &hint("two-hosts.csv", "--host "), &[("samples", 10.0), ("median_rtt_ms", 84.5)]);
    assert!(Sandbox::new().refused(&format!("inspect {}", path("delivery-times.down"))).contains("times of delivery"));
}

#[test]
fn new_is_misled_by_neither_teleports_nor_rounds_nor_noise() {
    // Each warp threshold is the distance covered in 50 ms while moving.
    for (name, speed) in
        [("wrap-often.csv", 100.0), ("one-round.csv", 5.0), ("two-rounds.csv", 5.0), ("mostly-standing.csv", 1.5)]
    {
        let sandbox = study_of(name);
        assert_near(written(&sandbox, "experiment", "warp_threshold").unwrap(), speed * 0.05, 0.02);
        let teleport_speed = written(&sandbox, "architecture", "teleport_speed");
        assert_eq!(teleport_speed.is_some(), name == "wrap-often.csv", "{name}");
        assert!(teleport_speed.is_none_or(|it| (100.0..3900.0).contains(&it)));
        let said = sandbox.ok("run study/experiment.ron --no-plots --out out");
        assert!(said.contains("Use `") && !said.contains("Use `non-predictive`"), "{name}: {said}");
    }
}

#[test]
fn new_takes_an_angle_in_degrees_from_the_file() {
    let sandbox = Sandbox::new();
    let rows =
        (0..300).map(|frame| format!("{:.1};({frame}.00, 1.70, 5.00);{}\n", f64::from(frame) / 10.0, frame * 9 % 360));
    sandbox.write("log.txt", format!("Time;Position;Yaw\n{}", String::from_iter(rows)));
    sandbox.ok("new study --recording log.txt");
    let late = "--network 'Network(delay: Constant(ms: 1000))' --cccm NonPredictive --replications 2";
    sandbox.output(&format!("run study/experiment.ron {late} --no-plots --out out"));
    // The entity turns by 90 degrees a second, and is shown late by the delay and half an interval.
    assert_near(sandbox.summary("out").mean(&["angle_error"]), 90.0_f64.to_radians() * 1.05, 0.03);
}

#[test]
fn an_outage_in_a_ping_is_replayed_as_one_and_not_as_scattered_losses() {
    let sandbox = Sandbox::with_stock_files();
    let network = format!("Network(delay: Trace(file: {:?}))", project("tests/fixtures/files/ping-outage.txt"));
    let run = format!("run villager.ron --network '{network}' --duration-s 1300 --replications 2 --no-plots --out out");
    sandbox.ok(&run);
    assert_eq!(sandbox.summary("out").mean(&["disconnects"]), 1.0);
    sandbox.ok(&format!("{run} --set timeout_s=120"));
    assert_near(sandbox.summary("out").mean(&["stalest_ms"]), 60_000.0, 0.02);
}

#[test]
fn a_log_that_is_sparser_than_the_interval_recommends_nothing() {
    const RUN: &str = "run study/experiment.ron --no-plots --out out";
    let sparse = study_of("dodge-1hz.csv");
    let said = String::from_utf8(sparse.output(RUN).stdout).unwrap();
    assert!(said.contains("The log cannot answer this.") && !said.contains("Use `"), "{said}");
    assert!(sparse.refused("tune study/experiment.ron --minimize wire_bytes_per_s").contains("too sparse"));
    assert!(study_of("dodge-20hz.csv").ok(RUN).contains("Use `"));
}

#[test]
fn a_log_that_repeats_its_positions_replays_as_the_steady_movement_that_it_was() {
    let sandbox = Sandbox::new();
    let rows = (0..1500).map(|row| format!("{},{},0\n", row * 20, row / 3 * 6));
    sandbox.write("log.csv", format!("t_ms,x,y\n{}", String::from_iter(rows)));
    sandbox.ok("new study --recording log.csv");
    let error = |more: &str| {
        let run = "run study/experiment.ron --network none --cccm DeadReckoning --duration-s 20 --no-plots --out out";
        sandbox.output(&format!("{run} {more}"));
        sandbox.summary("out").mean(&["fidelity"])
    };
    // At a steady 100 units a second, a prediction is off by no more than the distance of one server frame.
    assert!(error("") < 100.0 / 60.0 && error("--set server.game.behaviour.keep_repeats=true") > 4.0);
}

#[test]
fn new_sees_a_walk_through_the_noise_of_tracking_and_past_a_respawn_that_takes_three_samples() {
    let noise = |row: u32| 0.02 * libm::sin(f64::from(row * row));
    let noisy = |row: u32| (f64::from(row) / 90.0 * 1.4 + noise(row), noise(row + 7));
    let respawning = |row: u32| (f64::from(row) / 90.0 * 1.4 + 300.0 * f64::from(row.clamp(900, 903) - 900), 0.0);
    for (walk, teleports) in [(&noisy as &dyn Fn(u32) -> (f64, f64), false), (&respawning, true)] {
        let sandbox = Sandbox::new();
        let rows = (0..2000).map(|row| format!("{row},{},{}\n", walk(row).0, walk(row).1));
        sandbox.write("log.csv", format!("frame,x,y\n{}", String::from_iter(rows)));
        sandbox.ok("new study --recording log.csv --fps 90");
        assert_near(written(&sandbox, "experiment", "warp_threshold").unwrap(), 1.4 * 0.05, 0.03);
        assert_eq!(written(&sandbox, "architecture", "teleport_speed").is_some(), teleports);
    }
}
