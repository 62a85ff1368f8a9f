//! Names and values stay text in every answer.

use plugsync_workspace_model::FieldKind;

use crate::support::http::Client;
use crate::support::{serve_snapshot, world};

const MARKUP: &str = "<script>&\"\\";

fn hostile_game() -> Client {
    let mut snapshot = world::snapshot();
    let quoted = format!("{MARKUP:?}");
    let architecture = world::architecture("DeadReckoning", 50.0);
    snapshot.plan = world::plan(&architecture.replace("\"game\"", &quoted).replace("\"Thing\"", &quoted));
    snapshot.stores = vec![world::store(MARKUP, FieldKind::Text, [(world::id(0, 0, 0), MARKUP.into())])];
    snapshot.peers[0].name = "a\\\"} 1\nforged 2".into();
    serve_snapshot(snapshot)
}

#[tokio::test]
async fn the_drawing_escapes_names() {
    let drawing = hostile_game().get("/api/v1/architecture.svg").await.body;
    assert!(!drawing.contains("<script") && drawing.contains("&lt;script&gt;&amp;"));
}

#[tokio::test]
async fn the_state_carries_text_unchanged_and_only_as_json() {
    let response = hostile_game().get("/api/v1/state").await;
    assert_eq!(response.header("content-type"), "application/json");
    let state = response.json();
    assert_eq!(state["architecture"], MARKUP);
    assert_eq!(state["stores"][0]["fields"][0]["name"], MARKUP);
    assert_eq!(state["stores"][0]["rows"][0]["values"][0], MARKUP);
}

#[tokio::test]
async fn a_name_cannot_forge_a_metric() {
    let metrics = hostile_game().get("/metrics").await.body;
    assert!(metrics.contains(r#"plugsync_peer_loss_ratio{peer="a\\\"} 1\nforged 2"} 0.02"#));
    assert!(metrics.lines().all(|line| line.starts_with("# ") || line.starts_with("plugsync_")));
}

#[tokio::test]
async fn an_error_that_quotes_the_user_is_plain_text() {
    let response = hostile_game().swap(MARKUP).await;
    assert!(response.body.contains(MARKUP));
    assert_eq!(response.header("content-type"), "text/plain; charset=utf-8");
}
