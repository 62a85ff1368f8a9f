//! `join --bots` runs many players in one process.

use crate::support::Folder;

fn folder() -> Folder {
    Folder::new().with("load.ron", include_str!("../../experiments/world/load.ron"))
}

#[test]
fn each_bot_joins_and_waits_at_least_the_round_trip_for_its_verdicts() {
    let folder = folder();
    let server = folder.start("serve load.ron");
    let network = "Network(delay:Constant(ms:40))";
    let bots = folder.run(&format!("join {} --bots 12 --duration-s 3 --network {network}", server.invite()));
    let output = bots.succeeded().output;
    assert!(output.contains("12 of 12 bots were playing"), "{output}");
    let median = output.split_once("median ").unwrap().1.split_once(' ').unwrap().0;
    assert!(median.parse::<f64>().unwrap() >= 80.0, "{output}");
    server.line_with("client[11] left");
}

#[test]
fn a_full_game_says_how_many_got_in() {
    let folder = folder();
    let server = folder.start("serve load.ron --max-players 1");
    folder.run(&format!("join {} --bots 3", server.invite())).failed(2, "1 of 3 bots joined, and then");
}

#[test]
fn what_a_dead_server_left_unanswered_is_no_response() {
    let folder = folder();
    let mut server = folder.start("serve load.ron --timeout-s 3");
    let bots = folder.start(&format!("join {} --bots 4", server.invite()));
    bots.line_with("all 4 bots have joined");
    server.kill();
    let output = bots.finish().failed(1, "a bot was lost").output;
    assert!(output.contains("No operation was answered") || !output.contains(" 0 failed"), "{output}");
}
