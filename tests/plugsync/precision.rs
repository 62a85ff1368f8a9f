//! `precision` adds replications until the confidence intervals are tight.

use crate::support::{Game, Sandbox, TWO_SCHEMES, WANDERING};

const RUN: &str = "run e.ron --no-plots --out out";

fn sandbox(fields: &str) -> Sandbox {
    Game { server: WANDERING, ..Game::default() }.in_experiment(&format!(r#"networks: {{"n": "dsl"}}, {fields}"#))
}

#[test]
fn each_cell_gets_the_replications_that_it_needs_and_they_match_a_plain_run() {
    let sandbox = sandbox(&format!(r#"{TWO_SCHEMES}, precision: 0.04, precision_of: ["fidelity"]"#));
    sandbox.ok(RUN);
    let rows = sandbox.records("out/summary.csv", &[("metric", "fidelity")]);
    assert_ne!(rows[0].text("n"), rows[1].text("n"));
    for row in rows {
        assert!(
            row.number("ci_high") <= 1.04 * row.number("mean") && (3.0..200.0).contains(&row.number("n")),
            "{row:?}"
        );
        sandbox.ok(&format!("run e.ron --no-plots --out plain --set precision=None --replications {}", row.text("n")));
        let plain = sandbox.records("plain/summary.csv", &[("scheme", row.text("scheme")), ("metric", "fidelity")]);
        assert_eq!(plain[0].text("ci_high"), row.text("ci_high"));
    }
}

#[test]
fn reaching_the_cap_on_replications_gives_a_warning() {
    let sandbox = sandbox("max_replications: 7");
    let said = sandbox.exits(0, &format!("{RUN} --set precision=0.0001"));
    assert!(
        said.contains("over 7 replications") && said.contains("at the cap, some intervals of `fidelity`"),
        "{said}"
    );
}

#[test]
fn mistakes_are_explained() {
    insta::assert_snapshot!(sandbox("\nprecision: 2,\nprecision_of: [\"fidelty\"]").refused("check e.ron"));
}
