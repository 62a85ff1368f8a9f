use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use plugsync_runtime::{ChannelBinding, Delivery};
use quinn::Connection;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::backlog::SendBacklog;
use super::close_reason::CloseReason;
use super::datagrams::{DatagramReceiveQueue, DatagramSendQueue, QueuedDatagrams};
use super::framing::frame;
use super::limits::MAX_MESSAGE_BYTES;

/// The transport's handle to one connection. Dropping it tells the connection's task to deliver what is left and close.
#[derive(Debug)]
pub(super) struct ConnectionHandle {
    shared: Arc<SharedConnectionState>,
    frames: mpsc::UnboundedSender<Bytes>,
    backlog: SendBacklog,
    /// Ends the connection at once. `None` once it has been used.
    abort: Option<oneshot::Sender<CloseReason>>,
}

/// The receiving ends of a [`ConnectionHandle`]'s channels, which the connection's task reads.
pub(super) struct ConnectionCommands {
    pub(super) shared: Arc<SharedConnectionState>,
    pub(super) frames: mpsc::UnboundedReceiver<Bytes>,
    pub(super) datagrams: QueuedDatagrams,
    /// Fails when the handle is dropped.
    pub(super) abort: oneshot::Receiver<CloseReason>,
}

/// The state that the handle and the connection's task share.
#[derive(Debug)]
pub(super) struct SharedConnectionState {
    /// Set when the handshake is done. Datagrams go straight to the connection while it has room, which avoids waking
    /// the task.
    pub(super) connection: OnceLock<Connection>,
    pub(super) outgoing: DatagramSendQueue,
    pub(super) incoming: DatagramReceiveQueue,
    /// The longest reliable message that the peer may send.
    pub(super) allowed: AtomicUsize,
    /// How much of the backlog the task has passed on to QUIC.
    pub(super) written: AtomicU64,
    /// This connection's slot among a listener's `MAX_CONNECTIONS`. It is held until both the handle and the task are
    /// gone, so `Closed` events that nobody takes are bounded too.
    _slot: Option<OwnedSemaphorePermit>,
}

impl ConnectionHandle {
    pub(super) fn new(allowed: usize, slot: Option<OwnedSemaphorePermit>) -> (Self, ConnectionCommands) {
        let (outgoing, datagrams) = DatagramSendQueue::new();
        let shared = Arc::new(SharedConnectionState {
            connection: OnceLock::new(),
            outgoing,
            incoming: DatagramReceiveQueue::new(),
            allowed: allowed.into(),
            written: 0.into(),
            _slot: slot,
        });
        let (frames, queued_frames) = mpsc::unbounded_channel();
        let (abort, aborted) = oneshot::channel();
        let commands =
            ConnectionCommands { shared: Arc::clone(&shared), frames: queued_frames, datagrams, abort: aborted };
        (Self { shared, frames, backlog: SendBacklog::default(), abort: Some(abort) }, commands)
    }

    /// The `tls-exporter` of RFC 9266.
    pub(super) fn channel_binding(&self) -> Option<ChannelBinding> {
        let mut binding = ChannelBinding::default();
        self.shared.connection.get()?.export_keying_material(&mut binding, b"EXPORTER-Channel-Binding", &[]).ok()?;
        Some(binding)
    }

    pub(super) fn allow(&self, max_bytes: usize) {
        self.shared.allowed.store(max_bytes, Relaxed);
    }

    pub(super) fn send(&mut self, delivery: Delivery, message: &[u8], burst: u64) {
        if self.abort.is_none() || (delivery == Delivery::Datagram && self.send_as_datagram(message)) {
            return;
        }
        if let Err(reason) = self.queue(message, burst)
            && let Some(abort) = self.abort.take()
        {
            // If the task has ended, it has already reported the reason.
            let _ = abort.send(reason);
        }
    }

    /// Returns `false` if the message does not fit in a datagram. If the connection is not open yet, the message is
    /// dropped, as any datagram may be.
    fn send_as_datagram(&self, message: &[u8]) -> bool {
        self.shared.connection.get().is_none_or(|connection| self.shared.outgoing.send(connection, message))
    }

    /// Returns whether a datagram that has arrived is still worth delivering.
    pub(super) fn take_datagram(&self, datagram: &[u8], arrived: Instant) -> bool {
        self.shared.incoming.take(datagram, arrived)
    }

    fn queue(&mut self, message: &[u8], burst: u64) -> Result<(), CloseReason> {
        let frame = (message.len() <= MAX_MESSAGE_BYTES).then(|| frame(message)).flatten();
        let frame = frame.ok_or(CloseReason::SentTooLong(message.len()))?;
        if !self.backlog.try_add(frame.len(), burst, self.shared.written.load(Relaxed)) {
            return Err(CloseReason::NotReading);
        }
        // If the task has ended, its `Closed` event is on the way.
        let _ = self.frames.send(frame);
        Ok(())
    }
}
