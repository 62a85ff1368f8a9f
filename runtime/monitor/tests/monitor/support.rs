//! A monitor under test.

pub mod http;
pub mod world;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plugsync_monitor::play::PlayServer;
use plugsync_monitor::{Monitor, NodeSnapshot, Request};

use http::{Client, Response};

pub const TOKEN: &str = "a-token-for-the-tests";
pub const DATA_ROUTES: [&str; 5] =
    ["/api/v1/state", "/api/v1/overview", "/api/v1/architecture.svg", "/api/v1/modules", "/metrics"];

pub fn loopback() -> SocketAddr {
    "127.0.0.1:0".parse().unwrap()
}

/// A monitor whose requests no game loop answers yet.
pub fn start(hosts: &[&str]) -> (Monitor, Client) {
    let hosts = hosts.iter().map(|host| host.to_string()).collect();
    let monitor = Monitor::start(loopback(), Some(TOKEN.into()), hosts).unwrap();
    let client = Client::of(&monitor);
    (monitor, client)
}

/// A page for play, behind which no game runs yet.
pub fn play_server() -> (PlayServer, Client) {
    let play_server = PlayServer::start(loopback(), Some(TOKEN.into()), Vec::new()).unwrap();
    let client = Client::at(&play_server.url());
    (play_server, client)
}

/// A monitor in front of the stock snapshot.
pub fn serve() -> Client {
    serve_snapshot(world::snapshot())
}

pub fn serve_snapshot(snapshot: NodeSnapshot) -> Client {
    let (monitor, client) = start(&[]);
    run_fake_loop(monitor, snapshot);
    client
}

/// Runs a fake game loop that can swap only to `Pessimistic`. Returns its count of snapshot requests.
pub fn run_fake_loop(mut monitor: Monitor, mut snapshot: NodeSnapshot) -> Arc<AtomicUsize> {
    let snapshot_requests = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&snapshot_requests);
    tokio::spawn(async move {
        loop {
            match monitor.next().await {
                Request::GetSnapshot { reply, .. } => {
                    counted.fetch_add(1, Ordering::Relaxed);
                    let _ = reply.send(snapshot.clone());
                }
                Request::Swap { module, interval_ms, reply, .. } if module == "Pessimistic" => {
                    snapshot.plan = world::plan(&world::architecture(&module, interval_ms.unwrap_or(50.0)));
                    let _ = reply.send(Ok(()));
                }
                Request::Swap { module, reply, .. } => {
                    let _ = reply.send(Err(format!("there is no module `{module}`\nhelp: try `Pessimistic`")));
                }
                Request::SetAttributes { reply, .. } => drop(reply),
                Request::AddServer { workspace: name, reply } | Request::Drain { server: name, reply } => {
                    let _ = reply.send(Err(format!("`{name}` is no cluster")));
                }
            }
        }
    });
    snapshot_requests
}

#[track_caller]
pub fn assert_refused(response: &Response, status: u16, why: &str) {
    assert!(response.status == status && response.body.contains(why), "{response:?}");
}
