//! Confidence intervals cover the true mean, even on networks whose worst bursts occur in few trials.

use std::fs;

use crate::support::{Sandbox, project};

/// The mean of this many replications stands in for the true mean.
const POOL: u32 = 1500;
const RUNS: u32 = 60;

/// With Student's interval alone, coverage in the first of these cases would be only one run in seven.
#[test]
fn the_intervals_behind_verdicts_cover_the_true_mean() {
    let sandbox = Sandbox::new();
    sandbox.write("villager.ron", fs::read(project("experiments/villager/villager.ron")).unwrap());
    let experiment = |fields: &str| {
        format!(
            r#"Experiment(name: "e", architecture: "villager.ron", {fields}
            schemes: {{"plain": {{"villagers": NonPredictive}}, "reckoning": {{"villagers": DeadReckoning}}}},
            networks: {{"satellite": "satellite", "wifi": "wifi", "4g": "4g", "3g": "3g"}})"#
        )
    };
    sandbox.write("pool.ron", experiment(&format!("replications: {POOL}, seed: 0,")));
    sandbox.ok("run pool.ron --no-plots --out pool");
    let truth = sandbox.summary("pool");

    let bounds = r#"requirements: {"villagers": {"fidelity_p95": AtMost(200), "warps_hz": AtMost(9)}},"#;
    sandbox.write("e.ron", experiment(bounds));
    let mut covered = std::collections::BTreeMap::<_, Vec<bool>>::new();
    for seed in 1..=RUNS {
        sandbox.ok(&format!("run e.ron --seed {seed} --no-plots --out out"));
        for row in sandbox.records("out/requirements.csv", &[("verdict", "met")]) {
            let keys = ["scheme", "network", "metric"].map(|column| row.text(column));
            let holds = (row.number("ci_low")..=row.number("ci_high")).contains(&truth.mean(&keys));
            covered.entry([keys[1], keys[2]].join(" ")).or_default().push(holds);
        }
    }
    assert_eq!(covered.len(), 8);
    for (case, holds) in covered {
        assert!(holds.len() > RUNS as usize, "{case}: most verdicts must be decided");
        let share = holds.iter().filter(|holds| **holds).count() as f64 / holds.len() as f64;
        assert!(share >= 0.9, "{case}: {share}");
    }
}

/// Nearly every trial has a `fidelity_p95` of about 77.9, but rare bad trials raise the true mean to 78.05.
#[test]
fn a_bound_that_only_rare_trials_break_is_not_called_met_and_one_with_room_gets_more_trials() {
    let sandbox = Sandbox::with_stock_files();
    let judged = |bound: f64| {
        let requirements = format!(r#"requirements: {{"villagers": {{"fidelity_p95": AtMost({bound})}}}}"#);
        sandbox.write("e.ron", format!(r#"Experiment(name: "e", architecture: "villager.ron", {requirements})"#));
        sandbox.output("run e.ron --cccm NonPredictive --network satellite --no-plots --out out");
        let row = sandbox.records("out/requirements.csv", &[]).remove(0);
        (row.text("verdict").to_owned(), row.number("n"))
    };
    assert_eq!(judged(78.0), ("undecided".into(), 10.0));
    let (verdict, count) = judged(81.5);
    assert!(verdict == "met" && count > 10.0, "{verdict} after {count}");
}
