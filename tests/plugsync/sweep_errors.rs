//! A sweep that cannot run is refused, with an error that points at the faulty value.

use crate::support::Sandbox;

fn complaint(fields: &str, flags: &str) -> String {
    let sandbox = Sandbox::with_stock_files();
    sandbox.write("e.ron", format!("Experiment(name: \"e\", architecture: \"villager.ron\",\n{fields})"));
    sandbox.refused(&format!("run e.ron {flags}"))
}

fn numbers(count: u32) -> String {
    format!("{:?}", Vec::from_iter(1..=count))
}

#[test]
fn bad_paths_and_lists_are_pointed_at() {
    insta::assert_snapshot!(complaint(
        r#"sweep: {
    "villagers.intervall_ms": [50],
    "Villager.feilds": [1],
    "name": ["a", "b"],
    "seed": [],
    "client.count": 4,
    "network.loss": [0.1, 0.2, 0.10],
    "networks.low.loss": [0.5],
    "network.only.player.loss": [1],
}"#,
        ""
    ));
}

#[test]
fn each_bad_value_is_pointed_at_once() {
    insta::assert_snapshot!(complaint(
        r#"networks: {"n": Network(delay: Uniform(min_ms: 1, max_ms: 9))},
sweep: {
    "villagers.interval_ms": [50, -1, 0.01],
    "villagers.cccm": [NonPredictive, DeadReckoning(ordre: 2)],
    "network.delay.min_ms": [5, 20],
    "replications": [2, "many"],
}"#,
        ""
    ));
}

#[test]
fn a_setting_that_the_sweep_would_undo_is_refused() {
    let fields = r#"schemes: {"a": {}, "b": {}}, sweep: {"villagers.cccm": [DeadReckoning], "client.count": [1, 2]}"#;
    for setting in ["villagers.cccm.order=2", "schemes.a.client.count=3"] {
        assert!(complaint(fields, &format!("--set {setting}")).contains(&format!("the sweep would undo `{setting}`")));
    }
}

#[test]
fn the_limits_count_the_whole_grid() {
    let (hundred, thousand) = (numbers(100), numbers(1000));
    let paths = ["villagers.interval_ms", "client.count", "client.game.rate_hz", "server.game.rate_hz"];
    for (sweep, cause) in [
        // The count includes three networks and ten replications. Building this grid would never end, so it must be
        // refused first.
        (paths.map(|path| format!("{path:?}: {thousand},")).concat(), "it has 30000000000000 trials"),
        (format!(r#""seed": {hundred}, "replications": [1000, 3000]"#), "it has 1200000 trials"),
        (format!(r#""client.count": {hundred}, "villagers.interval_ms": {}"#, numbers(300)), "copies of the architecture"),
        (r#""server.game.rate_hz": [1000, 1001], "duration_s": [500000, 500001]"#.into(), "entity steps"),
        (r#""server.game.behaviour": [RandomWaypoints(count: 900000, area: (9, 9), speed: 1)], "client.count": [1, 20]"#.into(), "fields of entities"),
        ((0..33).map(|number| format!("\"{number}\": [1],")).collect(), "there are 33 swept paths"),
    ] {
        let complaint = complaint(&format!("sweep: {{{sweep}}}"), "");
        assert!(complaint.contains(cause) && complaint.len() < 2000, "{complaint}");
    }
}
