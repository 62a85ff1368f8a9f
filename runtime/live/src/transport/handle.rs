use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use plugsync_links::QUIC_MAX_DATAGRAM_BYTES;
use plugsync_runtime::{ChannelBinding, Delivery};
use tokio::sync::OwnedSemaphorePermit;

use super::arrival_queue::ArrivalQuota;
use super::backlog::SendBacklog;
use super::close_reason::CloseReason;
use super::commands::{Command, CommandQueue, ConnectionKey};
use super::framing::frame;
use super::limits::MAX_MESSAGE_BYTES;

/// The transport's end of one connection.
#[derive(Debug)]
pub(super) struct ConnectionHandle {
    pub(super) key: ConnectionKey,
    pub(super) shared: Arc<SharedConnectionState>,
    backlog: SendBacklog,
    is_aborted: bool,
}

/// The state that the handle and the endpoint's task share.
#[derive(Debug)]
pub(super) struct SharedConnectionState {
    /// The `tls-exporter` of RFC 9266. It is set when the handshake is done.
    pub(super) binding: OnceLock<ChannelBinding>,
    pub(super) quota: ArrivalQuota,
    /// The longest reliable message that the peer may send.
    pub(super) allowed: AtomicUsize,
    /// How much of the backlog the task has passed on to QUIC.
    pub(super) written: AtomicU64,
    /// This connection's slot among a listener's `MAX_CONNECTIONS`. It is held until both the handle and the connection
    /// are gone, so `Closed` events that nobody takes are bounded too.
    _slot: Option<OwnedSemaphorePermit>,
}

impl SharedConnectionState {
    pub(super) fn new(allowed: usize, slot: Option<OwnedSemaphorePermit>) -> Arc<Self> {
        let (binding, quota) = (OnceLock::new(), ArrivalQuota::new());
        Arc::new(Self { binding, quota, allowed: allowed.into(), written: 0.into(), _slot: slot })
    }
}

impl ConnectionHandle {
    pub(super) fn new(key: ConnectionKey, shared: Arc<SharedConnectionState>) -> Self {
        Self { key, shared, backlog: SendBacklog::default(), is_aborted: false }
    }

    pub(super) fn send(&mut self, delivery: Delivery, message: &[u8], burst: u64, commands: &mut CommandQueue) {
        if self.is_aborted {
            return;
        }
        let command = if delivery == Delivery::Datagram && message.len() <= QUIC_MAX_DATAGRAM_BYTES {
            Command::Datagram(commands.share(message))
        } else {
            self.add_to_backlog(message, burst).unwrap_or_else(Command::Abort)
        };
        self.is_aborted = matches!(command, Command::Abort(_));
        commands.push(self.key, command);
    }

    fn add_to_backlog(&mut self, message: &[u8], burst: u64) -> Result<Command, CloseReason> {
        let frame = (message.len() <= MAX_MESSAGE_BYTES).then(|| frame(message)).flatten();
        let frame = frame.ok_or(CloseReason::SentTooLong(message.len()))?;
        let has_room = self.backlog.try_add(frame.len(), burst, self.shared.written.load(Relaxed));
        if has_room { Ok(Command::Reliable(frame)) } else { Err(CloseReason::NotReading) }
    }
}
