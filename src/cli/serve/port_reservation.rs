use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use plugsync_workspace_model::document::Diagnostic;

/// A listener that has just been dropped frees its port within this many tries.
const TRIES: usize = 20;
const PAUSE: Duration = Duration::from_millis(25);

/// Holds a process's port while it does not listen there, so that a failover cannot find the port taken, and so that its
/// invite stays the same.
pub(super) struct PortReservation {
    address: SocketAddr,
    socket: Option<UdpSocket>,
}

impl PortReservation {
    pub(super) async fn new(address: SocketAddr) -> Result<Self, Diagnostic> {
        let mut reservation = Self { address, socket: None };
        reservation.hold().await.map(|()| reservation)
    }

    pub(super) async fn hold(&mut self) -> Result<(), Diagnostic> {
        let mut bound = self.socket.take().map_or_else(|| UdpSocket::bind(self.address), Ok);
        for _ in 1..TRIES {
            if bound.is_err() {
                tokio::time::sleep(PAUSE).await;
                bound = UdpSocket::bind(self.address);
            }
        }
        let (address, socket) = bound.and_then(|socket| Ok((socket.local_addr()?, socket))).map_err(|error| {
            Diagnostic::new(format!("cannot listen on {}: {error}", self.address), "give `--listen` another address")
        })?;
        (self.address, self.socket) = (address, Some(socket));
        Ok(())
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    /// Frees the port, and returns the address to listen on.
    pub(super) fn release(&mut self) -> SocketAddr {
        self.socket = None;
        self.address
    }
}
