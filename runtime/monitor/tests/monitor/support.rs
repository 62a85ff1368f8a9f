//! A monitor under test.

pub mod http;
pub mod world;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plugsync_monitor::play::Playground;
use plugsync_monitor::{Monitor, Request, Snapshot};

use http::{Client, Response};

pub const TOKEN: &str = "a-token-for-the-tests";
pub const DATA_ROUTES: [&str; 5] =
    ["/api/v1/state", "/api/v1/overview", "/api/v1/architecture.svg", "/api/v1/modules", "/metrics"];

pub fn loopback() -> SocketAddr {
    "127.0.0.1:0".parse().unwrap()
}

/// A monitor whose requests nobody answers yet.
pub fn start(hosts: &[&str]) -> (Monitor, Client) {
    let hosts = hosts.iter().map(|host| host.to_string()).collect();
    let monitor = Monitor::start(loopback(), Some(TOKEN.into()), hosts).unwrap();
    let client = Client::of(&monitor);
    (monitor, client)
}

/// A page for play, behind which no game runs yet.
pub fn playground() -> (Playground, Client) {
    let playground = Playground::start(loopback(), Some(TOKEN.into()), Vec::new()).unwrap();
    let client = Client::at(&playground.url());
    (playground, client)
}

/// A monitor in front of the stock snapshot.
pub fn serve() -> Client {
    serve_snapshot(world::snapshot())
}

pub fn serve_snapshot(snapshot: Snapshot) -> Client {
    let (monitor, client) = start(&[]);
    play(monitor, snapshot);
    client
}

/// Runs a game loop that knows only the module `Pessimistic`. Returns its count of looks.
pub fn play(mut monitor: Monitor, mut snapshot: Snapshot) -> Arc<AtomicUsize> {
    let looks = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&looks);
    tokio::spawn(async move {
        loop {
            match monitor.next().await {
                Request::Look(reply) => {
                    counted.fetch_add(1, Ordering::Relaxed);
                    drop(reply.send(snapshot.clone()));
                }
                Request::Swap { module, interval_ms, reply, .. } if module == "Pessimistic" => {
                    snapshot.plan = world::plan(&world::architecture(&module, interval_ms.unwrap_or(50.0)));
                    drop(reply.send(Ok(())));
                }
                Request::Swap { module, reply, .. } => {
                    drop(reply.send(Err(format!("there is no module `{module}`\nhelp: try `Pessimistic`"))));
                }
                Request::AddServer { workspace: name, reply } | Request::Drain { server: name, reply } => {
                    drop(reply.send(Err(format!("`{name}` is no cluster"))));
                }
            }
        }
    });
    looks
}

#[track_caller]
pub fn assert_refused(response: &Response, status: u16, why: &str) {
    assert!(response.status == status && response.body.contains(why), "{response:?}");
}
