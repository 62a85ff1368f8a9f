//! Messages over QUIC. It knows nothing of games.
//!
//! Each connection has a task, which sends what it receives to one queue that the [`Transport`] reads.

mod arrival_queue;
mod backlog;
mod close_reason;
mod congestion;
mod connection;
mod datagrams;
mod dialer;
mod emulation;
mod event;
mod framing;
mod handle;
mod limits;
mod listener;
mod quic;
mod socket;
mod tasks;
mod tls;

use std::collections::BTreeMap;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

pub use emulation::Emulation;
pub use event::{Arrival, TransportEvent};
use plugsync_runtime::{ChannelBinding, Delivery};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use self::arrival_queue::{ArrivalSender, QueuedArrival};
use self::dialer::Dialer;
use self::handle::ConnectionHandle;
use self::limits::{FLUSH_TIMEOUT, LINGER, MAX_MESSAGE_BYTES};
pub use self::quic::{client_config, server_config};
use self::tasks::TaskSet;
use crate::{Fingerprint, Identity, SetupError};

/// The number of a dialer's only connection.
const DIALER_CONNECTION: u64 = 0;

/// One end of any number of connections, each of which has a number that is never used again.
///
/// It must be made inside a tokio runtime. After that, the methods that are not `async` work from any thread and never
/// wait for the network. Dropping it ends its tasks and frees its port, but the peers may not be notified.
#[derive(Debug)]
pub struct Transport {
    handles: BTreeMap<u64, ConnectionHandle>,
    arrivals: mpsc::UnboundedReceiver<QueuedArrival>,
    local_address: Arc<OnceLock<SocketAddr>>,
    /// The task that accepts connections, if this is a listener.
    accepting: Option<AbortHandle>,
    tasks: TaskSet,
    /// The number of the current burst, which rises at each poll for arrivals. All that is sent between two polls is
    /// one burst.
    burst: u64,
}

impl Transport {
    /// Accepts connections at `address`. Port 0 means any free port.
    pub fn listen(address: SocketAddr, identity: &Identity, emulation: Option<Emulation>) -> Result<Self, SetupError> {
        let (mut transport, arrivals) = Self::new();
        let spawner = transport.tasks.spawner()?;
        let config = server_config(identity)?;
        let endpoint = socket::open(address, Some(config.clone()), emulation.as_ref(), &spawner)?;
        let bound = endpoint.local_addr().map_err(|error| SetupError::Socket(address, error))?;
        transport.local_address = Arc::new(bound.into());
        transport.accepting =
            spawner.start(listener::accept(endpoint, quic::without_keep_alive(config), arrivals, spawner.clone()));
        Ok(transport)
    }

    /// Starts to connect to `host:port`, and trusts only the certificate that has `fingerprint`.
    ///
    /// Within 10 s, connection 0 opens or closes. Reliable messages that are sent before then wait for it.
    pub fn dial(address: &str, fingerprint: Fingerprint, emulation: Option<Emulation>) -> Self {
        let (mut transport, arrivals) = Self::new();
        let arrival_sender = ArrivalSender::new(DIALER_CONNECTION, arrivals);
        let (handle, commands) = ConnectionHandle::new(MAX_MESSAGE_BYTES, None);
        transport.handles.insert(DIALER_CONNECTION, handle);
        match transport.tasks.spawner() {
            Ok(spawner) => {
                let local_address = Arc::clone(&transport.local_address);
                let address = address.to_owned();
                let dialer = Dialer { address, fingerprint, emulation, local_address, spawner: spawner.clone() };
                spawner.start(dialer.run(commands, arrival_sender));
            }
            Err(error) => arrival_sender.closed(error.to_string()),
        }
        transport
    }

    /// The address of the socket. A dialer has none until its connection opens.
    pub fn local_address(&self) -> Option<SocketAddr> {
        self.local_address.get().copied()
    }

    /// The TLS channel binding of an open connection.
    pub fn channel_binding(&self, connection: u64) -> Option<ChannelBinding> {
        self.handles.get(&connection)?.channel_binding()
    }

    /// Sends a message, unless the connection is unknown. A datagram that does not fit in a packet goes reliably.
    ///
    /// The connection closes if the message is longer than 64 MiB, or if 8 MiB are waiting besides the longest burst. A
    /// burst is all that is sent between two polls for an arrival.
    pub fn send(&mut self, connection: u64, delivery: Delivery, bytes: &[u8]) {
        if let Some(handle) = self.handles.get_mut(&connection) {
            handle.send(delivery, bytes, self.burst);
        }
    }

    /// Sets the longest reliable message that the peer may begin from now on. A longer message closes the connection.
    ///
    /// The limit starts at 4 KiB on a listener and 64 MiB on a dialer. Messages are checked as they come in, not as
    /// they are taken, so raise the limit before telling the peer to go ahead.
    pub fn allow(&mut self, connection: u64, max_bytes: usize) {
        if let Some(handle) = self.handles.get(&connection) {
            handle.allow(max_bytes);
        }
    }

    /// Gives the reliable messages that were sent 2 s to arrive, and then closes. Nothing more arrives from this
    /// connection.
    ///
    /// A dial that is still in progress is given up.
    pub fn close(&mut self, connection: u64) {
        self.handles.remove(&connection);
    }

    /// The next arrival, if there is one already.
    pub fn try_next(&mut self) -> Option<Arrival> {
        self.burst += 1;
        loop {
            let queued = self.arrivals.try_recv().ok()?;
            if let Some(arrival) = self.filter_arrival(queued) {
                return Some(arrival);
            }
        }
    }

    /// Waits for the next arrival. It is cancel-safe. Once a dialer's connection has closed, it never returns.
    pub async fn next(&mut self) -> Arrival {
        self.burst += 1;
        while let Some(queued) = self.arrivals.recv().await {
            if let Some(arrival) = self.filter_arrival(queued) {
                return arrival;
            }
        }
        pending().await
    }

    /// Closes every connection as [`close`](Self::close) does, and frees the port. It takes at most 3 s.
    pub async fn shut_down(self) {
        if let Some(accepting) = self.accepting {
            accepting.abort();
        }
        // The queue holds the handles of connections whose `Opened` event was never taken, so it must be dropped too.
        drop(self.handles);
        drop(self.arrivals);
        self.tasks.finish_within(LINGER + FLUSH_TIMEOUT).await;
    }

    fn new() -> (Self, mpsc::UnboundedSender<QueuedArrival>) {
        let (sender, arrivals) = mpsc::unbounded_channel();
        (
            Self {
                handles: BTreeMap::new(),
                arrivals,
                local_address: Arc::default(),
                accepting: None,
                tasks: TaskSet::default(),
                burst: 0,
            },
            sender,
        )
    }

    /// Tracks which connections are open, and discards the arrivals of closed ones.
    fn filter_arrival(&mut self, QueuedArrival { arrival, handle, is_datagram, .. }: QueuedArrival) -> Option<Arrival> {
        if let Some(handle) = handle {
            self.handles.insert(arrival.connection, *handle);
        }
        let handle = self.handles.get(&arrival.connection)?;
        match &arrival.what {
            TransportEvent::Closed(_) => {
                self.handles.remove(&arrival.connection);
            }
            TransportEvent::Message(bytes) if is_datagram && !handle.take_datagram(bytes, arrival.at) => return None,
            TransportEvent::Opened(_) | TransportEvent::Message(_) => {}
        }
        Some(arrival)
    }
}
