use crate::support::Sandbox;

#[test]
fn a_new_study_runs_as_it_is_under_its_folders_name() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok("new 'my game'").contains("plugsync run 'my game"));
    sandbox.ok("check 'my game/architecture.ron'");
    sandbox.ok("run 'my game/experiment.ron'");
    let summary = sandbox.summary("results/my-game");
    let fidelity = |scheme| summary.mean(&[scheme, "poor", "fidelity"]);
    assert!(
        fidelity("optimized") < fidelity("dead-reckoning") && fidelity("dead-reckoning") < fidelity("non-predictive")
    );
}

#[test]
fn new_overwrites_nothing_and_leaves_nothing_half_made() {
    let sandbox = Sandbox::new();
    sandbox.write("demo/experiment.ron", "mine");
    assert!(sandbox.refused("new demo").contains("experiment.ron"));
    assert_eq!(sandbox.files("demo"), [("experiment.ron".into(), "mine".into())].into());
}
