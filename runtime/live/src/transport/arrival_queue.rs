//! The queue from the endpoint's task to the transport. Each connection has its own quota in it, so a flood on one
//! cannot crowd out the others.
//!
//! A tick sends the changes of a whole store at once, so a burst of datagrams can be as large as a store, and must not
//! be cut short. They are therefore dropped by age, only when the game has not kept up for a while.

use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use tokio::sync::mpsc;

use super::event::Arrival;
use super::handle::ConnectionHandle;
use super::limits::{MAX_DATAGRAM_WAIT, MAX_UNREAD_BYTES, MESSAGE_OVERHEAD};

/// Arrivals are handed over in batches, so that a busy transport is woken once for many.
pub(super) type ArrivalSender = mpsc::UnboundedSender<Vec<QueuedArrival>>;

/// An arrival on its way to the transport.
#[derive(Debug)]
pub(super) struct QueuedArrival {
    pub(super) arrival: Arrival,
    /// The handle of a new connection, which the transport does not know yet.
    pub(super) handle: Option<Box<ConnectionHandle>>,
    pub(super) is_datagram: bool,
}

impl From<Arrival> for QueuedArrival {
    fn from(arrival: Arrival) -> Self {
        Self { arrival, handle: None, is_datagram: false }
    }
}

/// Counts the bytes that have arrived on one connection, and that the transport's owner has not taken yet.
#[derive(Debug)]
pub(super) struct ArrivalQuota {
    reliable: AtomicUsize,
    datagrams: AtomicUsize,
    warning: Once,
}

impl ArrivalQuota {
    pub(super) fn new() -> Self {
        Self { reliable: 0.into(), datagrams: 0.into(), warning: Once::new() }
    }

    /// While there is no room the stream is not read, so QUIC's flow control holds the peer back.
    pub(super) fn has_room_for_reliable(&self) -> bool {
        self.reliable.load(Relaxed) < MAX_UNREAD_BYTES
    }

    pub(super) fn add_reliable(&self, message: &[u8]) {
        self.reliable.fetch_add(cost(message), Relaxed);
    }

    /// Frees a message's room, and returns whether the stream can now be read again.
    pub(super) fn take_reliable(&self, message: &[u8]) -> bool {
        let before = self.reliable.fetch_sub(cost(message), Relaxed);
        before >= MAX_UNREAD_BYTES && before - cost(message) < MAX_UNREAD_BYTES
    }

    /// Returns whether there is room for another datagram from a peer that may send messages of `max_message_bytes`.
    ///
    /// The message limit also bounds the peer's data in a store, so the queue has room for two updates of all that
    /// data.
    pub(super) fn admit_datagram(&self, datagram: &[u8], max_message_bytes: usize) -> bool {
        let room = max_message_bytes.saturating_mul(2).max(MAX_UNREAD_BYTES);
        let has_room = self.datagrams.load(Relaxed) + cost(datagram) <= room;
        if has_room {
            self.datagrams.fetch_add(cost(datagram), Relaxed);
        } else {
            self.warn();
        }
        has_room
    }

    /// Frees a datagram's room, and returns whether to deliver it. An old datagram is dropped if the queue is long.
    pub(super) fn take_datagram(&self, datagram: &[u8], arrived: Instant) -> bool {
        let queued = self.datagrams.fetch_sub(cost(datagram), Relaxed);
        let is_stale = queued > MAX_UNREAD_BYTES && arrived.elapsed() > MAX_DATAGRAM_WAIT;
        if is_stale {
            self.warn();
        }
        !is_stale
    }

    fn warn(&self) {
        self.warning.call_once(|| {
            tracing::warn!("updates from a peer are dropped, because they arrive faster than this node handles them");
        });
    }
}

fn cost(message: &[u8]) -> usize {
    message.len() + MESSAGE_OVERHEAD
}
