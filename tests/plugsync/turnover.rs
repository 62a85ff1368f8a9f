//! A trial's size depends on how many players it has at once, however many come and go.

use crate::support::Sandbox;

/// Four avatars, and 4,900 more that join a tenth of a second apart. `then` is added to each join event.
fn experiment(then: &str) -> Sandbox {
    let events = String::from_iter((0..4900).map(|it| format!("At(s: {it}.0e-1, join: \"client\"{then}),")));
    let sandbox = Sandbox::with_stock_files();
    let fields = r#"name: "e", architecture: "avatars.ron", duration_s: 491, networks: {"low": "low"}"#;
    sandbox.write("e.ron", format!("Experiment({fields}, events: [{events}])"));
    sandbox
}

#[test]
fn thousands_who_come_and_go_are_run_and_as_many_who_stay_are_refused() {
    let sandbox = experiment(r#", leave: "client""#);
    sandbox.ok("run e.ron --set client.count=4 --replications 1 --no-plots --out out");
    // The first players leave during the warm-up.
    assert!(sandbox.records("out/readers.csv", &[("metric", "fidelity")]).len() > 4800);
    assert!(experiment("").refused("check e.ron").contains("too large to run"));
}
