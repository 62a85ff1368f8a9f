//! Accepts connections, and bounds how many there are and how long each may dawdle.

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
const MOST_CONNECTIONS: usize = 64;
const MOST_HEAD_BYTES: usize = 32 << 10;
/// The time in which a request's head must arrive, which also ends idle connections.
const HEAD_TIME: Duration = Duration::from_secs(5);
/// After this, a connection has as long again to finish, so a client that stalls elsewhere loses its place too.
const CONNECTION_TIME: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

/// The address of ours at which a connection arrived.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ReachedAt(pub(crate) IpAddr);

/// Serves until it is dropped, which ends its connections too.
pub(crate) async fn serve(listener: TcpListener, router: Router) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    connections.spawn(converse(stream, router.clone()));
                }
                Err(error) => {
                    // A lack of file descriptors lasts, and retrying at once would starve the game.
                    tracing::warn!(%error, "the monitor cannot accept a connection");
                    sleep(PAUSE_AFTER_FAILURE).await;
                }
            },
        }
    }
}

async fn converse(stream: TcpStream, router: Router) {
    let Ok(local) = stream.local_addr() else { return };
    // A player waits for each answer. Without this, one is only slower.
    let _ = stream.set_nodelay(true);
    let service = TowerToHyperService::new(router.layer(Extension(ReachedAt(local.ip()))));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MOST_HEAD_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let mut outcome = timeout(CONNECTION_TIME, connection.as_mut()).await;
    if outcome.is_err() {
        connection.as_mut().graceful_shutdown();
        outcome = timeout(CONNECTION_TIME, connection).await;
    }
    tracing::trace!(?outcome, "a connection to the monitor ended");
}
