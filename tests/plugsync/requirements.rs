//! Requirements are judged on the confidence interval, and decide the exit status.

use crate::support::{Game, STRAIGHT, Sandbox, TWO_SCHEMES, WANDERING};

const RUN: &str = "run e.ron --no-plots --out out --replications 5";
/// At 100 units a second, dead reckoning is about 2 and 10 units behind on these networks, and the plain scheme 5 units
/// more.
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
    insta::assert_snapshot!(said);
}

#[test]
fn a_network_on_which_no_scheme_passes_fails_the_run_and_the_files_are_still_written() {
    let sandbox = requiring(r#""fidelity": AtMost(5)"#, &format!("{TWO_SCHEMES}, {NEAR_AND_FAR}"));
    let said = sandbox.exits(1, RUN);
    assert_eq!(verdicts(&sandbox), ["broken", "broken", "met", "broken"]);
    assert!(said.contains("error: no scheme and setting meets every requirement on `far`\n"), "{said}");
    assert!(said.contains("The nearest is `reckoning`"), "{said}");
}

#[test]
fn one_setting_must_meet_all_requirements_at_once() {
    let fields = r#"networks: {"n": "none"}, sweep: {"things.interval_ms": [50, 100, 400]}"#;
    // The plain scheme is 2.5, 5 and 20 units behind, with 20, 10 and 2.5 updates a second.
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
    assert!(once.contains("which one replication cannot decide"), "{once}");
    let of_the_server = requiring(r#""worst_reader.feedback_ms": AtLeast(0)"#, NEAR_AND_FAR);
    of_the_server.write("e.ron", of_the_server.read("e.ron").replace(STRAIGHT, "Viewer"));
    let said = of_the_server.exits(1, RUN);
    assert!(said.contains("is undefined, since no reader has a value of its own"), "{said}");
}

#[test]
fn a_scheme_that_never_warps_meets_a_bound_on_their_size() {
    let sandbox = requiring(r#""warp_magnitude": AtMost(1), "worst_reader.warp_magnitude": AtMost(1)"#, NEAR_AND_FAR);
    sandbox.ok(RUN);
    assert_eq!(verdicts(&sandbox), ["met"; 4]);
}

#[test]
fn a_reader_that_is_cut_off_is_the_worst() {
    let network =
        r#"networks: {"n": Network(delay: Constant(ms: 20), only: {"client[1]": (delay: Constant(ms: 9000))})}"#;
    for metric in ["fidelity", "warp_magnitude"] {
        let bounds = format!(r#"requirements: {{"things": {{"worst_reader.{metric}": AtMost(1000)}}}}"#);
        let sandbox = Game { clients: 3, ..Game::default() }.in_experiment(&format!("{network}, {bounds}"));
        let said = sandbox.exits(1, &format!("{RUN} --duration-s 7"));
        assert!(said.contains("for `client[1].game` on `n` is undefined, since that reader sees nothing"), "{said}");
    }
}

#[test]
fn a_requirement_that_all_meet_alike_does_not_pick_the_scheme() {
    for level in [r#""missing": AtMost(0)"#, r#""updates_per_s": AtMost(10.6)"#] {
        let sandbox =
            requiring(&format!(r#"{level}, "fidelity": AtMost(50)"#), &format!("{TWO_SCHEMES}, {NEAR_AND_FAR}"));
        let said = sandbox.ok(RUN);
        assert!(said.contains("Use `reckoning`.") && !said.contains("closest, `missing`"), "{said}");
    }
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
fn a_swept_network_or_behaviour_and_each_workload_must_be_served_too() {
    let near = r#"networks: {"n": Network(delay: Constant(ms: 20))}"#;
    let said = requiring(r#""fidelity": AtMost(5)"#, &format!(r#"{near}, sweep: {{"network.delay.ms": [20, 100]}}"#))
        .exits(1, RUN);
    assert!(said.contains("requirement on `n` (network.delay.ms=100)\n"), "{said}");
    let speeds = r#"sweep: {"server.game.behaviour.speed": [100, 400]}"#;
    let said = requiring(r#""fidelity": AtMost(5)"#, &format!("{near}, {speeds}")).exits(1, RUN);
    assert!(said.contains("met on `n` (server.game.behaviour.speed=400): run more"), "{said}");
    let workloads = r#"workloads: {"walk": {}, "run": {"server.game.behaviour.speed": 400}}"#;
    let said = requiring(r#""fidelity": AtMost(5)"#, &format!("{near}, {workloads}")).exits(1, RUN);
    assert!(said.contains("(`fidelity`) on `n` (workload=run) is"), "{said}");
}

#[test]
fn mistakes_are_explained() {
    let bounds = "\n\"fidelty\": AtMost(1),\n\"worst.fidelity\": AtMost(1),\n\"angle_error\": AtMost(1),\n\"stutter\": Below(1)},\n\"thing\": {";
    insta::assert_snapshot!(requiring(bounds, "seed: 1").refused("check e.ron"));
}
