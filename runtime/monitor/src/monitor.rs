use std::future::pending;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::mpsc;

use crate::game_loop::GameLoopHandle;
use crate::page_server::PageServer;
use crate::{MonitorError, Request, assets, health, routes};

/// A running web server, and the requests that it has for the node. Dropping it stops the server.
pub struct Monitor {
    server: PageServer,
    requests: mpsc::Receiver<Request>,
    is_ready: Arc<AtomicBool>,
}

impl Monitor {
    /// Starts to serve at `address`, on the current tokio runtime.
    ///
    /// Without a `token`, it makes a random one. `hosts` are the names that it answers to, besides `localhost` and its
    /// own IP address.
    ///
    /// `/healthz` detects a blocked game loop only if the runtime has one thread, and the loop runs on it.
    pub fn start(address: SocketAddr, token: Option<String>, hosts: Vec<String>) -> Result<Self, MonitorError> {
        let (game, requests) = GameLoopHandle::new();
        let is_ready = Arc::new(AtomicBool::new(false));
        let probes = health::router(Arc::clone(&is_ready));
        let server = PageServer::open(address, (token, hosts), assets::monitor(), routes::router(game), probes)?;
        Ok(Self { server, requests, is_ready })
    }

    /// Sets whether `/readyz` answers 200 or 503. A node is ready while it is running in a game, and is not draining.
    /// At first it is not ready.
    pub fn set_ready(&self, is_ready: bool) {
        self.is_ready.store(is_ready, Ordering::Relaxed);
    }

    /// The URL for the user to open. It contains the token.
    pub fn url(&self) -> String {
        self.server.url.clone()
    }

    /// Waits for a request that a viewer still wants answered. It is cancel-safe.
    pub async fn next(&mut self) -> Request {
        while let Some(request) = self.requests.recv().await {
            if !request.is_abandoned() {
                return request;
            }
        }
        // The web server has ended, and the game goes on without its monitor.
        pending().await
    }
}
