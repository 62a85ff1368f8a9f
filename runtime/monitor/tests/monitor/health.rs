//! `/healthz` and `/readyz` answer probes, which have no token.

use std::io::Read;
use std::time::Duration;

use tokio::net::TcpStream;

use crate::support::http::Response;
use crate::support::{assert_refused, play_server, start};

fn answer(response: &Response) -> (u16, &str) {
    (response.status, response.body.trim_end())
}

#[tokio::test]
async fn readiness_follows_the_flag_and_liveness_does_not() {
    let (monitor, client) = start(&[]);
    let probe = client.without("Authorization");
    assert_eq!(answer(&probe.get("/readyz").await), (503, "unready"));
    for (is_ready, expected) in [(true, (200, "ready")), (false, (503, "unready"))] {
        monitor.set_ready(is_ready);
        assert_eq!(answer(&probe.get("/readyz").await), expected);
        assert_eq!(answer(&probe.get("/healthz").await), (200, "ok"));
    }
}

#[tokio::test]
async fn only_the_probes_accept_a_pods_address_as_host() {
    let (monitor, client) = start(&[]);
    monitor.set_ready(true);
    for host in ["192.0.2.7:9100", "[2001:db8::7]:9100"] {
        let client = client.with("Host", host);
        for route in ["/healthz", "/readyz"] {
            let response = client.without("Authorization").get(route).await;
            assert_eq!((response.status, response.header("cache-control")), (200, "no-store"), "{host}{route}");
        }
        for route in ["/", "/metrics", "/healthz/more"] {
            assert_refused(&client.get(route).await, 403, "--monitor-host");
        }
    }
}

#[tokio::test]
async fn liveness_has_no_answer_while_the_game_loops_thread_is_blocked() {
    let (_monitor, client) = start(&[]);
    let mut stream = client.begin("GET", "/healthz", "").await.into_std().unwrap();
    stream.set_nonblocking(false).unwrap();
    stream.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    // This read blocks the thread, as a stuck game loop would.
    assert!(stream.read(&mut [0]).is_err());
    stream.set_nonblocking(true).unwrap();
    assert_eq!(Response::read(TcpStream::from_std(stream).unwrap()).await.status, 200);
}

#[tokio::test]
async fn the_page_for_play_has_no_probes() {
    let (_server, client) = play_server();
    assert_eq!(client.get("/readyz").await.status, 404);
}
