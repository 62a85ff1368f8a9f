//! Frames are bounded, and are pushed to whoever follows the game.

use plugsync_monitor::play::{PlayScene, PlayServer, SceneLayer};
use plugsync_workspace_model::{DVec3, FieldKind, Time};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;

use crate::support::http::DEADLINE;
use crate::support::{play_server, world};

/// Shows 1,000 of the server's entities, followed by one of the player's.
fn show(play_server: &PlayServer, ending: Option<&str>) {
    let (plan, own) = (world::plan(&world::architecture("DeadReckoning", 50.0)), world::id(1, 0, 0));
    let ids = (0..1000).map(|counter| world::id(0, 0, counter)).chain([own]);
    let view = world::store("position", FieldKind::Position, ids.map(|id| (id, DVec3::X.into()))).view;
    let layers = vec![SceneLayer { shown: &view, truth: &view, waiting: None }];
    let (player, steered) = (own.owner(), Some(own.owner()));
    play_server.show_scene(&PlayScene { plan: &plan, player, steered, now: Time::ZERO, layers, news: &[], ending });
}

#[tokio::test]
async fn a_crowd_is_truncated_but_keeps_the_players_own_entity() {
    let (play_server, client) = play_server();
    show(&play_server, None);
    let layer = client.get("/api/v1/frame").await.json()["layers"][0].take();
    assert_eq!(layer["entities"], 1001);
    for figures in ["shown", "truth"].map(|list| layer[list].as_array().unwrap()) {
        assert!(figures.len() == 300 && figures[0]["side"] == "own" && figures[1]["side"] == "world");
    }
}

#[tokio::test]
async fn what_is_shown_of_a_crowd_keeps_its_ghost() {
    let (play_server, client) = play_server();
    let [shown, truth] = [999..1000, 0..1000].map(|counters| {
        world::store("position", FieldKind::Position, counters.map(|it| (world::id(0, 0, it), DVec3::X.into()))).view
    });
    let (plan, player) = (world::snapshot().plan, world::id(1, 0, 0).owner());
    let layers = vec![SceneLayer { shown: &shown, truth: &truth, waiting: None }];
    play_server.show_scene(&PlayScene {
        plan: &plan,
        player,
        steered: None,
        now: Time::ZERO,
        layers,
        news: &[],
        ending: None,
    });
    assert_eq!(client.get("/api/v1/frame").await.json()["layers"][0]["truth"][0]["id"], "0.0.0#999");
}

#[tokio::test]
async fn the_stream_has_the_present_frame_and_then_each_new_one() {
    let (play_server, client) = play_server();
    show(&play_server, None);
    let mut lines = BufReader::new(client.begin("GET", "/api/v1/frames", "").await).lines();
    let mut next_frame = async || loop {
        let line = timeout(DEADLINE, lines.next_line()).await.unwrap().unwrap().unwrap();
        if line.starts_with('{') {
            return serde_json::from_str::<serde_json::Value>(&line).unwrap();
        }
    };
    assert!(next_frame().await["ending"].is_null());
    show(&play_server, Some("it is over"));
    assert_eq!(next_frame().await["ending"], "it is over");
}
