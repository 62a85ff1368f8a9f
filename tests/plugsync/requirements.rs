//! Requirements are judged on the interval, and decide the exit status.

use crate::support::{Game, Sandbox, TWO_SCHEMES, WANDERING};

const RUN: &str = "run e.ron --no-plots --out out --replications 5";
/// At 100 units a second, reckoning is about 2 and 10 behind, and the plain scheme 5 more.
const NEAR_AND_FAR: &str =
    r#"networks: {"near": Network(delay: Constant(ms: 20)), "far": Network(delay: Constant(ms: 100))}"#;

fn requiring(bounds: &str, fields: &str) -> Sandbox {
    Game::default().in_experiment(&format!(r#"{fields}, requirements: {{"things": {{{bounds}}}}}"#))
}

fn verdicts(sandbox: &Sandbox) -> Vec<String> {
    sandbox.records("out/requirements.csv", &[]).iter().map(|row| row.text("verdict").into()).collect()
}

#[test]
fn a_run_succeeds_if_each_network_has_a_scheme_that_meets_them_all() {
    let sandbox = requiring(r#""fidelity": AtMost(13)"#, &format!("{TWO_SCHEMES}, {NEAR_AND_FAR}"));
    let said = sandbox.ok(RUN);
    assert_eq!(verdicts(&sandbox), ["met", "broken", "met", "met"]);
    insta::assert_snapshot!(said[said.find("Requirements").unwrap()..]);
}

#[test]
fn a_network_without_one_fails_the_run_and_the_files_are_still_written() {
    let sandbox = requiring(r#""fidelity": AtMost(5)"#, &format!("{TWO_SCHEMES}, {NEAR_AND_FAR}"));
    let said = sandbox.exits(1, RUN);
    assert_eq!(verdicts(&sandbox), ["broken", "broken", "met", "broken"]);
    assert!(said.contains("error: no scheme and setting meets every requirement on `far`\n"), "{said}");
    assert!(said.contains("The nearest is `reckoning`"), "{said}");
}

#[test]
fn one_setting_must_meet_them_all_at_once() {
    let fields = r#"networks: {"n": "none"}, sweep: {"things.interval_ms": [50, 100, 400]}"#;
    // The plain scheme is 2.5, 5 and 20 behind, with 20, 10 and 2.5 updates a second.
    let between = |least| {
        let fields = format!(r#"schemes: {{"plain": {{"things": NonPredictive}}}}, {fields}"#);
        requiring(&format!(r#""updates_per_s": AtLeast({least}), "fidelity": AtLeast(4)"#), &fields)
    };
    assert!(between(8).ok(RUN).contains("Use `plain` (things.interval_ms=100). It alone meets"));
    between(15).exits(1, RUN);
}

#[test]
fn a_mean_on_the_right_side_is_not_enough() {
    let game = Game { server: WANDERING, ..Game::default() };
    let sandbox = game.in_experiment(r#"networks: {"n": "low"}"#);
    sandbox.ok(RUN);
    let row = sandbox.records("out/summary.csv", &[("metric", "fidelity")]).remove(0);
    let [low, mean, high] = ["ci_low", "mean", "ci_high"].map(|column| row.number(column));
    let cases = [
        (format!("AtMost({high})"), "met"),
        (format!("AtMost({})", (mean + high) / 2.0), "undecided"),
        (format!("AtMost({})", low * 0.999), "broken"),
        (format!("AtLeast({low})"), "met"),
        (format!("AtLeast({})", (mean + high) / 2.0), "undecided"),
        (format!("AtLeast({})", high * 1.001), "broken"),
    ];
    for (bound, verdict) in cases {
        let sandbox = game.in_experiment(&format!(
            r#"networks: {{"n": "low"}}, requirements: {{"things": {{"fidelity": {bound}}}}}"#
        ));
        sandbox.exits(i32::from(verdict != "met"), RUN);
        assert_eq!(verdicts(&sandbox), [verdict], "{bound}");
    }
}

#[test]
fn what_has_no_interval_is_undecided() {
    let once = requiring(r#""fidelity": AtMost(1000)"#, NEAR_AND_FAR).exits(1, "run e.ron --no-plots --replications 1");
    assert!(once.contains("one replication cannot decide that"), "{once}");
    let warpless = requiring(r#""warp_magnitude": AtMost(1000)"#, NEAR_AND_FAR).exits(1, RUN);
    assert!(warpless.contains("is undefined"), "{warpless}");
}

#[test]
fn the_worst_reader_is_not_lost_in_the_mean() {
    let network =
        r#"networks: {"n": Network(delay: Constant(ms: 20), only: {"client[2]": (delay: Constant(ms: 200))})}"#;
    let bounds = r#"requirements: {"things": {"fidelity": AtMost(12), "worst_reader.fidelity": AtMost(12)}}"#;
    let sandbox = Game { clients: 4, ..Game::default() }.in_experiment(&format!("{network}, {bounds}"));
    sandbox.exits(1, RUN);
    assert_eq!(verdicts(&sandbox), ["met", "broken"]);
    assert_eq!(sandbox.records("out/requirements.csv", &[])[1].text("reader"), "client[2].game");
}

#[test]
fn a_swept_network_and_each_workload_must_be_served_too() {
    let near = r#"networks: {"n": Network(delay: Constant(ms: 20))}"#;
    let said = requiring(r#""fidelity": AtMost(5)"#, &format!(r#"{near}, sweep: {{"network.delay.ms": [20, 100]}}"#))
        .exits(1, RUN);
    assert!(said.contains("requirement on `n` (network.delay.ms=100)\n"), "{said}");
    let workloads = r#"workloads: {"walk": {}, "run": {"server.game.behaviour.speed": 400}}"#;
    let said = requiring(r#""fidelity": AtMost(5)"#, &format!("{near}, {workloads}")).exits(1, RUN);
    assert!(said.contains("`fidelity` on `n` (workload=run) is"), "{said}");
}

#[test]
fn mistakes_are_explained() {
    let bounds = "\n\"fidelty\": AtMost(1),\n\"worst.fidelity\": AtMost(1),\n\"angle_error\": AtMost(1),\n\"stutter\": Below(1)},\n\"thing\": {";
    insta::assert_snapshot!(requiring(bounds, "seed: 1").refused("check e.ron"));
}
