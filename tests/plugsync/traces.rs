//! `Trace` in files and flags. Its statistics are tested in `testbed/links/`, and its reader in `testbed/recordings/`.

use crate::support::{Game, Sandbox, assert_near};

const QUICK: &str = "--duration-s 15 --replications 2 --no-plots";

fn with_experiment(networks: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("study/game.ron", Game { cccm: "DeadReckoning", ..Game::default() }.ron());
    sandbox
        .write("study/e.ron", format!(r#"Experiment(name: "e", architecture: "game.ron", networks: {{{networks}}})"#));
    sandbox
}

#[test]
fn a_trace_beside_its_experiment_delays_by_half_its_round_trips_and_warns_of_what_it_skips() {
    let sandbox = with_experiment(r#""home": Network(delay: Trace(file: "ping.txt"))"#);
    sandbox.write("study/ping.txt", "400\n400\nThe end\n");
    let output = sandbox.output(&format!("run study/e.ron {QUICK} --out first"));
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(warnings.contains("ping.txt: 1 row with words in place of a delay (line 3): skipped"), "{warnings}");
    // Dead reckoning lags by speed times delay: 100 units a second, for 0.2 s.
    assert_near(sandbox.summary("first").mean(&["home", "fidelity"]), 20.0, 0.02);

    sandbox.ok("run first/experiment.ron --no-plots --out second");
    sandbox.assert_same_files("first", "second");
}

#[test]
fn a_file_that_cannot_be_replayed_is_an_error_where_it_is_named() {
    let sandbox = with_experiment(
        r#"
    "silent": Network(up: (delay: Trace(file: "ping.txt"))),
    "vague": Network(only: {"client": (delay: Trace(file: "log.csv"))}),
"#,
    );
    sandbox.write("study/ping.txt", "Request timed out.\n");
    sandbox.write("study/log.csv", "up_delay,down_delay\n10,20\n");
    insta::assert_snapshot!(sandbox.refused("run study/e.ron").replace('\\', "/"));
}
