//! The monitor answers only under its own names, which defeats DNS rebinding.

use plugsync_monitor::{Monitor, MonitorError};

use crate::support::{assert_refused, loopback, run_fake_loop, serve, start, world};

#[tokio::test]
async fn the_monitors_own_names_are_accepted_at_any_port() {
    let (monitor, client) = start(&["Game.example", "2001:db8::1"]);
    run_fake_loop(monitor, world::snapshot());
    for host in ["localhost", "LOCALHOST:9000", "127.0.0.1:9000", "game.example:443", "[2001:DB8:0::1]:80"] {
        assert_eq!(client.with("Host", host).get("/metrics").await.status, 200, "{host}");
    }
}

#[tokio::test]
async fn other_names_are_refused_even_with_the_token() {
    let client = serve();
    let names = ["other.example", "localhost.other.example", "127.0.0.1.other.example", "other.example@localhost", ""];
    for host in names.into_iter().chain(["192.0.2.1", "0.0.0.0", "[::1]"]) {
        for route in ["/", "/metrics", "/nowhere"] {
            assert_refused(&client.with("Host", host).get(route).await, 403, "--monitor-host");
        }
    }
}

#[tokio::test]
async fn a_request_must_name_exactly_one_host() {
    let client = serve();
    assert_eq!(client.without("Host").get("/").await.status, 403);
    assert_eq!(client.with("host", "other.example").get("/").await.status, 403);
}

#[tokio::test]
async fn a_further_name_that_could_never_match_is_an_error() {
    for name in ["", "game.example:80", "https://game.example", "*.example"] {
        let started = Monitor::start(loopback(), None, vec![name.into()]);
        assert!(matches!(started, Err(MonitorError::NotAHostName(_))), "{name}");
    }
}
