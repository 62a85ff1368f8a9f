//! Accepts connections, and limits how many there are and how long each may last.

use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// Further connections wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 64;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// The time in which a request's head must arrive, which also ends idle connections.
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
/// After this time a connection is asked to shut down, and has as long again to finish. So a client that stalls after
/// its request's head also loses its slot.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

/// The local address at which a connection arrived.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LocalIp(pub(crate) IpAddr);

/// Serves until the future is dropped, which ends its connections too.
pub(crate) async fn serve(listener: TcpListener, router: Router) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    connections.spawn(serve_connection(stream, router.clone()));
                }
                Err(error) => {
                    // A lack of file descriptors lasts for a while, and retrying at once would starve the game.
                    tracing::warn!(%error, "the monitor cannot accept a connection");
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            },
        }
    }
}

async fn serve_connection(stream: TcpStream, router: Router) {
    let Ok(local) = stream.local_addr() else { return };
    // A player waits for each response, so Nagle's algorithm is turned off. If that fails, responses are only slower.
    let _ = stream.set_nodelay(true);
    let service = TowerToHyperService::new(router.layer(Extension(LocalIp(local.ip()))));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let mut outcome = timeout(CONNECTION_TIMEOUT, connection.as_mut()).await;
    if outcome.is_err() {
        connection.as_mut().graceful_shutdown();
        outcome = timeout(CONNECTION_TIMEOUT, connection).await;
    }
    tracing::trace!(?outcome, "a connection to the monitor ended");
}
