//! What happens if a server crashes before its cluster has settled.

use crate::support::{Cluster, Game, Sandbox};

const ON: &str = "Constant(ms: 20), backbone: Network(delay: Constant(ms: 40))";

fn trades_with(events: &str) -> Sandbox {
    let game = Game { attributes: "placement: Cluster", ..Game::of_trades("NonPredictive") };
    let sandbox = Sandbox::new();
    sandbox.write("e.ron", Cluster::of(1, game).experiment(ON, &format!("events: [{events}]")));
    sandbox
}

#[test]
fn a_world_that_no_survivor_has_been_sent_is_reported_lost() {
    let events = |s| format!(r#"At(s: 3, join: "server"), At(s: {s}, leave: "server[0]")"#);
    let said = trades_with(&events(3.03)).refused("run e.ron --no-plots");
    assert!(said.contains("every master that held the world has gone") && said.contains("`drain`"), "{said}");
    trades_with(&events(3.5)).ok("run e.ron --no-plots");
}

#[test]
fn a_live_trial_that_would_outlast_its_host_is_refused() {
    let said = trades_with(r#"At(s: 3, join: "server"), At(s: 5, crash: "server[0]")"#).refused("run e.ron --live");
    assert!(said.contains("the first server stops") && said.contains("`events`"), "{said}");
}

#[test]
fn a_robot_whose_entry_is_interrupted_enters_again() {
    let (fields, rules, attributes) = (r#""position": Position"#, "Board(side: 8)", "placement: Cluster");
    let game = Game { fields, rules, attributes, client: "Robot", clients: 6, ..Game::of_trades("NonPredictive") };
    let events = r#"events: [At(s: 0.03, crash: "server[0]", noticed_after_s: 0.5)]"#;
    assert_eq!(Cluster::of(2, game).measure("Constant(ms: 20)", events).get("refused"), 0.0);
}
