//! A run that is killed and resumed gives the same results as an uninterrupted run.

use std::fs;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::support::{Game, Sandbox, TWO_SCHEMES, WANDERING, project};

const JOURNAL: &str = "out/.plugsync-journal";
const RUN: &str = "run e.ron --duration-s 40 --replications 120 --jobs 2";

fn sandbox() -> Sandbox {
    Game { server: WANDERING, ..Game::default() }.in_experiment(&format!(r#"{TWO_SCHEMES}, networks: {{"n": "4g"}}"#))
}

/// Starts a run, and waits until it has added some trials to its journal.
fn under_way(sandbox: &Sandbox, command: &str) -> Child {
    let size = || fs::metadata(sandbox.path(JOURNAL)).map_or(0, |file| file.len());
    let enough = size() + 3000;
    let mut child = sandbox.command(command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while size() < enough {
        assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
        sleep(Duration::from_millis(1));
    }
    child
}

/// On Unix, this is SIGKILL.
fn kill(mut child: Child) {
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
}

fn trials_done(said: &str) -> usize {
    said.split_once("resuming with ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn a_resumed_run_gives_the_same_bytes_after_several_kills_and_a_torn_record() {
    let sandbox = sandbox();
    sandbox.ok(&format!("{RUN} --frames --out plain"));
    let resume = format!("{RUN} --frames --out out --resume");
    for _ in 0..5 {
        kill(under_way(&sandbox, &resume));
    }
    assert!(!sandbox.path("out/summary.csv").exists());
    let journal = fs::read(sandbox.path(JOURNAL)).unwrap();
    sandbox.write(JOURNAL, &journal[..journal.len() - 5]);
    sandbox.write("out/.plugsync-stage-left/1", "half written");
    assert!((1..242).contains(&trials_done(&sandbox.exits(0, &resume))));
    sandbox.assert_same_files("plain", "out");
}

#[test]
fn only_the_same_run_is_resumed_and_a_refusal_loses_nothing() {
    let sandbox = sandbox();
    let run = format!("{RUN} --no-plots --out out");
    kill(under_way(&sandbox, &run));
    let journal = fs::read(sandbox.path(JOURNAL)).unwrap();
    let complaints =
        ["--seed 2", "--frames", "--shard 1/2"].map(|flags| sandbox.refused(&format!("{run} --resume {flags}")));
    // How many trials the run had finished depends on when it was killed.
    let trials = format!("its {} trials", complaints[0].split_once("its ").unwrap().1.split(' ').next().unwrap());
    let complaints = complaints.concat() + &sandbox.refused("merge out --out merged");
    insta::assert_snapshot!(complaints.replace(&trials, "its N trials"));
    assert_eq!(fs::read(sandbox.path(JOURNAL)).unwrap(), journal);
}

#[test]
fn an_interrupted_run_goes_on_without_a_flag_even_after_another_has_used_its_folder() {
    let sandbox = sandbox();
    sandbox.ok(&format!("{RUN} --no-plots --out plain"));
    let run = format!("{RUN} --no-plots --out out");
    kill(under_way(&sandbox, &run));
    assert!(sandbox.exits(0, "run e.ron --no-plots --out out").contains("it is kept as"));
    assert!(trials_done(&sandbox.exits(0, &run)) > 0);
    sandbox.assert_same_files("plain", "out");
}

/// Appending bytes to a program changes its hash, but not its behaviour.
#[cfg(target_os = "linux")]
#[test]
fn trials_of_another_build_are_never_mixed_in() {
    let sandbox = sandbox();
    let run = format!("{RUN} --no-plots --out out");
    kill(under_way(&sandbox, &run));
    sandbox.ok("run e.ron --shard 1/2 --out 1");
    let script =
        r#"cp "$0" rebuilt && echo >>rebuilt && ./rebuilt run e.ron --shard 2/2 --out 2 && ./rebuilt "$@" --resume"#;
    let mut rebuilt = std::process::Command::new("sh");
    rebuilt.args(["-c", script, env!("CARGO_BIN_EXE_plugsync")]).args(run.split(' ')).current_dir(sandbox.path(""));
    let said = String::from_utf8(rebuilt.output().unwrap().stderr).unwrap();
    assert!(said.contains("another build of the program") && trials_done(&said) == 0, "{said}");
    assert!(sandbox.refused("merge 1 2 --out merged").contains("another build of the program"));
}

#[test]
fn shards_and_baselines_of_format_1_still_open() {
    let (sandbox, stored) = (Sandbox::new(), project("tests/fixtures/format-1/study"));
    let said = sandbox.exits(0, &format!("merge '{0}/1' '{0}/2' --out out", stored.display()));
    assert!(said.contains("an earlier plugsync ran these trials"), "{said}");
    let merged = sandbox.rows("out/replications.csv");
    let released = sandbox.rows(stored.join("replications.csv").to_str().unwrap());
    assert!(released.len() > 100 && released.iter().all(|row| merged.contains(row)));

    let said = sandbox.exits(0, &format!("run '{0}/1/experiment.ron' --baseline '{0}' --out again", stored.display()));
    assert!(said.contains("had other definitions") && said.contains("None of the"), "{said}");
}

#[test]
fn two_runs_do_not_share_a_folder() {
    let sandbox = sandbox();
    let first = under_way(&sandbox, "run e.ron --duration-s 600 --replications 20000 --jobs 1 --no-plots --out out");
    let second = sandbox.output("run e.ron --out out");
    kill(first);
    assert!(String::from_utf8(second.stderr).unwrap().contains("another run is writing there"));
}
