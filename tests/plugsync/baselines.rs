//! `--baseline` fails a run that is significantly worse than an earlier one.

use crate::support::{Game, Sandbox, TWO_SCHEMES, WANDERING};

const AGAIN: &str = "run e.ron --no-plots --replications 8 --out new --baseline old";

fn with_baseline(fields: &str) -> Sandbox {
    let game = Game { server: WANDERING, ..Game::default() };
    let sandbox =
        game.in_experiment(&format!(r#"networks: {{"=n": Network(delay: Normal(mean_ms: 80, sd_ms: 5))}}, {fields}"#));
    sandbox.ok("run e.ron --no-plots --replications 8 --out old");
    sandbox
}

#[test]
fn the_same_run_passes_and_so_does_one_on_other_seeds() {
    let sandbox = with_baseline(&format!(r#"{TWO_SCHEMES}, sweep: {{"things.cccm.order": [0, 1]}}"#));
    assert!(sandbox.ok(AGAIN).contains("significantly worse than in the baseline"));
    let rows = sandbox.records("new/baseline.csv", &[("metric", "fidelity")]);
    assert!(rows.len() == 3 && rows.iter().all(|row| row.number("difference") == 0.0));
    for seed in 2..6 {
        sandbox.ok(&format!("{AGAIN} --seed {seed}"));
    }
}

#[test]
fn a_regression_fails_unless_it_is_within_the_tolerance() {
    let sandbox = with_baseline(TWO_SCHEMES);
    let slower = format!("{AGAIN} --set network.delay.mean_ms=84");
    assert!(
        sandbox.exits(1, &slower).contains("error: there is a regression from the baseline in `fidelity` of `plain`")
    );
    sandbox.ok(&format!("{slower} --tolerance 0.2"));
}

#[test]
fn what_the_comparison_cannot_show_gets_a_warning() {
    let sandbox = with_baseline("seed: 1");
    let said = |flags: &str| {
        String::from_utf8(sandbox.output(&format!("run e.ron --no-plots --out new --baseline old {flags}")).stderr)
            .unwrap()
    };
    assert_eq!(said("--replications 8"), "");
    let few = said("--replications 2 --seed 5 --set network.loss=0.6");
    assert!(few.contains("warning: there may be a regression in `"), "{few}");
    let shorter = said("--duration-s 6.5");
    assert!(shorter.contains("measured in another way: `duration_s` was ") && shorter.contains("is 6.5"), "{shorter}");
    let cut_off = said("--set network.delay.mean_ms=50000");
    assert!(cut_off.contains("unlike in the baseline, there is no value of `fidelity` of"), "{cut_off}");
}

#[test]
fn an_improvement_passes() {
    let sandbox = with_baseline(r#"schemes: {"plain": {"things": NonPredictive}}"#);
    sandbox.ok(&format!("{AGAIN} --set network.delay.mean_ms=40"));
    assert_eq!(sandbox.records("new/baseline.csv", &[("metric", "fidelity")])[0].text("verdict"), "better");
}

#[test]
fn a_change_of_the_only_module_is_compared_though_it_renames_the_scheme() {
    with_baseline("seed: 1").exits(1, &format!("{AGAIN} --cccm NonPredictive"));
}

#[test]
fn a_baseline_that_could_show_nothing_is_refused_before_the_run() {
    let sandbox = with_baseline(TWO_SCHEMES);
    let whole = sandbox.read("old/replications.csv");
    let mut complaints = vec![
        sandbox.refused(&format!("{AGAIN} --network low")),
        sandbox.refused("run e.ron --out new --baseline old --replications 1"),
        sandbox.refused("run e.ron --out old --baseline ./old"),
        sandbox.refused("run e.ron --out new --baseline nowhere"),
    ];
    let line = format!("{}\n", whole.lines().nth(2).unwrap());
    for damaged in
        [whole.replace(',', ";"), whole.replacen(",1,", ",x,", 1), whole.replace(&line, ""), whole.clone() + &line]
    {
        sandbox.write("old/replications.csv", damaged);
        complaints.push(sandbox.refused(AGAIN));
    }
    assert!(!sandbox.path("new").exists());
    insta::assert_snapshot!(complaints.concat());
}
