//! Merged shards give the same results as an unsharded run.

use std::fs;

use crate::support::{Game, Sandbox, TWO_SCHEMES, WANDERING};

fn split(sandbox: &Sandbox, count: usize, flags: &str) {
    for it in 1..=count {
        sandbox.ok(&format!("run e.ron {flags} --shard {it}/{count} --out s{it}"));
    }
}

fn recorded() -> Sandbox {
    let sandbox = Game { server: r#"Recording(file: "lap.csv")"#, ..Game::default() }.in_experiment(TWO_SCHEMES);
    sandbox.write("lap.csv", "time,x,y\n0,0,0\n0.5,30,0\n1,30,40\n1.5,0,0\n");
    sandbox
}

#[test]
fn merged_shards_give_the_files_and_output_of_a_plain_run() {
    let axes = r#"workloads: {"a": {}, "b": {"client.count": 2}}, sweep: {"things.cccm.order": [0, 1]}"#;
    let fields = format!(
        r#"{TWO_SCHEMES}, networks: {{"n": "4g"}}, {axes}, requirements: {{"things": {{"fidelity": AtMost(99)}}}}"#
    );
    let sandbox = Game { server: WANDERING, ..Game::default() }.in_experiment(&fields);
    for flags in ["--frames --seed 7", "--no-plots --set precision=0.05 --set max_replications=9"] {
        let plain = sandbox.ok(&format!("run e.ron {flags} --out plain"));
        split(&sandbox, 3, flags);
        assert_eq!(sandbox.ok("merge s3 s1 s2 --out merged"), plain.replace("to plain:", "to merged:"));
        sandbox.assert_same_files("plain", "merged");
    }
}

#[test]
fn each_trial_runs_in_one_shard_and_a_shard_may_have_none() {
    let sandbox = Game::default().in_experiment(r#"networks: {"n": "low"}"#);
    let said = [1, 2, 3].map(|it| sandbox.ok(&format!("run e.ron --shard {it}/3")));
    assert!(said.iter().zip([1, 1, 0]).all(|(said, count)| said.contains(&format!("Trials: {count}\n"))));
    sandbox.ok("merge results/e-shard-1-of-3 results/e-shard-2-of-3 results/e-shard-3-of-3 --out merged");
}

#[test]
fn shards_may_move_with_their_data_or_without_it() {
    let sandbox = recorded();
    sandbox.ok("run e.ron --no-plots --out plain");
    split(&sandbox, 2, "--no-plots");
    let elsewhere = Sandbox::new();
    for it in ["s1", "s2"] {
        fs::rename(sandbox.path(it), elsewhere.path(it)).unwrap();
    }
    elsewhere.ok("merge s1 s2 --out apart");
    assert_eq!(elsewhere.read("apart/summary.csv"), sandbox.read("plain/summary.csv"));
    fs::rename(sandbox.path("lap.csv"), elsewhere.path("lap.csv")).unwrap();
    elsewhere.ok("merge s1 s2 --out together");
    assert_eq!(elsewhere.files("together"), sandbox.files("plain"));
}

#[test]
fn merge_judges_as_run_does() {
    let sandbox = Game::default().in_experiment(r#"requirements: {"things": {"fidelity": AtMost(0.01)}}"#);
    split(&sandbox, 2, "--no-plots");
    assert!(sandbox.exits(1, "merge s1 s2 --out merged").contains("no scheme and setting meets"));
}

#[test]
fn shards_that_do_not_make_one_run_are_refused() {
    let sandbox = recorded();
    split(&sandbox, 3, "--no-plots");
    let mut complaints =
        Vec::from_iter(["s1 s3", "s2", "s1 s2 s3 s2", "s1 s2 nowhere"].map(|it| format!("merge {it} --out m")));
    for (name, flags) in
        [("seed", "--no-plots --seed 2 --shard 3/3"), ("plots", "--shard 3/3"), ("four", "--no-plots --shard 3/4")]
    {
        sandbox.ok(&format!("run e.ron {flags} --out {name}"));
        complaints.push(format!("merge s1 s2 {name} --out m"));
    }
    complaints.extend(["merge s1 s2 s3 --out s1", "run e.ron --shard 0/3", "run e.ron --shard 2"].map(String::from));
    let mut complaints = Vec::from_iter(complaints.iter().map(|command| sandbox.refused(command)));

    sandbox.write("lap.csv", sandbox.read("lap.csv").replace("40", "41"));
    sandbox.ok("run e.ron --no-plots --shard 3/3 --out data");
    complaints.extend(["data", "s3"].map(|last| sandbox.refused(&format!("merge s1 s2 {last} --out m"))));
    assert!(!sandbox.path("m").exists());
    insta::assert_snapshot!(complaints.concat());
}

#[test]
fn a_damaged_shard_is_refused_wherever_the_damage_is() {
    let sandbox = Game::default().in_experiment(r#"networks: {"n": "low"}"#);
    split(&sandbox, 1, "--no-plots");
    let whole = fs::read(sandbox.path("s1/shard.journal")).unwrap();
    for place in (0..whole.len()).step_by(whole.len() / 25) {
        let mut flipped = whole.clone();
        flipped[place] ^= 0x80;
        for damaged in [&flipped[..], &whole[..place]] {
            sandbox.write("s1/shard.journal", damaged);
            sandbox.refused("merge s1 --out m");
        }
    }
}

#[test]
fn a_shard_does_not_replace_results() {
    let sandbox = Game::default().in_experiment(r#"networks: {"n": "low"}"#);
    sandbox.ok("run e.ron --no-plots --out out");
    let before = sandbox.files("out");
    assert!(sandbox.refused("run e.ron --shard 1/2 --out out").contains("a shard would replace the results"));
    assert_eq!(sandbox.files("out"), before);
}
