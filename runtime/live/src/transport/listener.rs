//! The task that accepts connections.

use std::sync::Arc;

use plugsync_links::QUIC_MAX_KEPT_ALIVE;
use quinn::{Connection, Endpoint, Incoming, ServerConfig};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::arrival_queue::{ArrivalSender, QueuedArrival};
use super::connection::run_connection;
use super::handle::ConnectionHandle;
use super::limits::{
    HANDSHAKE_TIMEOUT, MAX_CONNECTIONS, MAX_HANDSHAKES, MAX_UNAUTHENTICATED_MESSAGE_BYTES, RETRY_THRESHOLD,
};
use super::tasks::TaskSpawner;

/// Runs the handshake with each client, and starts a task for each connection that results.
pub(super) async fn accept(
    endpoint: Endpoint,
    without_keep_alive: Arc<ServerConfig>,
    arrivals: mpsc::UnboundedSender<QueuedArrival>,
    spawner: TaskSpawner,
) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut handshakes = JoinSet::new();
    let mut next_number = 0;
    loop {
        tokio::select! {
            biased;
            Some(outcome) = handshakes.join_next() => {
                let Ok(Some((connection, slot))) = outcome else { continue };
                let arrival_sender = ArrivalSender::new(next_number, arrivals.clone());
                next_number += 1;
                let (handle, commands) = ConnectionHandle::new(MAX_UNAUTHENTICATED_MESSAGE_BYTES, Some(slot));
                commands.shared.connection.get_or_init(|| Connection::clone(&connection));
                arrival_sender.opened(connection.remote_address(), Some(handle));
                spawner.start(run_connection(connection, commands, arrival_sender));
            }
            incoming = endpoint.accept() => {
                let Some(incoming) = incoming else { return };
                if let Some((incoming, slot)) = admit(incoming, handshakes.len(), &slots) {
                    let is_crowded = MAX_CONNECTIONS - slots.available_permits() > QUIC_MAX_KEPT_ALIVE;
                    handshakes.spawn(handshake(incoming, is_crowded.then(|| Arc::clone(&without_keep_alive)), slot));
                }
            }
        }
    }
}

/// Gives the client a connection slot, or else asks it to retry, ignores it or refuses it.
fn admit(incoming: Incoming, handshakes: usize, slots: &Arc<Semaphore>) -> Option<(Incoming, OwnedSemaphorePermit)> {
    if handshakes >= RETRY_THRESHOLD && !incoming.remote_address_validated() {
        // `retry` fails only for a client that has retried before, whose address is then validated.
        let _ = incoming.retry();
    } else if handshakes >= MAX_HANDSHAKES {
        incoming.ignore();
    } else if let Ok(slot) = Arc::clone(slots).try_acquire_owned() {
        return Some((incoming, slot));
    } else {
        incoming.refuse();
    }
    None
}

async fn handshake(
    incoming: Incoming,
    config: Option<Arc<ServerConfig>>,
    slot: OwnedSemaphorePermit,
) -> Option<(Connection, OwnedSemaphorePermit)> {
    let address = incoming.remote_address();
    let connecting = async {
        match config {
            Some(config) => incoming.accept_with(config)?.await,
            None => incoming.await,
        }
    };
    let outcome = timeout(HANDSHAKE_TIMEOUT, connecting).await.unwrap_or(Err(quinn::ConnectionError::TimedOut));
    let connection = outcome.inspect_err(|error| tracing::debug!(%address, ?error, "a handshake failed")).ok()?;
    Some((connection, slot))
}
