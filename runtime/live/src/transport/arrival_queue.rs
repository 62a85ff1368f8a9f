use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::event::{Arrival, TransportEvent};
use super::handle::ConnectionHandle;
use super::limits::{MAX_UNREAD_BYTES, MESSAGE_OVERHEAD};

/// An arrival on its way to the transport.
#[derive(Debug)]
pub(super) struct QueuedArrival {
    pub(super) arrival: Arrival,
    /// The handle of a new connection, which the transport does not know yet.
    pub(super) handle: Option<Box<ConnectionHandle>>,
    pub(super) is_datagram: bool,
    /// The queue space that a reliable message takes. It is freed when the arrival is taken.
    _permit: Option<OwnedSemaphorePermit>,
}

/// One connection's sender to the transport's queue. Each connection has its own quota, so a flood on one cannot crowd
/// out the others.
pub(super) struct ArrivalSender {
    connection: u64,
    arrivals: mpsc::UnboundedSender<QueuedArrival>,
    reliable_quota: Arc<Semaphore>,
}

impl ArrivalSender {
    pub(super) fn new(connection: u64, arrivals: mpsc::UnboundedSender<QueuedArrival>) -> Self {
        Self { connection, arrivals, reliable_quota: Arc::new(Semaphore::new(MAX_UNREAD_BYTES)) }
    }

    pub(super) fn opened(&self, mut peer: SocketAddr, handle: Option<ConnectionHandle>) {
        // A dual-stack socket reports an IPv4 peer as ::ffff:a.b.c.d.
        peer.set_ip(peer.ip().to_canonical());
        self.send(QueuedArrival { handle: handle.map(Box::new), ..self.stamp(TransportEvent::Opened(peer)) });
    }

    /// Waits for queue space. Meanwhile the stream is not read, so QUIC's flow control holds the peer back.
    pub(super) async fn reliable(&self, message: Bytes) {
        let bytes = queued_size(&message);
        let queued = self.stamp(TransportEvent::Message(message));
        let room = Arc::clone(&self.reliable_quota).acquire_many_owned(bytes).await.ok();
        self.send(QueuedArrival { _permit: room, ..queued });
    }

    pub(super) fn datagram(&self, message: &[u8]) {
        // Quinn's bytes are a slice of a whole batch of packets. Copying them lets that batch be freed.
        self.send(QueuedArrival {
            is_datagram: true,
            ..self.stamp(TransportEvent::Message(Bytes::copy_from_slice(message)))
        });
    }

    pub(super) fn closed(&self, reason: String) {
        self.send(self.stamp(TransportEvent::Closed(reason)));
    }

    fn stamp(&self, what: TransportEvent) -> QueuedArrival {
        let arrival = Arrival { at: Instant::now(), connection: self.connection, what };
        QueuedArrival { arrival, handle: None, is_datagram: false, _permit: None }
    }

    fn send(&self, queued: QueuedArrival) {
        // This fails only if the transport is shutting down.
        let _ = self.arrivals.send(queued);
    }
}

fn queued_size(message: &[u8]) -> u32 {
    (message.len() + MESSAGE_OVERHEAD).min(MAX_UNREAD_BYTES) as u32
}
