//! `tune` finds the best module and interval within the requirements.

use crate::support::{Game, Sandbox, WANDERING, assert_near};

const STEADY: &str = r#"networks: {"near": Network(delay: Constant(ms: 10)), "far": Network(delay: Constant(ms: 50))}"#;

/// Loose bounds that replace the search's default limits on jumps and stalls.
const LOOSE_BOUNDS: &str = r#""jumps_hz": AtMost(1000), "stall_ms": AtMost(1000)"#;

fn requiring(game: Game<'_>, bounds: &str) -> Sandbox {
    demanding(game, &format!("{LOOSE_BOUNDS}, {bounds}"))
}

fn demanding(game: Game<'_>, bounds: &str) -> Sandbox {
    game.in_experiment(&format!(r#"{STEADY}, requirements: {{"things": {{{bounds}}}}}"#))
}

/// The value of `field` in the RON that `tune` prints for pasting.
fn pasted<'s>(said: &'s str, field: &str) -> &'s str {
    said.lines().find_map(|line| line.strip_prefix(&format!("    {field}: "))).unwrap().trim_end_matches(',')
}

/// `NonPredictive` is v(T/2 + L) behind, so on the far network a bound of 20 allows an interval of 300 ms.
#[test]
fn the_interval_is_the_longest_that_the_worst_network_allows() {
    let sandbox =
        requiring(Game { server_hz: 503.0, client_hz: 251.0, ..Game::default() }, r#""fidelity": AtMost(20)"#);
    let said = sandbox.ok("tune e.ron --minimize bytes_per_s --module NonPredictive --duration-s 35 --replications 8");
    assert_near(pasted(&said, "interval_ms").parse().unwrap(), 300.0, 0.04);
    assert!(sandbox.path("results").read_dir().unwrap().count() == 1);
}

#[test]
fn a_parameter_is_found_and_the_winner_holds_on_a_fresh_seed() {
    // The far network puts dead reckoning 5 units behind, and only `compensate` brings it closer than that.
    let sandbox = requiring(
        Game { server: WANDERING, ..Game::default() },
        r#""fidelity": AtMost(4), "animation_hz": AtLeast(50)"#,
    );
    let command = "tune e.ron --minimize bytes_per_s --module DeadReckoning --module NonPredictive --replications 6";
    let said = sandbox.ok(&format!("{command} --out out --jobs 1"));
    assert!(pasted(&said, "cccm").contains("compensate: true") && said.contains("NonPredictive"), "{said}");
    assert_eq!(sandbox.ok(&format!("{command} --out out --jobs 3")), said);

    assert!(!sandbox.read("out/tuned.ron").contains("seed: 1,"));
    sandbox.ok("run out/tuned.ron --no-plots --out out");
    assert!(sandbox.path("out/tuned.ron").exists());
    let lines = said.split_once("put this in").unwrap().1.lines().filter_map(|line| line.strip_prefix("    "));
    let settings = lines.map(|line| format!("--set 'things.{}'", line.trim_end_matches(',').replacen(": ", "=", 1)));
    let pasted = Vec::from_iter(settings).join(" ");
    let seed = said.split_once(", seed ").unwrap().1.split('.').next().unwrap();
    sandbox.ok(&format!("run e.ron {pasted} --seed {seed} --replications 6 --no-plots --out pasted"));
    assert_eq!(sandbox.summary("pasted").mean(&["far", "fidelity"]), sandbox.summary("out").mean(&["far", "fidelity"]));
}

#[test]
fn all_modules_that_fit_are_searched() {
    let sandbox = requiring(Game { server: WANDERING, ..Game::default() }, r#""fidelity": AtMost(0)"#);
    let said = sandbox.ok("tune e.ron --maximize animation_hz --duration-s 6 --out out");
    assert!(pasted(&said, "cccm").starts_with("Pessimistic"), "{said}");
}

#[test]
fn what_the_user_has_not_mentioned_is_kept_and_the_states_are_packed() {
    let crowd = Game { server: "RandomWaypoints(count: 6, area: (300, 300), speed: 100)", ..Game::default() };
    let sandbox = demanding(Game { cccm: "Interpolation", ..crowd }, r#""fidelity_p95": AtMost(40)"#);
    let modules = "--module Pessimistic --module DeadReckoning --module Interpolation";
    let said = sandbox
        .ok(&format!("tune e.ron --minimize wire_bytes_per_s {modules} --duration-s 15 --replications 5 --out out"));
    for bound in ["stall_ms at most 0", "jumps_hz at most 0.2", "missing at most 0.02"] {
        assert!(said.contains(&format!("\n    {bound}: ")), "{said}");
    }
    assert!(pasted(&said, "quantize").contains("position") && !said.contains("fidelity_p95 at most 40: "), "{said}");
    sandbox.output("run out/tuned.ron --seed 77 --no-plots --out fresh");
    let fresh = sandbox.summary("fresh");
    assert!(fresh.mean(&["far", "jumps_hz"]) <= 0.2 && fresh.mean(&["far", "stall_ms"]) == 0.0);
}

#[test]
fn if_nothing_meets_the_requirements_it_shows_the_nearest_and_writes_nothing() {
    let sandbox = requiring(Game::default(), r#""fidelity": AtMost(1), "bytes_per_s": AtMost(10)"#);
    let said = sandbox.exits(1, "tune e.ron --minimize stutter --module NonPredictive --out out");
    assert!(said.contains("Nothing that was tried meets every requirement. With the nearest,"), "{said}");
    assert!(pasted(&said, "cccm") == "NonPredictive" && !sandbox.path("out").exists());
}

/// At twice the speed, the bound of 20 allows an interval of 100 ms on the far network.
#[test]
fn tuning_keeps_the_games_settings_and_drops_those_that_would_override_a_candidate() {
    let fast = r#""server.game.behaviour.speed": 200"#;
    let schemes = format!(r#"schemes: {{"a": {{{fast}, "client.count": 2}}, "b": {{{fast}, "things": Adaptive}}}}"#);
    let events =
        r#"events: [At(s: 1, set: {"things": Pessimistic}), At(s: 2, join: "client", set: {"things.interval_ms": 9})]"#;
    let fields = format!(
        r#"{STEADY}, {schemes}, {events}, workloads: {{"w": {{"things.interval_ms": 20}}}},
        sweep: {{"client.count": [1, 2]}}, requirements: {{"things": {{"fidelity": AtMost(20), {LOOSE_BOUNDS}}}}}"#
    );
    let sandbox = Game { server_hz: 503.0, client_hz: 251.0, ..Game::default() }.in_experiment(&fields);
    let said = sandbox.exits(0, "tune e.ron --minimize bytes_per_s --module NonPredictive --duration-s 20 --out out");
    assert_near(pasted(&said, "interval_ms").parse().unwrap(), 100.0, 0.06);
    let left_out = ["the schemes' own `client.count`", "an event's `things`", "a workload's `things.interval_ms`"];
    assert!(left_out.iter().all(|it| said.contains(it)), "{said}");
    let tuned = sandbox.read("out/tuned.ron");
    assert!(tuned.contains(r#""client.count": [1, 2]"#) && tuned.contains(r#"join: "client""#), "{tuned}");
}

#[test]
fn a_goal_on_the_wrong_side_and_a_stale_winner_get_warnings() {
    let sandbox = requiring(Game::default(), r#""fidelity": AtMost(30)"#);
    let command = "tune e.ron --maximize bytes_per_s --module NonPredictive --out out";
    assert!(sandbox.exits(0, command).contains("makes `bytes_per_s` as bad as it can"));
    assert!(
        sandbox.exits(1, &format!("{command} --min-interval-ms 1500")).contains("tuned.ron is from an earlier search")
    );
}

#[test]
fn mistakes_are_explained() {
    let sandbox = requiring(Game::default(), "");
    let flags = [
        "--minimize bytes",
        "--minimize thing.fidelity",
        "--minimize worst_reader.fidelity",
        "--maximize success",
        "--minimize fidelity --module Lockstep",
        "--minimize fidelity --min-interval-ms 50 --max-interval-ms 20",
        "--minimize warp_magnitude --module NonPredictive --set warp_threshold=1e6",
    ];
    insta::assert_snapshot!(flags.map(|flags| sandbox.refused(&format!("tune e.ron {flags}"))).concat());
}

#[test]
fn a_bound_on_the_path_alone_leaves_lateness_bounded() {
    let game = Game { server: WANDERING, ..Game::default() };
    let sandbox = game.in_experiment(&format!(
        r#"{STEADY}, metrics: [PathError], requirements: {{"things": {{"path_error": AtMost(50)}}}}"#
    ));
    let said = sandbox.ok("tune e.ron --minimize wire_bytes_per_s --module Interpolation --duration-s 10 --out out");
    assert!(said.contains("    fidelity_p95 at most "), "{said}");
}

#[test]
fn the_parameters_of_a_wrapped_module_are_searched_too() {
    let sandbox = requiring(Game { server: WANDERING, ..Game::default() }, r#""fidelity": AtMost(20)"#);
    let said = sandbox.ok("tune e.ron --minimize bytes_per_s --module Smoothed --max-interval-ms 100 --out out");
    assert!(pasted(&said, "cccm").contains("threshold: "), "{said}");
}
