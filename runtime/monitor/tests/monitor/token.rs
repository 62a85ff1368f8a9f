//! Data and swaps need the monitor's token.

use plugsync_monitor::{Monitor, MonitorError};

use crate::support::{DATA_ROUTES, TOKEN, assert_refused, loopback, serve};

#[tokio::test]
async fn every_route_with_data_needs_the_token() {
    let client = serve();
    let stranger = client.without("Authorization");
    for route in DATA_ROUTES {
        assert_eq!(client.get(route).await.status, 200);
        let refusal = stranger.get(route).await;
        assert_refused(&refusal, 401, "Authorization: Bearer TOKEN");
        assert_eq!(refusal.header("www-authenticate"), "Bearer");
    }
    assert_refused(&stranger.swap("Pessimistic").await, 401, "needs its token");
    assert_eq!(client.get("/api/v1/state").await.json()["connectors"][0]["module"], "DeadReckoning");
}

#[tokio::test]
async fn nearly_the_token_is_not_enough() {
    let client = serve();
    for guess in [&TOKEN[1..], &TOKEN[..TOKEN.len() - 1], &format!("{TOKEN}x"), &TOKEN.to_uppercase()] {
        let guesser = client.with("Authorization", &format!("Bearer {guess}"));
        assert_refused(&guesser.get("/metrics").await, 401, "not the monitor's token");
    }
    assert_eq!(client.with("Authorization", &format!("Basic {TOKEN}")).get("/metrics").await.status, 401);
}

#[tokio::test]
async fn the_token_may_be_in_the_query() {
    let client = serve().without("Authorization");
    assert_eq!(client.get(&format!("/metrics?token={TOKEN}")).await.status, 200);
    assert_eq!(client.get("/metrics?token=").await.status, 401);
}

#[tokio::test]
async fn each_monitor_makes_its_own_token() {
    let token = || Monitor::start(loopback(), None, Vec::new()).unwrap().url().split_once('=').unwrap().1.to_owned();
    let (first, second) = (token(), token());
    assert!(first.len() == 32 && first != second);
}

#[tokio::test]
async fn a_token_that_is_short_or_would_break_the_url_is_refused() {
    let start = |token: &str| Monitor::start(loopback(), Some(token.into()), Vec::new());
    assert!(start("0123456789abcdef").is_ok());
    assert!(matches!(start("0123456789abcde"), Err(MonitorError::ShortToken)));
    for token in ["0123456789 abcdef", "0123456789&abcdef", "0123456789éabcdef"] {
        assert!(matches!(start(token), Err(MonitorError::TokenNotUrlSafe)));
    }
}
