//! What a player posts reaches the game only if it is valid.

use plugsync_monitor::play::{PlayRequest, PlayerCommand};
use plugsync_workspace_model::{DVec3, Keys};

use crate::support::{assert_refused, play_server};

#[tokio::test]
async fn bad_bodies_are_refused_and_never_reach_the_game() {
    let (mut play_server, client) = play_server();
    let oversized = format!(r#"{{"connector": "{}", "module": ""}}"#, "x".repeat(17_000));
    let cases = [
        ("keys", "{", 400, "JSON"),
        ("keys", r#"{"x": 1e999, "y": 0, "action": false}"#, 400, "out of range"),
        ("keys", r#"{"x": 1, "y": 0}"#, 422, "action"),
        ("keys", r#"{"x": 1, "y": 0, "action": false, "player": 2}"#, 422, "player"),
        ("network", r#"{"delay_ms": -1, "jitter_ms": 0, "loss": 0}"#, 422, "delay_ms"),
        ("network", r#"{"delay_ms": 10001, "jitter_ms": 0, "loss": 0}"#, 422, "delay_ms"),
        ("network", r#"{"delay_ms": 0, "jitter_ms": 1e300, "loss": 0}"#, 422, "jitter_ms"),
        ("network", r#"{"delay_ms": 0, "jitter_ms": 0, "loss": 1}"#, 422, "loss"),
        ("swap", r#"{"module": "Rollback"}"#, 422, "connector"),
        ("swap", &oversized, 413, "limit"),
    ];
    for (route, body, status, why) in cases {
        assert_refused(&client.send("POST", &format!("/api/v1/{route}"), body).await, status, why);
    }

    let (response, ()) =
        tokio::join!(client.send("POST", "/api/v1/keys", r#"{"x": 0, "y": -50, "action": true}"#), async {
            let PlayRequest(command, reply) = play_server.next().await;
            assert_eq!(command, PlayerCommand::Press(Keys::new(DVec3::NEG_Y, true)));
            reply.send(Ok(())).unwrap();
        });
    assert_eq!(response.status, 204);
}

#[tokio::test]
async fn a_request_that_the_game_drops_is_a_503() {
    let (mut play_server, client) = play_server();
    let swap = client.swap("Rollback");
    let (response, ()) = tokio::join!(swap, async { drop(play_server.next().await) });
    assert_refused(&response, 503, "did not answer");
}
