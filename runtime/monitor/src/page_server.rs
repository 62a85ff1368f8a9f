//! A web server for a page and its data routes, behind the guards.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::guard::{self, AccessToken, AllowedHosts};
use crate::http_error::HttpError;
use crate::{MonitorError, server};

const MAX_BODY_BYTES: usize = 16 << 10;

/// A running web server. Dropping it stops the server.
pub(crate) struct PageServer {
    pub(crate) url: String,
    task: JoinHandle<()>,
}

impl PageServer {
    pub(crate) fn open(
        address: SocketAddr,
        (token, hosts): (Option<String>, Vec<String>),
        page: Router,
        data: Router,
        probes: Router,
    ) -> Result<Self, MonitorError> {
        let runtime = Handle::try_current().map_err(|_| MonitorError::NoRuntime)?;
        let token = token.map_or_else(AccessToken::random, AccessToken::checked)?;
        let site = AllowedHosts::new(address.ip(), hosts)?;
        let (listener, address) = listen(address).map_err(|reason| MonitorError::Listen { address, reason })?;
        tracing::info!(%address, "the monitor is listening");
        if !address.ip().is_loopback() {
            tracing::warn!("other computers can reach the monitor, and its token and data travel unencrypted");
        }
        // Browsers never send the fragment of a URL, so the token appears in no log and no referrer.
        let url = format!("http://{}/#token={}", browsable(address), token.reveal());
        Ok(Self { url, task: runtime.spawn(server::serve(listener, guarded(page, data, probes, site, token))) })
    }
}

impl Drop for PageServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn guarded(page: Router, data: Router, probes: Router, site: AllowedHosts, token: AccessToken) -> Router {
    let data = data
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route_layer(from_fn_with_state(Arc::new(token), guard::require_token))
        .route_layer(from_fn(guard::refuse_embedding));
    // The page needs no token: it holds no data, and must load before it can read the token from its URL.
    page.merge(data)
        .fallback(async || HttpError::NoSuchRoute)
        .method_not_allowed_fallback(async || HttpError::WrongMethod)
        .layer(from_fn_with_state(Arc::new(site), guard::require_own_site))
        // Probes skip the check of `Host`, since behind NAT or a proxy they name an address that is not local.
        .merge(probes.method_not_allowed_fallback(async || HttpError::WrongMethod))
        .layer(map_response(guard::add_security_headers))
}

/// A listener, and the address that the system bound it to.
fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((TcpListener::from_std(listener)?, address))
}

/// Replaces the unspecified address, which browsers refuse to open, with loopback.
fn browsable(mut address: SocketAddr) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    address
}
