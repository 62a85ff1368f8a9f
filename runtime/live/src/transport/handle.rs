use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use plugsync_runtime::{ChannelBinding, Delivery};
use quinn::Connection;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::backlog::Backlog;
use super::datagrams::{Queued, ReceiveQueue, SendQueue};
use super::ending::Ending;
use super::framing::frame;
use super::limits::LONGEST_MESSAGE;

/// The transport's hold on one connection. Dropping it tells the connection's task to deliver what is left and close.
#[derive(Debug)]
pub(super) struct Handle {
    shared: Arc<Shared>,
    frames: mpsc::UnboundedSender<Bytes>,
    backlog: Backlog,
    /// Ends the connection at once. `None` once it is used.
    abort: Option<oneshot::Sender<Ending>>,
}

/// The other end of a [`Handle`], which the connection's task obeys.
pub(super) struct Orders {
    pub(super) shared: Arc<Shared>,
    pub(super) frames: mpsc::UnboundedReceiver<Bytes>,
    pub(super) datagrams: Queued,
    /// Fails when the handle is dropped.
    pub(super) abort: oneshot::Receiver<Ending>,
}

/// What both the handle and the task use.
#[derive(Debug)]
pub(super) struct Shared {
    /// Set when the handshake is done. Datagrams go straight to it while it has room, which saves waking the task.
    pub(super) connection: OnceLock<Connection>,
    pub(super) outgoing: SendQueue,
    pub(super) incoming: ReceiveQueue,
    /// The longest reliable message that the peer may send.
    pub(super) allowed: AtomicUsize,
    /// How much of the backlog the task has passed on to QUIC.
    pub(super) written: AtomicU64,
    /// A listener's place for this connection. It is held until both ends let go, so untaken closings are bounded too.
    _place: Option<OwnedSemaphorePermit>,
}

impl Handle {
    pub(super) fn new(allowed: usize, place: Option<OwnedSemaphorePermit>) -> (Self, Orders) {
        let (outgoing, datagrams) = SendQueue::new();
        let shared = Arc::new(Shared {
            connection: OnceLock::new(),
            outgoing,
            incoming: ReceiveQueue::new(),
            allowed: allowed.into(),
            written: 0.into(),
            _place: place,
        });
        let (frames, queued_frames) = mpsc::unbounded_channel();
        let (abort, aborted) = oneshot::channel();
        let orders = Orders { shared: Arc::clone(&shared), frames: queued_frames, datagrams, abort: aborted };
        (Self { shared, frames, backlog: Backlog::default(), abort: Some(abort) }, orders)
    }

    /// The `tls-exporter` of RFC 9266.
    pub(super) fn channel_binding(&self) -> Option<ChannelBinding> {
        let mut binding = ChannelBinding::default();
        self.shared.connection.get()?.export_keying_material(&mut binding, b"EXPORTER-Channel-Binding", &[]).ok()?;
        Some(binding)
    }

    pub(super) fn allow(&self, most_bytes: usize) {
        self.shared.allowed.store(most_bytes, Relaxed);
    }

    pub(super) fn send(&mut self, delivery: Delivery, message: &[u8], burst: u64) {
        if self.abort.is_none() || (delivery == Delivery::Datagram && self.send_as_datagram(message)) {
            return;
        }
        if let Err(ending) = self.queue(message, burst)
            && let Some(abort) = self.abort.take()
        {
            // If the task has ended, it has already said why.
            let _ = abort.send(ending);
        }
    }

    /// Returns `false` if the message cannot be a datagram. With no open connection, it is lost as any datagram may be.
    fn send_as_datagram(&self, message: &[u8]) -> bool {
        self.shared.connection.get().is_none_or(|connection| self.shared.outgoing.send(connection, message))
    }

    /// Returns whether a datagram that has arrived is still worth delivering.
    pub(super) fn take_datagram(&self, datagram: &[u8], arrived: Instant) -> bool {
        self.shared.incoming.take(datagram, arrived)
    }

    fn queue(&mut self, message: &[u8], burst: u64) -> Result<(), Ending> {
        let frame = (message.len() <= LONGEST_MESSAGE).then(|| frame(message)).flatten();
        let frame = frame.ok_or(Ending::SentTooLong(message.len()))?;
        if !self.backlog.admits(frame.len(), burst, self.shared.written.load(Relaxed)) {
            return Err(Ending::NotReading);
        }
        // If the task has ended, its `Closed` is on the way.
        let _ = self.frames.send(frame);
        Ok(())
    }
}
