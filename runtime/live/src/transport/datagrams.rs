//! The datagrams of one connection that wait to be sent or to be taken.
//!
//! A tick sends the changes of a whole store at once, so a burst can be as large as a store, and must not be cut short.
//! Datagrams are therefore dropped by age: only when the link or the game has not kept up for a while. The log says so.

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

use super::limits::{LONGEST_DATAGRAM_WAIT, MESSAGE_OVERHEAD, MOST_UNTAKEN};

/// The datagrams that QUIC's buffer has no room for. Given them directly, quinn would drop its oldest and report success.
#[derive(Debug)]
pub(super) struct SendQueue {
    queue: mpsc::UnboundedSender<(Instant, Bytes)>,
    length: AtomicUsize,
    warning: Once,
}

/// The end of a [`SendQueue`] that the connection's task reads. Each datagram comes with its deadline.
pub(super) type Queued = mpsc::UnboundedReceiver<(Instant, Bytes)>;

impl SendQueue {
    pub(super) fn new() -> (Self, Queued) {
        let (queue, queued) = mpsc::unbounded_channel();
        (Self { queue, length: 0.into(), warning: Once::new() }, queued)
    }

    /// Returns `false` if the message does not fit in a datagram.
    pub(super) fn send(&self, connection: &Connection, message: &[u8]) -> bool {
        if connection.max_datagram_size().is_none_or(|most| message.len() > most) {
            return false;
        }
        let datagram = Bytes::copy_from_slice(message);
        // Either fails only once the connection has ended, which its task reports.
        if self.length.load(Relaxed) == 0 && connection.datagram_send_buffer_space() > datagram.len() {
            let _ = connection.send_datagram(datagram);
        } else {
            self.length.fetch_add(1, Relaxed);
            let _ = self.queue.send((Instant::now() + LONGEST_DATAGRAM_WAIT, datagram));
        }
        true
    }

    /// Passes the queued datagrams to QUIC as it gets room for them.
    pub(super) async fn drain(&self, connection: &Connection, queued: &mut Queued) -> Infallible {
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
pub(super) struct ReceiveQueue {
    bytes: AtomicUsize,
    warning: Once,
}

impl ReceiveQueue {
    pub(super) fn new() -> Self {
        Self { bytes: 0.into(), warning: Once::new() }
    }

    /// Returns whether there is room for one more, from a peer that may send messages of `longest_message` bytes.
    ///
    /// That limit also bounds what the peer has in a store, so the room holds two updates of all that.
    pub(super) fn admit(&self, datagram: &[u8], longest_message: usize) -> bool {
        let room = longest_message.saturating_mul(2).max(MOST_UNTAKEN);
        let has_room = self.bytes.load(Relaxed) + cost(datagram) <= room;
        if has_room {
            self.bytes.fetch_add(cost(datagram), Relaxed);
        } else {
            self.warn();
        }
        has_room
    }

    /// Frees the room of a datagram, and returns whether to deliver it. An old one gives way to a long queue behind it.
    pub(super) fn take(&self, datagram: &[u8], arrived: Instant) -> bool {
        let queued = self.bytes.fetch_sub(cost(datagram), Relaxed);
        let is_stale = queued > MOST_UNTAKEN && arrived.elapsed() > LONGEST_DATAGRAM_WAIT;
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
