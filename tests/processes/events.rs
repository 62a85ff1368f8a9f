//! An experiment's events, under `serve` and under `run --live`.

use std::collections::BTreeMap;

use crate::support::{Folder, experiment};

const EVENTS: &str = r#"events: [
    At(s: 3, set: {"avatars": Pessimistic, "client.game.behaviour": External}),
    At(s: 1, join: "client"),
    At(s: 2, leave: "client[0]"),
]"#;

#[cfg(unix)]
#[test]
fn serve_makes_the_changes_and_leaves_joining_to_the_players() {
    let folder = Folder::new().with("events.ron", experiment(EVENTS));
    let server = folder.start("serve events.ron --monitor");
    let clients = [(); 2].map(|()| folder.start(&format!("join {} --monitor", server.invite())));
    server.line_with("warning: `leave`, `crash` and players' `join` events are left out");

    for client in &clients {
        client.line_with("the game has changed; avatars has Pessimistic");
        let (ours, truth) = (client.monitor(), server.monitor());
        crate::support::wait_until("the swap is over", || ours.rows().len() == 2 && ours.rows() == truth.rows());
    }
    server.press_ctrl_c();
    let server = server.finish().succeeded();
    assert!(server.store().starts_with("2 entities, checksum "), "{server:#?}");
    for client in clients {
        assert_eq!(client.finish().succeeded().store(), server.store());
    }
}

#[test]
fn a_live_run_has_players_join_and_leave_and_makes_the_changes() {
    let fields = format!(r#"duration_s: 6, warmup_s: 0, replications: 1, networks: {{"none": "none"}}, {EVENTS}"#);
    let folder = Folder::new().with("events.ron", experiment(&fields));
    folder.run("run events.ron --live --set client.count=2 --frames --no-plots --out out").succeeded();

    // For each reader, the times of its first and last frame. A reader that stays has frames until the swap to
    // `External`.
    let mut spans = BTreeMap::new();
    for row in csv::Reader::from_path(folder.path("out/frames.csv")).unwrap().into_records().map(Result::unwrap) {
        let time: f64 = row[3].parse().unwrap();
        spans.entry(row[4].to_owned()).or_insert((time, time)).1 = time;
    }
    let [leaver, stayer, joiner] = [0, 1, 2].map(|number| spans[&format!("client[{number}].game")]);
    assert!(stayer.0 < joiner.0 && joiner.0 >= 1.0, "{spans:?}");
    assert!(leaver.1 > 1.0 && leaver.1 < stayer.1 - 0.25, "{spans:?}");
    assert!(stayer.1 > 2.0 && stayer.1 < 5.0, "{spans:?}");
}
