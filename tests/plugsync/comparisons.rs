//! Paired differences between schemes, and how a run reports them.

use crate::support::Sandbox;
use crate::support::{CsvRow, Game, TWO_SCHEMES, WANDERING, assert_near};

const RUN: &str = "run e.ron --no-plots --out out";
const STEADY: &str = r#"networks: {"n": Network(delay: Constant(ms: 60))}"#;

#[test]
fn reckoning_is_better_by_half_an_interval_of_travel() {
    let game = Game { server_hz: 2003.0, client_hz: 997.0, ..Game::default() };
    let sandbox = game.in_experiment(&format!("{TWO_SCHEMES}, {STEADY}"));
    let said = sandbox.ok(&format!("{RUN} --replications 6"));
    let row = |metric| sandbox.records("out/comparisons.csv", &[("metric", metric)]).remove(0);
    let fidelity = row("fidelity");
    assert_eq!(
        ["scheme_a", "scheme_b", "verdict"].map(|it| fidelity.text(it)),
        ["plain", "reckoning", "reckoning is better"]
    );
    assert_near(fidelity.number("difference"), 100.0 * 0.1 / 2.0, 0.02);
    assert_eq!(row("bytes_per_s").text("verdict"), "equal");
    assert!(
        said.contains("(`fidelity`):\n- On `n`, `reckoning` is best, with 6 world units, then `plain` with 11"),
        "{said}"
    );
}

/// With one degree of freedom, Student's t is Cauchy's distribution, whose upper quantile at p is cot(πp).
#[test]
fn an_interval_is_that_of_the_paired_values_widened_for_every_row_that_differs() {
    let sandbox = Game { server: WANDERING, ..Game::default() }.in_experiment(TWO_SCHEMES);
    sandbox.ok(RUN);
    let values = |scheme| {
        let rows =
            sandbox.records("out/replications.csv", &[("scheme", scheme), ("network", "low"), ("metric", "fidelity")]);
        [0, 1].map(|replication| rows[replication].number("value"))
    };
    let [a, b] = ["plain", "reckoning"].map(values);
    let differs = |row: &&CsvRow| row.number("ci_low") != 0.0 || row.number("ci_high") != 0.0;
    let rows = sandbox.records("out/comparisons.csv", &[]).iter().filter(differs).count() as f64;
    let margin = ((a[0] - b[0]) - (a[1] - b[1])).abs() / 2.0 / libm::tan(std::f64::consts::PI * 0.025 / rows);
    let found = sandbox.records("out/comparisons.csv", &[("network", "low"), ("metric", "fidelity")]).remove(0);
    assert_near(found.number("ci_high") - found.number("difference"), margin, 1e-6);
}

#[test]
fn identical_schemes_are_not_called_different() {
    let twins = r#"schemes: {"a": {"things": Adaptive}, "b": {"things": Adaptive}}, networks: {"n": "4g"}"#;
    let sandbox = Game { server: WANDERING, ..Game::default() }.in_experiment(twins);
    let said = sandbox.ok(&format!("{RUN} --replications 8"));
    let rows = sandbox.records("out/comparisons.csv", &[]);
    assert!(rows.len() >= 8 && rows.iter().all(|row| row.text("verdict") == "equal"));
    assert!(said.contains("(`fidelity`):\n- On `n`, all are level") && !said.contains("is best"));
    assert!(said.contains("`b` ranks the same"), "{said}");
}

#[test]
fn in_a_sweep_schemes_meet_where_they_agree() {
    let sweep = r#"sweep: {"things.interval_ms": [50, 200], "things.cccm.compensate": [false, true]}"#;
    let sandbox = Game::default().in_experiment(&format!("{TWO_SCHEMES}, {STEADY}, {sweep}"));
    sandbox.ok(RUN);
    let rows = sandbox.records("out/comparisons.csv", &[("metric", "fidelity")]);
    let points =
        Vec::from_iter(rows.iter().map(|it| [it.text("things.interval_ms"), it.text("things.cccm.compensate")]));
    assert_eq!(points, [["50", "false"], ["50", "true"], ["200", "false"], ["200", "true"]]);
}

#[test]
fn one_replication_tells_nothing() {
    let sandbox = Game::default().in_experiment(TWO_SCHEMES);
    assert!(sandbox.ok(&format!("{RUN} --replications 1")).contains("One replication cannot tell schemes apart"));
    assert!(!sandbox.read("out/comparisons.csv").contains("better"));
}

/// With delays that vary but never reorder updates, `NonPredictive` is on average v(T/2 + L) behind, for speed v,
/// interval T and mean delay L.
#[test]
fn the_intervals_of_real_runs_cover_the_known_mean_95_times_in_100() {
    let game = Game { cccm: "NonPredictive", server_hz: 203.0, client_hz: 97.0, ..Game::default() };
    let network = r#"networks: {"n": Network(delay: Uniform(min_ms: 20, max_ms: 100))}"#;
    let sandbox = game.in_experiment(&format!(r#"{network}, sweep: {{"seed": {:?}}}"#, Vec::from_iter(1..=400)));
    sandbox.ok(&format!("{RUN} --duration-s 2 --warmup-s 1 --replications 10"));
    let rows = sandbox.records("out/summary.csv", &[("metric", "fidelity")]);
    let truth = 100.0 * (0.1 / 2.0 + 0.06);
    let covered = rows.iter().filter(|row| (row.number("ci_low")..=row.number("ci_high")).contains(&truth)).count();
    // The count is binomial, with a standard deviation of 4.4.
    assert!(rows.len() == 400 && covered.abs_diff(380) <= 13, "{covered}");
}

#[test]
fn a_difference_that_rounds_to_zero_has_no_sign() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run case-study.ron --replications 3 --duration-s 20 --out out");
    let tables = sandbox.read("out/tables.md");
    let means = tables.split('|').filter_map(|cell| Some(cell.split_once(" ± ")?.0.trim()));
    let zeros = Vec::from_iter(means.filter(|mean| mean.parse() == Ok(0.0)));
    assert!(!zeros.is_empty() && zeros.iter().all(|zero| !zero.starts_with('-')), "{zeros:?}");
}
