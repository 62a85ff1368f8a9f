//! Decides which clients get a connection, and numbers the connections.

use std::sync::Arc;
use std::time::Instant;

use plugsync_links::QUIC_MAX_KEPT_ALIVE;
use quinn_proto::{ConnectionHandle, Endpoint, Incoming, Transmit};
use tokio::sync::Semaphore;

use super::connection::Connection;
use super::handle::SharedConnectionState;
use super::limits::{MAX_CONNECTIONS, MAX_HANDSHAKES, MAX_UNAUTHENTICATED_MESSAGE_BYTES, RETRY_THRESHOLD};

pub(super) struct Listener {
    slots: Arc<Semaphore>,
    handshakes: usize,
    next_number: u64,
}

impl Listener {
    pub(super) fn new() -> Self {
        Self { slots: Arc::new(Semaphore::new(MAX_CONNECTIONS)), handshakes: 0, next_number: 0 }
    }

    /// Starts the handshake with a client. Otherwise returns the packet, if any, that asks it to retry or refuses it.
    pub(super) fn admit(
        &mut self,
        quic: &mut Endpoint,
        incoming: Incoming,
        now: Instant,
        buffer: &mut Vec<u8>,
    ) -> Result<(ConnectionHandle, Connection), Option<Transmit>> {
        if self.handshakes >= RETRY_THRESHOLD && incoming.may_retry() && !incoming.remote_address_validated() {
            return Err(quic.retry(incoming, buffer).map_err(|error| quic.ignore(error.into_incoming())).ok());
        } else if self.handshakes >= MAX_HANDSHAKES {
            quic.ignore(incoming);
            return Err(None);
        }
        let Ok(slot) = Arc::clone(&self.slots).try_acquire_owned() else {
            return Err(Some(quic.refuse(incoming, buffer)));
        };
        let address = incoming.remote_address();
        let (handle, connection) = quic.accept(incoming, now, buffer, None).map_err(|refusal| {
            tracing::debug!(%address, error = ?refusal.cause, "a handshake failed");
            refusal.response
        })?;
        self.handshakes += 1;
        let is_kept_alive = MAX_CONNECTIONS - self.slots.available_permits() <= QUIC_MAX_KEPT_ALIVE;
        let shared = SharedConnectionState::new(MAX_UNAUTHENTICATED_MESSAGE_BYTES, Some(slot));
        Ok((handle, Connection::new(connection, shared, is_kept_alive, now)))
    }

    pub(super) fn on_handshake_failed(&mut self) {
        self.handshakes -= 1;
    }

    /// Returns the number of the connection.
    pub(super) fn on_handshake_done(&mut self) -> u64 {
        self.handshakes -= 1;
        self.next_number += 1;
        self.next_number - 1
    }
}
