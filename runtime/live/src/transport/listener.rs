//! The task that lets callers in.

use std::sync::Arc;

use quinn::{Connection, Endpoint, Incoming, ServerConfig};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::connection::carry;
use super::handle::Handle;
use super::inbox::{Inbox, Post};
use super::limits::{
    BUSY_HANDSHAKES, HANDSHAKE_TIMEOUT, LONGEST_GREETING, MOST_CONNECTIONS, MOST_HANDSHAKES, MOST_KEPT_ALIVE,
};
use super::tasks::Spawner;

/// Shakes hands with callers, and starts a task for each that gets through.
pub(super) async fn accept(
    endpoint: Endpoint,
    crowded: Arc<ServerConfig>,
    posts: mpsc::UnboundedSender<Post>,
    spawner: Spawner,
) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    let mut handshakes = JoinSet::new();
    let mut next_number = 0;
    loop {
        tokio::select! {
            biased;
            Some(outcome) = handshakes.join_next() => {
                let Ok(Some((connection, place))) = outcome else { continue };
                let inbox = Inbox::new(next_number, posts.clone());
                next_number += 1;
                let (handle, orders) = Handle::new(LONGEST_GREETING, Some(place));
                orders.shared.connection.get_or_init(|| Connection::clone(&connection));
                inbox.opened(connection.remote_address(), Some(handle));
                spawner.start(carry(connection, orders, inbox));
            }
            caller = endpoint.accept() => {
                let Some(caller) = caller else { return };
                if let Some((caller, place)) = screen(caller, handshakes.len(), &places) {
                    let is_crowded = MOST_CONNECTIONS - places.available_permits() > MOST_KEPT_ALIVE;
                    handshakes.spawn(shake_hands(caller, is_crowded.then(|| Arc::clone(&crowded)), place));
                }
            }
        }
    }
}

/// Finds the caller a place, or sends it away.
fn screen(caller: Incoming, handshakes: usize, places: &Arc<Semaphore>) -> Option<(Incoming, OwnedSemaphorePermit)> {
    if handshakes >= BUSY_HANDSHAKES && !caller.remote_address_validated() {
        // It fails only for a caller that has been asked before, and such a one is validated.
        let _ = caller.retry();
    } else if handshakes >= MOST_HANDSHAKES {
        caller.ignore();
    } else if let Ok(place) = Arc::clone(places).try_acquire_owned() {
        return Some((caller, place));
    } else {
        caller.refuse();
    }
    None
}

async fn shake_hands(
    caller: Incoming,
    config: Option<Arc<ServerConfig>>,
    place: OwnedSemaphorePermit,
) -> Option<(Connection, OwnedSemaphorePermit)> {
    let address = caller.remote_address();
    let connecting = async {
        match config {
            Some(config) => caller.accept_with(config)?.await,
            None => caller.await,
        }
    };
    let outcome = timeout(HANDSHAKE_TIMEOUT, connecting).await.unwrap_or(Err(quinn::ConnectionError::TimedOut));
    let connection = outcome.inspect_err(|error| tracing::debug!(%address, ?error, "a handshake failed")).ok()?;
    Some((connection, place))
}
