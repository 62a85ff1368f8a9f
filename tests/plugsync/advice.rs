//! A run's conclusion never names a flawed scheme as the winner without naming the flaw, and says what a choice costs.

use crate::support::{Game, Sandbox, WANDERING};

const SCHEMES: &str = r#"networks: {"far": Network(delay: Constant(ms: 100))}, schemes: {
    "locking": {"things": Pessimistic}, "smoothed": {"things": Smoothed(inner: Adaptive)}, "late": {"things": Interpolation}}"#;

fn judging(bounds: &str) -> Sandbox {
    let requirements =
        if bounds.is_empty() { String::new() } else { format!(r#"requirements: {{"things": {{{bounds}}}}}"#) };
    Game { server: WANDERING, ..Game::default() }.in_experiment(&format!("{SCHEMES}, metrics: [LagMs], {requirements}"))
}

const RUN: &str = "run e.ron --duration-s 20 --replications 5 --no-plots --out out";

#[test]
fn a_scheme_that_stalls_is_recommended_only_if_a_requirement_allows_that() {
    let said = judging(r#""fidelity": AtMost(60)"#).ok(RUN);
    assert!(said.contains("Use `smoothed`.") && said.contains("The runner-up is `late`."), "{said}");
    assert!(said.contains("`locking` meets the requirements, but is ruled out, since it stalls"), "{said}");
    for price in [
        "picture is typically",
        "ms late, and the slowest news of a trial takes",
        "visibly jumps",
        "bytes a second",
        "world units",
    ] {
        assert!(said.contains(price), "{price}: {said}");
    }
    let said = judging(r#""fidelity_p95": AtMost(1)"#).ok(RUN);
    assert!(said.contains("No scheme can be recommended") && !said.contains("Use `"), "{said}");
    let said = judging(r#""fidelity_p95": AtMost(1), "stall_ms": AtMost(1000)"#).ok(RUN);
    assert!(said.contains("Use `locking`.") && said.contains("The picture waits for"), "{said}");
}

#[test]
fn a_ruled_out_scheme_with_a_better_figure_comes_after_the_winner_with_its_flaw() {
    let said = judging("").ok(RUN);
    let line = said.split_once("(`fidelity`):\n").unwrap().1.lines().next().unwrap();
    assert!(line.starts_with("- On `far`, `smoothed` is best") && !said.contains("On `far`, `locking`"), "{said}");
    assert!(line.ends_with("but ruled out: `locking` (which stalls) with 0."), "{line}");
    assert!(said.contains("Start with `") && !said.contains("Start with `locking`"), "{said}");
}

#[test]
fn a_scheme_that_starves_entities_is_not_recommended_but_an_outage_is_not_held_against_one() {
    let crowd = Game { server: "RandomWaypoints(count: 100, area: (9, 9), speed: 1)", ..Game::default() };
    let bounds = r#"requirements: {"things": {"fidelity": AtMost(50)}}"#;
    let starved = Game { attributes: "budget: Budget(bytes_per_s: 200)", ..crowd };
    let said = starved.in_experiment(&format!(r#"networks: {{"n": "lan"}}, {bounds}"#)).ok(RUN);
    assert!(said.contains("ruled out, since it starves entities") && !said.contains("Use `"), "{said}");
    let cut_off = r#"timeout_s: 20, networks: {"n": Network(outages: [(at_s: 6, for_s: 12)])}"#;
    assert!(crowd.in_experiment(&format!("{cut_off}, {bounds}")).ok(RUN).contains("Use `"));
}

#[test]
fn a_full_link_and_unanswered_operations_are_reported() {
    let crowd = Game { server: "RandomWaypoints(count: 100, area: (9, 9), speed: 1)", ..Game::default() };
    let said = crowd.in_experiment(r#"networks: {"n": Network(bandwidth_kbps: 96)}"#).ok(RUN);
    assert!(said.contains("the link is full"), "{said}");
    let cut_off = r#"timeout_s: 20, networks: {"n": Network(outages: [(at_s: 6, for_s: 12)])}"#;
    let said = Game::of_trades("NonPredictive").in_experiment(cut_off).ok(RUN);
    assert!(said.contains("leaves operations unanswered"), "{said}");
}

#[test]
fn the_nearest_choice_is_the_one_that_breaks_the_fewest_requirements() {
    // `late` misses the `lag_ms` bound by a lot. `smoothed` misses both fidelity bounds, each by less.
    let sandbox = judging(r#""lag_ms": AtMost(40), "fidelity": AtLeast(12), "worst_reader.fidelity": AtLeast(12)"#);
    assert!(sandbox.exits(1, RUN).contains("The nearest is `late`."));
}

#[test]
fn the_terminal_has_one_table_without_what_is_the_same_throughout() {
    let sandbox = judging("");
    let said = sandbox.ok(&format!("{RUN} --cccm DeadReckoning --cccm Interpolation"));
    let heads = Vec::from_iter(said.lines().filter(|line| line.starts_with(" scheme ")));
    assert!(heads.len() == 1 && heads[0].contains("lag_ms") && !heads[0].contains("feedback_ms"), "{said}");
    assert!(said.contains("In every row, `feedback_ms` is 0, `wire_bytes_per_s` is "), "{said}");
    assert_eq!(sandbox.records("out/summary.csv", &[("metric", "stall_ms")]).len(), 2);
}

#[test]
fn changes_that_a_threshold_holds_back_are_neither_starved_nor_late() {
    let schemes = r#"schemes: {"sparing": {"things": DeadReckoning(threshold: 1, heartbeat_ms: 10000)}},
        requirements: {"things": {"fidelity": AtMost(60)}}"#;
    let slow = Game { server: "RandomWaypoints(count: 3, area: (2000, 2000), speed: 5)", ..Game::default() };
    let said = slow.in_experiment(schemes).ok(RUN);
    assert!(said.contains("Use `sparing`.") && !said.contains("starves") && !said.contains("news"), "{said}");
}

#[test]
fn a_requirement_that_one_trial_leaves_open_is_not_called_broken() {
    let said = judging(r#""fidelity": AtMost(60)"#).exits(1, "run e.ron --replications 1 --no-plots --out out");
    assert!(said.contains("The trials cannot tell whether a scheme meets"), "{said}");
    assert!(said.contains("error: the trials cannot tell") && !said.contains("o scheme and setting meets"), "{said}");
}

#[test]
fn among_choices_that_break_as_many_requirements_the_nearest_misses_them_by_least() {
    // At intervals of 100 and 250 ms, the mean errors are 5 and 12.5, there are 10 and 4 updates a second, and the
    // error's 95th percentiles are 9.5 and 23.8. So 100 ms exceeds the three bounds by 14%, 233% and 8%, and 250 ms by
    // 184%, 33% and 170%.
    let bounds = r#""fidelity": AtMost(4.4), "updates_per_s": AtMost(3), "fidelity_p95": AtMost(8.8)"#;
    let fields = r#"networks: {"n": "none"}, sweep: {"things.interval_ms": [250, 100]}"#;
    let game = Game { cccm: "NonPredictive", server_hz: 2003.0, client_hz: 997.0, ..Game::default() };
    let said = game.in_experiment(&format!(r#"{fields}, requirements: {{"things": {{{bounds}}}}}"#)).exits(1, RUN);
    assert!(said.contains("The nearest is `NonPredictive` (things.interval_ms=100)"), "{said}");
}

#[test]
fn among_many_schemes_and_few_trials_the_best_is_named_first_and_a_clear_lead_is_called_one() {
    let interval_ms = |place: u32| if place == 1 { 50 } else { 500 + 50 * place };
    let paced = (1..=20)
        .map(|it| format!(r#""every {it}": {{"things": NonPredictive, "things.interval_ms": {}}},"#, interval_ms(it)));
    let schemes = format!(r#"schemes: {{{} "exact": {{"things": Pessimistic}}}}"#, String::from_iter(paced.rev()));
    let sandbox =
        Game { server: WANDERING, ..Game::default() }.in_experiment(&format!(r#"networks: {{"n": "low"}}, {schemes}"#));
    let said = sandbox.ok("run e.ron --duration-s 20 --replications 4 --no-plots --out out");
    let line = said.split_once("(`fidelity`):\n").unwrap().1.lines().next().unwrap();
    assert!(
        line.starts_with("- On `n`, `every 1` is best, with") && line.ends_with("`exact` (which stalls) with 0."),
        "{line}"
    );
    assert!(line.contains("and `every 3` with") && !line.contains("too few"), "{line}");
}

#[test]
fn the_recommendation_comes_with_its_ron() {
    let fields = r#"networks: {"n": "low"}, requirements: {"things": {"fidelity": AtMost(60)}},
        schemes: {"mine": {"things": DeadReckoning, "things.deltas": true, "client.game.rate_hz": 30}},
        sweep: {"things.interval_ms": [400, 50], "things.cccm.compensate": [false, true]}"#;
    let said = Game { server: WANDERING, ..Game::default() }.in_experiment(fields).ok(RUN);
    let ron = said.split_once("put this in the `Sync` named `things`:\n").unwrap().1.split("\n\n").next().unwrap();
    let [module, rest @ ..] = &Vec::from_iter(ron.lines().map(str::trim))[..] else { panic!("{said}") };
    assert!(module.starts_with("cccm: DeadReckoning(") && module.contains("compensate: true"), "{ron}");
    assert_eq!(rest, ["interval_ms: 50,", "deltas: true,", "// Also set client.game.rate_hz to 30"]);
}

#[test]
fn a_choice_that_falls_short_is_not_offered_for_use_and_its_shortfall_is_told_once() {
    let fields = r#"networks: {"near": "lan", "far": Network(delay: Constant(ms: 300))},
        schemes: {"plain": {"things": NonPredictive}, "late": {"things": Interpolation}},
        requirements: {"things": {"fidelity": AtMost(1), "fidelity_p95": AtMost(1)}}"#;
    let said = Game { server: WANDERING, ..Game::default() }.in_experiment(fields).exits(1, RUN);
    assert!(said.contains("To try it all the same, put") && !said.contains("To use it"), "{said}");
    assert!(said.contains("The price of `plain` (ranges span the networks):") && !said.contains("; and "), "{said}");
    let alone = |network: &str| said.lines().find(|line| line.starts_with(&format!("On `{network}` alone"))).unwrap();
    assert_eq!(alone("far"), "On `far` alone, none will do. The nearest is `plain`. Its shortfall is given above.");
    assert!(alone("near").contains("(`fidelity`) on `near` is"), "{said}");
}
