use std::future::pending;
use std::net::SocketAddr;

use tokio::sync::mpsc;

use crate::game_loop::GameLoopHandle;
use crate::page_server::PageServer;
use crate::{MonitorError, Request, assets, routes};

/// A running web server, and the requests that it has for the node. Dropping it stops the server.
pub struct Monitor {
    server: PageServer,
    requests: mpsc::Receiver<Request>,
}

impl Monitor {
    /// Starts to serve at `address`, on the current tokio runtime.
    ///
    /// Without a `token`, it makes a random one. `hosts` are the names that it answers to, besides `localhost` and its
    /// own IP address.
    pub fn start(address: SocketAddr, token: Option<String>, hosts: Vec<String>) -> Result<Self, MonitorError> {
        let (game, requests) = GameLoopHandle::new();
        Ok(Self {
            server: PageServer::open(address, (token, hosts), assets::monitor(), routes::router(game))?,
            requests,
        })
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
