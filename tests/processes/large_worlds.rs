//! Worlds that outgrow QUIC's buffers, or take longer to send than the time-out.

use crate::support::Folder;

fn walkers(count: u32, rate_hz: f64) -> Folder {
    Folder::new().with(
        "game.ron",
        format!(
            r#"Architecture(
    name: "walkers",
    types: {{"Walker": Type(fields: {{"position": Position, "velocity": Velocity}})}},
    workspaces: {{
        "server": Workspace(components: {{
            "game": Actor(behaviour: RandomWaypoints(count: {count}, area: (5000, 5000), speed: 100), rate_hz: {rate_hz}),
            "walkers": Store(of: "Walker"),
        }}),
        "client": Workspace(components: {{"game": Actor(behaviour: Viewer, rate_hz: 5), "walkers": Store(of: "Walker")}}),
    }},
    connectors: [
        Call(from: "server.game", to: "server.walkers"),
        Call(from: "client.game", to: "client.walkers"),
        Sync(name: "walkers", stores: ["server.walkers", "client.walkers"], authority: "server.walkers",
            interval_ms: 200, cccm: NonPredictive),
    ],
)"#
        ),
    )
}

/// An entity that gets updates is at most some tenths of a second behind, at 100 units a second.
#[test]
fn every_one_of_ten_thousand_entities_moves_in_a_live_trial() {
    let folder = walkers(10_000, 5.0);
    let run = "run game.ron --live --network none --duration-s 5 --warmup-s 3 --replications 1 --no-plots --out out";
    folder.run(run).succeeded();
    let summary = folder.read("out/summary.csv");
    let row = summary.lines().find_map(|row| row.split_once(",fidelity_p95,")).unwrap().1;
    assert!(row.split(',').next().unwrap().parse::<f64>().unwrap() < 100.0, "{row}");
}

/// This link needs about 7 s to carry the world.
#[test]
fn a_player_gets_a_world_that_takes_longer_than_the_time_out() {
    let folder = walkers(40_000, 0.001).with(
        "still.ron",
        r#"Experiment(name: "e", architecture: "game.ron", events: [At(s: 0.3, set: {"server.game.rate_hz": 0.001})])"#,
    );
    let server = folder.start("serve still.ron --set server.game.rate_hz=10 --timeout-s 4");
    server.line_with("the game has changed");
    let link = "Network(delay: Constant(ms: 20), bandwidth_kbps: 1700, queue_ms: 1500)";
    let player = folder.run(&format!("join {} --network '{link}' --duration-s 14", server.invite())).succeeded();
    assert!(player.store().starts_with("40000 entities") && !server.has_logged("dropped client"), "{player:#?}");
}
