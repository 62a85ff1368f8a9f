//! Every mistake in a file is reported at once, each with its place, its text and a fix.

use crate::support::{Cluster, Game, Sandbox};

fn complaint(text: &str) -> String {
    let sandbox = Sandbox::with_stock_files();
    sandbox.write("bad.ron", text);
    sandbox.refused("check bad.ron")
}

#[test]
fn mistakes_of_structure() {
    insta::assert_snapshot!(complaint(
        r#"Architecture(
    name: "bad",
    types: {
        "Car": Type(fields: {"position": Position, "velocity": Velocity}),
        "Coin": Type(fields: {"worth": Int, "face": Enum(["head", "head"])}),
    },
    workspaces: {
        "server": Workspace(components: {
            "game": Actor(behaviour: Viewer, rate_hz: 60),
            "cars": Store(of: "Car"),
            "coins": Store(of: "Coin"),
            "vans": Store(of: "Cra", node: "client"),
        }),
        "client": Workspace(count: 2, components: {
            "game": Actor(behaviour: Viewer, rate_hz: 60),
            "cars": Store(of: "Car"),
            "coins": Store(of: "Coin"),
        }),
    },
    connectors: [
        Call(from: "client.game", to: "server.cars"),
        Call(from: "client.cars", to: "client.coin"),
        Call(from: "server.game", to: "server.game"),
        Sync(name: "cars", stores: ["server.cars", "client.coins"],
            authority: "server.coins", interval_ms: 50, cccm: DeadReckoning),
        Sync(name: "coins", stores: ["server.coins", "client.coins"],
            authority: "client.coins", interval_ms: 50, cccm: DeadReckoning),
    ],
)"#
    ));
}

#[test]
fn mistakes_of_spelling_and_of_number_do_not_hide_the_others() {
    let game = Game {
        fields: r#""position": Positon, "velocity": Velocity, "velocity": Scalar"#,
        server: "Waypoints(points: [(0, 0), (1)], sped: NaN)",
        server_hz: -9.0,
        client: "\"Viewer\"",
        client_hz: f64::INFINITY,
        clients: 0,
        interval_ms: 0.0,
        cccm: "DeadReconing(ordre: 2)",
        ..Game::default()
    };
    insta::assert_snapshot!(complaint(&game.ron().replace("to: \"client.things\"", "to: \"client.thing\"")));
}

#[test]
fn behaviours_are_checked_against_their_stores() {
    let game = Game {
        fields: r#""score": Int"#,
        client: "Orbit(radius: 1, speed: 1)",
        cccm: "Centralized",
        ..Game::default()
    };
    insta::assert_snapshot!(complaint(&game.ron()));
}

#[test]
fn mistakes_in_an_experiment() {
    insta::assert_snapshot!(complaint(
        r#"Experiment(
    version: 2,
    name: "bad",
    architecture: "villager.ron",
    duration_s: 4,
    replications: 2.5,
    sweeps: {},
    schemes: {
        "a": {"vilagers": NonPredictive},
        "b": {"villagers": Pessimistic, "client.cuont": 2},
    },
    networks: {
        "lossy": Network(delay: Constant(ms: -1), loss: 5),
        "odd": Network(delay: Uniform(min_ms: 9, max_ms: 1)),
        "preset": "meduim",
    },
    metrics: [Fidelity],
    reference: {"c": {"losy": {"fidelty": 1}}},
)"#
    ));
}

#[test]
fn mistakes_of_syntax() {
    let slips = [
        ("\"game\",", "\"game\""),
        ("\"game\",", "“game”,"),
        ("name:", "name ="),
        ("    types", "    # types"),
        ("    ],\n)", "    ],"),
    ];
    let complaints = slips.map(|(right, wrong)| complaint(&Game::default().ron().replacen(right, wrong, 1)));
    insta::assert_snapshot!(complaints.join("\n"));
}

#[test]
fn check_goes_through_all_its_files() {
    let sandbox = Sandbox::with_stock_files();
    assert_eq!(sandbox.ok("check villager.ron case-study.ron"), "villager.ron: ok\ncase-study.ron: ok\n");
    let complaint = sandbox.refused("check first.ron villager.ron second.ron");
    assert!(complaint.contains("first.ron") && complaint.contains("second.ron"));
}

#[test]
fn mistakes_with_rules() {
    let arena = std::fs::read_to_string(crate::support::project("experiments/arena/game.ron")).unwrap();
    let mistakes = [
        (r#""health": Int"#, r#""health": Scalar"#),
        ("tick_hz: 60", "tick_hz: 5000"),
        ("rules: Loot", "rules: Lot"),
        ("cccm: ClientPrediction", "cccm: Semmo"),
        ("cccm: ClientPrediction", "cccm: ClientPrediction(others: Lockstep)"),
        ("cccm: ClientPrediction", "cccm: Rollback(max_ticks: 999)"),
        ("cccm: Semmo", "cccm: Transform"),
        ("cccm: Semmo", "lag_compensation_ms: 100, ownership: Spawner, cccm: Semmo"),
        ("            rules: Loot,\n", ""),
        ("behaviour: ArenaBot", "behaviour: Trader"),
        ("behaviour: ArenaBot", r#"behaviour: Orbit(radius: 1, speed: 1, store: "avatars")"#),
    ];
    insta::assert_snapshot!(String::from_iter(mistakes.map(|(right, wrong)| complaint(&arena.replace(right, wrong)))));
}

#[test]
fn mistakes_of_placement() {
    let games = [
        ("DeadReckoning", "routing: Tree"),
        ("Pessimistic", "placement: Cluster"),
        ("DeadReckoning(threshold: 1)", "placement: Peers"),
        ("DeadReckoning", r#"placement: Peers, visibility: {"velocity": Servers}"#),
        ("DeadReckoning", "placement: Cluster(balancer: ByLod)"),
        ("DeadReckoning", "placement: Cluster(zones: Zones(area: (100, 0)))"),
        ("DeadReckoning", "placement: Cluster(zones: Zones(area: (100, 100), columns: 2, fringe: 30))"),
        ("DeadReckoning", "placement: Cluster(zones: Zones(area: (9, 9), columns: 100, rows: 100))"),
        ("DeadReckoning", "instances: Instances(areas: [Area(from: (5, 5), to: (0, 9))], copies: 2)"),
    ];
    let rons = games.map(|(cccm, attributes)| Game { cccm, attributes, ..Game::default() }.ron());
    let crowd = Game { clients: 600, attributes: "placement: Peers", ..Game::default() }.ron();
    let gateways = r#""a": Workspace(gateway: true, messages_per_s: 0.5),
        "b": Workspace(gateway: true),
        "c": Workspace(),
"#;
    let gated = Cluster { workspaces: gateways, ..Cluster::of(2, Game::default()) }.ron();
    insta::assert_snapshot!(String::from_iter(rons.iter().chain([&crowd, &gated]).map(|ron| complaint(ron))));
}
