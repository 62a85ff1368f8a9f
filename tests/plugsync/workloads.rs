//! Workloads are a third axis beside schemes and networks, and ratios summarize them.

use crate::support::{CsvRow, Game, Sandbox, TWO_SCHEMES, WANDERING, assert_near};

const RUN: &str = "run e.ron --no-plots --out out";

#[test]
fn each_workload_has_the_rows_of_the_same_run_with_settings() {
    let workloads = format!(
        r#"workloads: {{"as is": {{}}, "busy": {{"server.game.behaviour": {WANDERING}, "network.loss": 0.2, "duration_s": 9}}}}"#
    );
    let sandbox = Game::default().in_experiment(&format!("{TWO_SCHEMES}, {workloads}"));
    sandbox.write("plain.ron", sandbox.read("e.ron").replace(&workloads, ""));
    sandbox.ok(RUN);
    let busy = format!("--set 'server.game.behaviour={WANDERING}' --set network.loss=0.2 --duration-s 9");
    for (workload, flags) in [("as is", ""), ("busy", &busy)] {
        sandbox.ok(&format!("run plain.ron --no-plots --out one {flags}"));
        let mut rows = sandbox.rows("out/summary.csv");
        rows.retain_mut(|row| row.pop().unwrap() == workload);
        assert_eq!(rows, sandbox.rows("one/summary.csv"));
    }
    assert!(sandbox.read("out/summary.csv").lines().next().unwrap().ends_with(",n,workload"));
    sandbox.ok("run out/experiment.ron --no-plots --out again");
    sandbox.assert_same_files("out", "again");
}

/// Dead reckoning is vL behind, and the plain scheme v(T/2 + L), for speed v, interval T and delay L.
#[test]
fn the_ratio_to_the_first_scheme_is_the_geometric_mean_whatever_the_scale() {
    let game = Game { server_hz: 2003.0, client_hz: 997.0, ..Game::default() };
    let workloads = r#"workloads: {"a": {}, "b": {"server.game.behaviour.speed": 5000, "things.interval_ms": 700}}"#;
    let sandbox = game
        .in_experiment(&format!(r#"{TWO_SCHEMES}, networks: {{"n": Network(delay: Constant(ms: 50))}}, {workloads}"#));
    let said = sandbox.ok(&format!("{RUN} --duration-s 19 --replications 4"));
    let rows = sandbox.records("out/ratios.csv", &[("metric", "fidelity")]);
    assert_eq!((rows.len(), rows[0].text("scheme"), rows[0].text("relative_to")), (1, "reckoning", "plain"));
    assert_near(rows[0].number("geometric_mean"), (50.0f64 / 100.0 * 50.0 / 400.0).sqrt(), 0.02);
    assert!(said.contains("Across workloads") && !sandbox.read("out/ratios.csv").contains("workload"));
}

#[test]
fn a_ratio_is_that_of_the_tables_means_however_many_replications_each_has() {
    let workloads = r#"workloads: {"a": {"replications": 3}, "b": {"replications": 9, "network.loss": 0.1}}"#;
    let fields = format!(r#"{TWO_SCHEMES}, networks: {{"n": "low"}}, {workloads}"#);
    let sandbox = Game { server: WANDERING, ..Game::default() }.in_experiment(&fields);
    sandbox.ok("run e.ron --no-plots --out out");
    let product = |scheme| {
        let rows = sandbox.records("out/summary.csv", &[("scheme", scheme), ("metric", "fidelity")]);
        assert_eq!([0, 1].map(|row| rows[row].number("n")), [3.0, 9.0]);
        rows[0].number("mean") * rows[1].number("mean")
    };
    let ratio = sandbox.records("out/ratios.csv", &[("metric", "fidelity")]).remove(0);
    assert_near(ratio.number("geometric_mean"), (product("reckoning") / product("plain")).sqrt(), 1e-9);
}

#[test]
fn the_intervals_of_ratios_cover_the_ratio_of_a_long_run() {
    let workloads = r#"workloads: {"a": {}, "b": {"server.game.behaviour.speed": 300}}"#;
    let seeds = format!(r#"sweep: {{"seed": {:?}}}"#, Vec::from_iter(1..=60));
    let fields = format!(r#"{TWO_SCHEMES}, networks: {{"n": "low"}}, {workloads}, {seeds}"#);
    let sandbox = Game { server: WANDERING, ..Game::default() }.in_experiment(&fields);
    let ratios = |sandbox: &Sandbox, flags| {
        sandbox.ok(&format!("{RUN} --duration-s 4 --warmup-s 1 {flags}"));
        sandbox.records("out/ratios.csv", &[("metric", "fidelity")])
    };
    let truth = ratios(&sandbox, "--seed 0 --replications 400")[0].number("geometric_mean");
    let short = ratios(&sandbox, "--replications 6");
    let covers = |widened: f64| {
        let reaches = |row: &&CsvRow| {
            (row.number("geometric_mean") - truth).abs()
                <= widened * (row.number("ci_high") - row.number("ci_low")) / 2.0
        };
        short.iter().filter(reaches).count()
    };
    // Of 60 runs, the whole interval should cover the truth in 57 ± 1.7, and a quarter of the interval in 27 ± 3.9.
    assert!(covers(1.0) >= 52 && covers(0.25) <= 39, "{} and {}", covers(1.0), covers(0.25));
}

#[test]
fn mistakes_are_explained() {
    let workloads = "workloads: {\n\"a\": {\"server.game.sped\": 1},\n\"b\": {\"things.interval_ms\": 50}},\nsweep: {\"things.interval_ms\": [1]}";
    insta::assert_snapshot!(Game::default().in_experiment(&format!("\n{workloads}")).refused("check e.ron"));
}
