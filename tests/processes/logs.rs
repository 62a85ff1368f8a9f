//! A live session's log replays to the checksums that its server printed.

use serde_json::json;

use crate::support::{Folder, wait_until};

fn stores(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.starts_with("  store ")).collect()
}

#[test]
fn a_town_that_is_resumed_and_swapped_replays_without_its_files() {
    let folder = Folder::new()
        .with(
            "town.ron",
            include_str!("../../experiments/town/town.ron").replace("    types:", "    wire_seed: 5,\n    types:"),
        )
        .with("town.map.ron", include_str!("../../experiments/town/town.map.ron"));
    let outputs = ["first.log", "second.log"].map(|log| {
        let server = folder.start(&format!("serve town.ron --state w.db --log {log} --snapshot-every-s 0.5 --monitor"));
        let join = server.arguments_under("To join:");
        let (regular, bots) = (
            folder.start(&format!("{join} --player key")),
            folder.start(&format!("{} --bots 4", join.replace("visitor", "orbiter"))),
        );
        regular.line_with("running visitor[0]");
        folder.run(&join.replace("seed=5", "seed=6")).failed(2, "have different `wire_seed`s");
        let walks = |count| wait_until("they walk", || folder.read(log).matches("\"Act\"").count() >= count);
        walks(12);
        server.monitor().post("/api/v1/swap", &json!({"connector": "town", "module": "Interpolation"}));
        server.line_with("the game has changed");
        walks(folder.read(log).matches("\"Act\"").count() + 3);
        server.terminate();
        regular.finish();
        bots.finish();
        server.finish().succeeded().output
    });
    folder.run("serve town.ron --log first.log").failed(2, "each session needs a log of its own");
    for name in ["town.ron", "town.map.ron"] {
        std::fs::remove_file(folder.path(name)).unwrap();
    }
    for (log, live) in ["first.log", "second.log"].iter().zip(outputs) {
        let replayed = folder.run(&format!("replay {log}")).succeeded().output;
        assert!(
            stores(&replayed).len() == 1 && replayed.contains("Flags: 0") && !replayed.contains("cut off"),
            "{replayed}"
        );
        assert_eq!(stores(&replayed), stores(&live));
    }
}

#[test]
fn stores_without_rules_replay_too_and_a_killed_servers_log_up_to_its_end() {
    let folder = Folder::new();
    let [stopped, mut killed] = ["a", "b"].map(|name| folder.start(&format!("serve avatars.ron --log {name}.log")));
    let _players = [&stopped, &killed].map(|server| folder.join(server, ""));
    wait_until("they move", || ["a.log", "b.log"].iter().all(|log| folder.read(log).matches("Changes").count() > 5));
    stopped.terminate();
    killed.kill();
    assert_eq!(stopped.finish().succeeded().store(), folder.run("replay a.log").succeeded().store());
    assert!(folder.run("replay b.log").succeeded().output.contains("The log is cut off"));
}

#[test]
fn the_monitor_changes_attributes_and_the_log_follows() {
    let folder = Folder::new().with("other.map.ron", r#"Map(version: 1, cell: 10, rows: ["."])"#);
    let server = folder.start("serve avatars.ron --log a.log --monitor");
    let _player = folder.join(&server, "");
    let monitor = server.monitor();
    monitor.wait_for_entities(1);
    let set = |set| monitor.post("/api/v1/attributes", &json!({"connector": "avatars", "set": set}));
    let refused = set(json!({"interest": r#"Interest(radius: 5, map: "other.map.ron")"#}));
    assert!(refused.contains(" 422 ") && refused.contains("only a file that the running game uses"), "{refused}");
    let accepted = set(json!({"quantize": r#"{"position": 1000000}"#, "interest": "Interest(radius: 5)"}));
    assert!(accepted.contains(" 204 "), "{accepted}");
    wait_until("a rounded position is logged", || folder.read("a.log").contains(r#""position":[0.0,0.0,0.0]"#));
    server.terminate();
    assert_eq!(server.finish().succeeded().store(), folder.run("replay a.log").succeeded().store());
    assert_eq!(folder.read("a.log").matches(r#"{"Game""#).count(), 2);
}
