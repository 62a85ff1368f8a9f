//! A swap reaches the game loop, and its outcome reaches the viewer.

use plugsync_monitor::Request;

use crate::support::http::Response;
use crate::support::{assert_refused, serve, start};

#[tokio::test]
async fn the_loop_gets_what_was_sent() {
    let (mut monitor, client) = start(&[]);
    let body = r#"{"connector": "things", "module": "Damped(half_life_ms: 50)", "interval_ms": 20}"#;
    let stream = client.begin("POST", "/api/v1/swap", body).await;
    let Request::Swap { connector, module, interval_ms, reply } = monitor.next().await else { panic!("not a swap") };
    assert_eq!((&*connector, &*module, interval_ms), ("things", "Damped(half_life_ms: 50)", Some(20.0)));
    reply.send(Ok(())).unwrap();
    assert_eq!(Response::read(stream).await.status, 204);
}

#[tokio::test]
async fn the_state_the_drawing_and_the_metrics_follow_at_once() {
    let client = serve();
    let routes = ["/api/v1/state", "/api/v1/architecture.svg", "/metrics"];
    for route in routes {
        assert!(client.get(route).await.body.contains("DeadReckoning"));
    }
    assert_eq!(client.swap("Pessimistic").await.status, 204);
    for route in routes {
        let body = client.get(route).await.body;
        assert!(body.contains("Pessimistic") && !body.contains("DeadReckoning"), "{route}");
    }
}

#[tokio::test]
async fn the_loops_error_is_passed_on_whole() {
    assert_refused(&serve().swap("Psychic").await, 422, "there is no module `Psychic`\nhelp: try `Pessimistic`");
}

#[tokio::test]
async fn a_malformed_body_is_explained() {
    let client = serve();
    let post = async |body| client.send("POST", "/api/v1/swap", body).await;
    assert_refused(&post("{").await, 400, "JSON");
    assert_refused(&post(r#"{"connector": "things"}"#).await, 422, "missing field `module`");
    assert_refused(&post(r#"{"connector": "things", "module": "M", "interval": 5}"#).await, 422, "`interval_ms`");
    assert_refused(&client.with("Content-Type", "text/plain").swap("Pessimistic").await, 415, "application/json");
}

#[tokio::test]
async fn the_modules_on_offer_are_those_in_the_program_each_with_why_it_does_not_fit() {
    let modules = serve().get("/api/v1/modules").await.json();
    let module = |name: &str| modules.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(*module("Pessimistic"), serde_json::json!({"name": "Pessimistic", "parameters": [], "misfits": {}}));
    let reason = module("Rollback")["misfits"]["things"].as_str().unwrap();
    assert!(reason.contains("rules") && !reason.contains('\n'), "{reason}");
}
