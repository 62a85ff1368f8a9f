//! The datagrams of one connection that wait to be sent or to be taken.
//!
//! A tick sends the changes of a whole store at once, so a burst can be as large as a store, and must not be cut short.
//! Datagrams are therefore dropped by age, only when the link or the game has not kept up for a while. The first such
//! drop is logged.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytes::Bytes;
use quinn::Connection;
use tokio::sync::mpsc;
use tokio::time::timeout_at;

use super::limits::{MAX_DATAGRAM_WAIT, MAX_UNREAD_BYTES, MESSAGE_OVERHEAD};

/// The datagrams that QUIC's buffer has no room for. If they went straight to quinn, it would silently drop its oldest.
#[derive(Debug)]
pub(super) struct DatagramSendQueue {
    queue: mpsc::UnboundedSender<(Instant, Bytes)>,
    length: AtomicUsize,
    warning: Once,
}

/// The end of a [`DatagramSendQueue`] that the connection's task reads. Each datagram comes with its deadline.
pub(super) type QueuedDatagrams = mpsc::UnboundedReceiver<(Instant, Bytes)>;

impl DatagramSendQueue {
    pub(super) fn new() -> (Self, QueuedDatagrams) {
        let (queue, queued) = mpsc::unbounded_channel();
        (Self { queue, length: 0.into(), warning: Once::new() }, queued)
    }

    /// Returns `false` if the message does not fit in a datagram.
    pub(super) fn send(&self, connection: &Connection, message: &[u8]) -> bool {
        if connection.max_datagram_size().is_none_or(|max_bytes| message.len() > max_bytes) {
            return false;
        }
        let datagram = Bytes::copy_from_slice(message);
        // Either way of sending fails only once the connection has ended, which the connection's task reports.
        if self.length.load(Relaxed) == 0 && connection.datagram_send_buffer_space() > datagram.len() {
            let _ = connection.send_datagram(datagram);
        } else {
            self.length.fetch_add(1, Relaxed);
            let _ = self.queue.send((Instant::now() + MAX_DATAGRAM_WAIT, datagram));
        }
        true
    }

    /// Passes the queued datagrams to QUIC as it gets room for them.
    pub(super) async fn drain(&self, connection: &Connection, queued: &mut QueuedDatagrams) -> Infallible {
        while let Some((deadline, datagram)) = queued.recv().await {
            if timeout_at(deadline.into(), connection.send_datagram_wait(datagram)).await.is_err() {
                let peer = connection.remote_address();
                self.warning.call_once(|| {
                    tracing::warn!("updates for {peer} are dropped, because the game sends more than the link carries");
                });
            }
            self.length.fetch_sub(1, Relaxed);
        }
        pending().await
    }
}

/// Counts the datagrams that have arrived, and that the transport's owner has not taken yet.
#[derive(Debug)]
pub(super) struct DatagramReceiveQueue {
    bytes: AtomicUsize,
    warning: Once,
}

impl DatagramReceiveQueue {
    pub(super) fn new() -> Self {
        Self { bytes: 0.into(), warning: Once::new() }
    }

    /// Returns whether there is room for another datagram from a peer that may send messages of `max_message_bytes`.
    ///
    /// The message limit also bounds the peer's data in a store, so the queue has room for two updates of all that
    /// data.
    pub(super) fn admit(&self, datagram: &[u8], max_message_bytes: usize) -> bool {
        let room = max_message_bytes.saturating_mul(2).max(MAX_UNREAD_BYTES);
        let has_room = self.bytes.load(Relaxed) + cost(datagram) <= room;
        if has_room {
            self.bytes.fetch_add(cost(datagram), Relaxed);
        } else {
            self.warn();
        }
        has_room
    }

    /// Frees a datagram's room, and returns whether to deliver it. An old datagram is dropped if the queue is long.
    pub(super) fn take(&self, datagram: &[u8], arrived: Instant) -> bool {
        let queued = self.bytes.fetch_sub(cost(datagram), Relaxed);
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

fn cost(datagram: &[u8]) -> usize {
    datagram.len() + MESSAGE_OVERHEAD
}
