//! Networks in files and flags. The statistics of each delay model are tested in `testbed/links/`.

use crate::support::{Game, Sandbox, assert_near};

const QUICK: &str = "--duration-s 15 --replications 2 --no-plots";
const ORBIT: &str = "Orbit(radius: 50, speed: 100)";

#[test]
fn up_is_towards_the_authority() {
    // Only the server's entity moves, so only the downlink matters.
    let missing = |way| Game::default().measure(&format!("Constant(ms: 10), {way}: (loss: 1)")).get("missing");
    assert_eq!(["up", "down"].map(missing), [0.0, 1.0]);
}

#[test]
fn an_entry_in_only_affects_just_the_instance_that_it_names() {
    let game = Game { clients: 3, cccm: "NonPredictive", ..Game::default() };
    let flags = "--network none --set network.only.client[1].delay.ms=400 --set network.only.client[2]=low";
    let errors = game.by_client(&format!("{flags} {QUICK}"), "fidelity");
    // At 100 units a second, each 10 ms of delay adds a unit of error.
    assert_near(errors[1] - errors[0], 40.0, 0.02);
    assert_near(errors[2] - errors[0], 10.0, 0.05);
}

#[test]
fn a_preset_in_only_inherits_no_impairment() {
    let flags = r#"--network 'Network(loss: 1, bandwidth_kbps: 1, only: {"client[1]": "none"})'"#;
    assert_eq!(Game { clients: 2, ..Game::default() }.by_client(&format!("{flags} {QUICK}"), "missing"), [1.0, 0.0]);
}

#[test]
fn paths_reach_fields_that_are_not_set_and_the_resolved_experiment_gives_the_same_files() {
    let sandbox = Sandbox::new();
    sandbox.write("game.ron", Game { clients: 3, client: ORBIT, ownership: "Spawner", ..Game::default() }.ron());
    let settings = [
        "burst_ms=100",
        "duplicate=0.1",
        "up.loss=0.1",
        "down.delay.sd_ms=3",
        "outages=[(at_s:6,for_s:1),(at_s:1,for_s:0.2,every_s:3)]",
        "outages.0.for_s=2",
        "clocks.drift_ppm=100",
        "only.client[2]=3g",
        "only.client[2].up.bandwidth_kbps=64",
        "only.client.clocks.offset_ms=500",
        "only.client[0].clocks=Clocks",
    ];
    let settings = settings.map(|setting| format!("--set network.{setting}")).join(" ");
    sandbox.ok(&format!("run game.ron --network low --network satellite {settings} {QUICK} --out first"));
    let resolved = sandbox.read("first/experiment.ron");
    insta::assert_snapshot!(
        resolved[resolved.find("    networks: {").unwrap()..resolved.find("        \"satellite\"").unwrap()]
    );
    sandbox.ok("run first/experiment.ron --no-plots --out second");
    sandbox.assert_same_files("first", "second");
}

#[test]
fn networks_on_the_command_line_may_be_longer_than_a_name() {
    let outages = Vec::from_iter((1..20).map(|second| format!("(at_s: {second}, for_s: 0.1)"))).join(", ");
    let flags = [0, 1].map(|loss| format!("--network 'Network(outages: [{outages}], loss: {loss})'")).join(" ");
    assert_eq!(Game::default().by_client(&format!("{flags} {QUICK}"), "missing"), [0.0, 1.0]);
}

#[test]
fn mistakes_in_networks_are_pointed_at() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.write(
        "e.ron",
        r#"Experiment(name: "e", architecture: "villager.ron", events: [At(s: 1, join: "client")], networks: {
    "names": Network(only: {
        "client[1]": "5g",
        "client[2]": (loss: 0.1),
        "clent[0]": (loss: 0.1),
    }),
    "places": Network(
        up: (clocks: (offset_ms: 5)),
        only: {"client": (only: {"server": (loss: 0)})},
    ),
    "values": Network(
        burst: 200,
        bandwidth_kbps: 0.5,
        outages: [(at_s: 1, for_s: 2, every_s: 2)],
        down: (delay: Pareto(min_ms: 10, shape: 0)),
        clocks: (drift_ppm: 50000),
    ),
})"#,
    );
    insta::assert_snapshot!(sandbox.refused("run e.ron"));
    insta::assert_snapshot!(
        sandbox.refused("run villager.ron --set network.up.los=1 --set network.only.player.loss=1")
    );
}
