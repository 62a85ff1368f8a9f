//! Neither many viewers nor slow viewers can overload the game or block the monitor.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use plugsync_monitor::Request;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::support::http::{DEADLINE, Response};
use crate::support::{assert_refused, run_fake_loop, serve, start, world};

#[tokio::test]
async fn viewers_share_snapshots() {
    let (monitor, client) = start(&[]);
    let (snapshot_requests, began) = (run_fake_loop(monitor, world::snapshot()), Instant::now());
    let viewers = vec![client; 40].into_iter().map(|viewer| async move { viewer.get("/api/v1/state").await.status });
    assert_eq!(viewers.collect::<JoinSet<_>>().join_all().await, [200; 40]);
    assert!(snapshot_requests.load(Ordering::Relaxed) as u128 <= 1 + began.elapsed().as_millis() / 50);
}

#[tokio::test]
async fn a_full_queue_refuses_at_once() {
    let (_monitor, client) = start(&[]);
    let swaps = vec![client; 9].into_iter().map(|viewer| async move { viewer.swap("Pessimistic").await });
    let first_answer = swaps.collect::<JoinSet<_>>().join_next().await.unwrap().unwrap();
    assert_refused(&first_answer, 503, "too many requests");
}

#[tokio::test]
async fn a_dropped_reply_is_a_503() {
    let (mut monitor, client) = start(&[]);
    let stream = client.begin("GET", "/metrics", "").await;
    drop(monitor.next().await);
    assert_refused(&Response::read(stream).await, 503, "did not answer");
}

#[tokio::test]
async fn a_stalled_loop_is_a_503_and_is_spared_the_request_when_it_wakes() {
    let (mut monitor, client) = start(&[]);
    assert_refused(&client.get("/metrics").await, 503, "did not answer");
    let _stream = client.begin("POST", "/api/v1/swap", r#"{"connector": "things", "module": "M"}"#).await;
    assert!(matches!(monitor.next().await, Request::Swap { .. }));
}

#[tokio::test]
async fn a_large_body_or_head_is_refused() {
    let client = serve();
    assert_refused(&client.swap(&"M".repeat(17 << 10)).await, 413, "length limit");
    assert_eq!(client.with("Cookie", &"c".repeat(70 << 10)).get("/").await.status, 431);
}

#[tokio::test]
async fn connections_are_bounded_and_slow_ones_are_closed_to_make_room() {
    let client = serve();
    let mut slow_clients = Vec::new();
    for _ in 0..64 {
        let mut stream = TcpStream::connect(client.address).await.unwrap();
        stream.write_all(b"GET / HT").await.unwrap();
        slow_clients.push(stream);
    }
    let waiting = client.begin("GET", "/metrics", "").await;
    assert!(timeout(Duration::from_millis(200), waiting.peek(&mut [0])).await.is_err());
    assert_eq!(Response::read(waiting).await.status, 200);
    for mut stream in slow_clients {
        assert!(timeout(DEADLINE, stream.read_to_end(&mut Vec::new())).await.is_ok());
    }
}
