//! The plug-ins of `examples/plugins`, linked into this test program as they are into the example.

#[path = "../../examples/plugins/coins.rs"]
mod coins;
#[path = "../../examples/plugins/damped.rs"]
mod damped;
#[path = "../../examples/plugins/near_share.rs"]
mod near_share;
#[path = "../../examples/plugins/spiky.rs"]
mod spiky;
#[path = "../../examples/plugins/strips.rs"]
mod strips;
#[path = "../../examples/plugins/zigzag.rs"]
mod zigzag;

use plugsync::cccm::Cccm;
use plugsync::metrics::Better;
use plugsync::model::PlugIn;
use plugsync_study::{Goal, Overrides, RunOptions, load, tune};
use plugsync_workspace_model::document::catalogue;

use crate::support::{Game, Measured, Sandbox, assert_near, project};

#[test]
fn the_example_runs_and_its_metric_agrees_with_fidelity() {
    let measured = Measured::of(&std::fs::read_to_string(project("examples/plugins/experiment.ron")).unwrap());
    assert!(measured.mean(&["damped", "fidelity"]) < measured.mean(&["timid", "fidelity"]));
    assert!(measured.mean(&["damped", "near_share"]) > measured.mean(&["timid", "near_share"]));
}

#[test]
fn a_users_module_is_tuned_within_the_range_that_it_declares() {
    let study = load(&project("examples/plugins/experiment.ron"), &Overrides::default()).unwrap();
    let modules = vec!["Damped(horizon_ms: 1)".into()];
    let goal = Goal { metric: "fidelity".into(), better: Better::Lower, modules, intervals_ms: 100.0..=100.0 };
    let said = tune(&study, &goal, &plugsync_testbed::run, &RunOptions::default()).unwrap().text();
    let horizon = said.split_once("cccm: Damped(horizon_ms: ").unwrap().1.split(')').next().unwrap();
    assert!((50.0..=5000.0).contains(&horizon.parse::<f64>().unwrap()), "{said}");
}

#[test]
fn a_users_rules_run_under_modules_that_they_know_nothing_of() {
    let measured = Measured::of(&std::fs::read_to_string(project("examples/plugins/coins.ron")).unwrap());
    // Only a module that predicts can show a player winning a coin that really goes to another player.
    assert!(measured.mean(&["rollback", "disagreement"]) > 0.1);
    assert!(["lockstep", "semmo"].iter().all(|it| measured.mean(&[it, "disagreement"]) == 0.0));
    assert!(["lockstep", "semmo"].iter().all(|it| measured.mean(&[it, "success"]) < 0.9));
}

#[test]
fn a_users_strategy_decides_what_is_sent() {
    for (x, is_sent) in [(-101, false), (-99, true), (199, true), (201, false)] {
        let server = &format!("Waypoints(points: [({x}, 0), ({x}, 9000)], speed: 9000)");
        let (client, attributes) =
            ("Waypoints(points: [(50, 0), (51, 0)], speed: 1)", "interest: Interest(radius: 100, strategy: Strips)");
        let reads = Game { server, client, ownership: "Spawner", attributes, ..Game::default() }
            .reads_on("Constant(ms: 10)", 1.0);
        let (.., view) = reads.0.iter().rfind(|(_, node, _)| node.workspace().index == 1).unwrap();
        assert_eq!(view.len(), 1 + usize::from(is_sent), "{x}");
    }
}

#[test]
fn a_users_module_and_delay_do_what_they_say() {
    // A state is always 200 ms old, and a horizon of 200 ms makes up for half of that age.
    let game = Game { cccm: "Damped(horizon_ms: 200)", server_hz: 2003.0, interval_ms: 1.0, ..Game::default() };
    assert_near(game.measure("Spiky(base_ms: 150, spike_ms: 50, share: 1)").get("fidelity"), 10.0, 0.02);
}

#[test]
fn plug_ins_are_listed_with_their_parameters() {
    insta::assert_snapshot!(Sandbox::new().ok("modules"));
    let damped = catalogue::<PlugIn<dyn Cccm>>().into_iter().find(|listing| listing.name == "Damped").unwrap();
    assert_eq!((damped.parameters[0].name, damped.parameters[0].default.as_deref()), ("horizon_ms", Some("500")));
}
