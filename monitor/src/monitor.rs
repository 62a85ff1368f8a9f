use std::future::pending;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::game::Game;
use crate::guard::{Site, Token};
use crate::{MonitorError, Request, routes, server};

/// A running web server, and the requests that it has for the node. Dropping it stops the server.
pub struct Monitor {
    url: String,
    requests: mpsc::Receiver<Request>,
    server: JoinHandle<()>,
}

impl Monitor {
    /// Starts to serve at `address`, on the present tokio runtime.
    ///
    /// Without a `token`, it makes a random one. `hosts` are the names that it answers to, besides `localhost` and
    /// its own IP address.
    pub fn start(address: SocketAddr, token: Option<String>, hosts: Vec<String>) -> Result<Self, MonitorError> {
        let runtime = Handle::try_current().map_err(|_| MonitorError::NoRuntime)?;
        let token = token.map_or_else(Token::random, Token::checked)?;
        let site = Site::new(address.ip(), hosts)?;
        let (listener, address) = listen(address).map_err(|reason| MonitorError::Listen { address, reason })?;
        tracing::info!(%address, "the monitor is listening");
        if !address.ip().is_loopback() {
            tracing::warn!("other computers can reach the monitor, and its token and data travel unencrypted");
        }
        // Browsers keep the fragment to themselves, so the token is in no log and no referrer.
        let url = format!("http://{}/#token={}", browsable(address), token.reveal());
        let (game, requests) = Game::new();
        let server = runtime.spawn(server::serve(listener, routes::router(game, site, token)));
        Ok(Self { url, requests, server })
    }

    /// What the user opens. It holds the token.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Waits for a request that a viewer still wants answered. It is cancel-safe.
    pub async fn next(&mut self) -> Request {
        while let Some(request) = self.requests.recv().await {
            if !request.is_abandoned() {
                return request;
            }
        }
        // The game goes on without its monitor.
        pending().await
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// A listener, and the address that it was given.
fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((TcpListener::from_std(listener)?, address))
}

/// Browsers refuse to open the address that stands for every interface.
fn browsable(mut address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    address
}
