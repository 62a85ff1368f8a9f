//! A study reads each data file once for all its trials. The file here is a pipe, which a second read would find empty.
#![cfg(unix)]

use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::Game;

const SCHEMES: &str = r#"schemes: {"a": {"things": NonPredictive}, "b": {"things": DeadReckoning}},
    sweep: {"things.interval_ms": [50, 100], "network.loss": [0, 0.1]}"#;

#[test]
fn schemes_networks_sweeps_and_replications_share_one_reading() {
    let replaying = Game { server: r#"Recording(file: "/dev/stdin")"#, ..Game::default() };
    let traced =
        r#"networks: {"a": (delay: Trace(file: "/dev/stdin")), "b": (up: (delay: Trace(file: "/dev/stdin")))}"#;
    for (game, networks, file) in [(replaying, "", "t,x,y\n0,0,0\n1,5,5\n"), (Game::default(), traced, "20\n30\n")] {
        let sandbox = game.in_experiment(&format!("{SCHEMES}, {networks}"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_plugsync"));
        command.args(["run", "e.ron", "--no-plots", "--record", "lap.csv"]).current_dir(sandbox.path(""));
        let mut run = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        run.stdin.take().unwrap().write_all(file.as_bytes()).unwrap();
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
