//! A page and its routes, served behind the guards.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::guard::{self, Site, Token};
use crate::refusal::Refusal;
use crate::{MonitorError, server};

const MOST_BODY_BYTES: usize = 16 << 10;

/// Dropping it stops the server.
pub(crate) struct Venue {
    pub(crate) url: String,
    server: JoinHandle<()>,
}

impl Venue {
    pub(crate) fn open(
        address: SocketAddr,
        (token, hosts): (Option<String>, Vec<String>),
        page: Router,
        data: Router,
    ) -> Result<Self, MonitorError> {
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
        Ok(Self { url, server: runtime.spawn(server::serve(listener, guarded(page, data, site, token))) })
    }
}

impl Drop for Venue {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn guarded(page: Router, data: Router, site: Site, token: Token) -> Router {
    let data = data
        .route_layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .route_layer(from_fn_with_state(Arc::new(token), guard::require_token))
        .route_layer(from_fn(guard::refuse_embedding));
    // The page holds no data, and must load before it can read the token from its URL.
    page.merge(data)
        .fallback(async || Refusal::NoSuchRoute)
        .method_not_allowed_fallback(async || Refusal::WrongMethod)
        .layer(from_fn_with_state(Arc::new(site), guard::require_own_site))
        .layer(map_response(guard::confine))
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
