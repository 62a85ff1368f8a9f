//! Messages over QUIC. It knows nothing of games.
//!
//! Each connection has a task, which posts what it receives to one queue that the [`Transport`] takes from.

mod backlog;
mod congestion;
mod connection;
mod datagrams;
mod dialer;
mod emulation;
mod ending;
mod framing;
mod handle;
mod inbox;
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
use std::time::Instant;

use bytes::Bytes;
pub use emulation::Emulation;
use plugsync_runtime::{ChannelBinding, Delivery};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use self::dialer::Dialer;
use self::handle::Handle;
use self::inbox::{Inbox, Post};
use self::limits::{LINGER, LONGEST_MESSAGE, PARTING};
pub use self::quic::{client_config, server_config};
use self::tasks::Tasks;
use crate::{Fingerprint, Identity, SetupError};

/// The number of a dialer's only connection.
const DIALED: u64 = 0;

/// One end of any number of connections, each of which has a number that is never used again.
///
/// It must be made inside a tokio runtime. After that, the methods that are not `async` work from any thread and never
/// wait for the network. Dropping it ends its tasks and frees its port, but may not tell the peers.
#[derive(Debug)]
pub struct Transport {
    handles: BTreeMap<u64, Handle>,
    posts: mpsc::UnboundedReceiver<Post>,
    local_address: Arc<OnceLock<SocketAddr>>,
    /// The task that lets new peers in, if this is a listener.
    accepting: Option<AbortHandle>,
    tasks: Tasks,
    /// Rises at each look for arrivals. All that is sent in between is one burst.
    burst: u64,
}

/// Something that happened on a connection.
#[derive(Debug, Clone)]
pub struct Arrival {
    /// When the network task learned of it, which may be well before it is taken.
    pub at: Instant,
    /// The connection's number.
    pub connection: u64,
    /// What happened.
    pub what: TransportEvent,
}

/// A connection opens, carries messages, and closes. A dial that fails only closes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TransportEvent {
    /// The handshake with the peer at this address is done.
    Opened(SocketAddr),
    /// A whole message, of either delivery.
    Message(Bytes),
    /// Nothing more will come. It holds the reason, as a lower-case clause for people.
    Closed(String),
}

impl Transport {
    /// Takes connections at `address`. Port 0 stands for any free port.
    pub fn listen(address: SocketAddr, identity: &Identity, emulation: Option<Emulation>) -> Result<Self, SetupError> {
        let (mut transport, posts) = Self::new();
        let spawner = transport.tasks.spawner()?;
        let config = server_config(identity)?;
        let endpoint = socket::open(address, Some(config.clone()), emulation.as_ref(), &spawner)?;
        let bound = endpoint.local_addr().map_err(|error| SetupError::Socket(address, error))?;
        transport.local_address = Arc::new(bound.into());
        transport.accepting = spawner.start(listener::accept(endpoint, quic::crowded(config), posts, spawner.clone()));
        Ok(transport)
    }

    /// Starts to connect to `host:port`, and trusts only the certificate that has `fingerprint`.
    ///
    /// Within 10 s, connection 0 opens or closes. Reliable messages that are sent before then wait for it.
    pub fn dial(address: &str, fingerprint: Fingerprint, emulation: Option<Emulation>) -> Self {
        let (mut transport, posts) = Self::new();
        let inbox = Inbox::new(DIALED, posts);
        let (handle, orders) = Handle::new(LONGEST_MESSAGE, None);
        transport.handles.insert(DIALED, handle);
        match transport.tasks.spawner() {
            Ok(spawner) => {
                let local_address = Arc::clone(&transport.local_address);
                let address = address.to_owned();
                let dialer = Dialer { address, fingerprint, emulation, local_address, spawner: spawner.clone() };
                spawner.start(dialer.run(orders, inbox));
            }
            Err(error) => inbox.closed(error.to_string()),
        }
        transport
    }

    /// The address of the socket. A dialer has none until its connection opens.
    pub fn local_address(&self) -> Option<SocketAddr> {
        self.local_address.get().copied()
    }

    /// The binding of a connection that is open.
    pub fn channel_binding(&self, connection: u64) -> Option<ChannelBinding> {
        self.handles.get(&connection)?.channel_binding()
    }

    /// Sends a message, unless the connection is unknown. A datagram that does not fit in a packet goes reliably.
    ///
    /// The connection closes if the message is longer than 64 MiB, or if 8 MiB wait besides the longest burst. A burst
    /// is all that is sent between two looks for an arrival.
    pub fn send(&mut self, connection: u64, delivery: Delivery, bytes: &[u8]) {
        if let Some(handle) = self.handles.get_mut(&connection) {
            handle.send(delivery, bytes, self.burst);
        }
    }

    /// Sets the longest reliable message that the peer may begin from now on. A longer one closes the connection.
    ///
    /// It starts at 4 KiB on a listener and 64 MiB on a dialer. Messages are checked as they come in, not as they are
    /// taken, so raise it before telling the peer to go ahead.
    pub fn allow(&mut self, connection: u64, most_bytes: usize) {
        if let Some(handle) = self.handles.get(&connection) {
            handle.allow(most_bytes);
        }
    }

    /// Gives what was sent reliably 2 s to arrive, and then closes. Nothing more arrives from this connection.
    ///
    /// A dial that is still in progress is given up.
    pub fn close(&mut self, connection: u64) {
        self.handles.remove(&connection);
    }

    /// The next arrival, if there is one already.
    pub fn try_next(&mut self) -> Option<Arrival> {
        self.burst += 1;
        loop {
            let post = self.posts.try_recv().ok()?;
            if let Some(arrival) = self.take(post) {
                return Some(arrival);
            }
        }
    }

    /// Waits for the next arrival, which is for ever once a dialer's connection has closed. It is cancel-safe.
    pub async fn next(&mut self) -> Arrival {
        self.burst += 1;
        while let Some(post) = self.posts.recv().await {
            if let Some(arrival) = self.take(post) {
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
        // The queue holds the handles of the connections whose opening was never taken.
        drop((self.handles, self.posts));
        self.tasks.finish_within(LINGER + PARTING).await;
    }

    fn new() -> (Self, mpsc::UnboundedSender<Post>) {
        let (sender, posts) = mpsc::unbounded_channel();
        let (handles, local_address, tasks) = Default::default();
        (Self { handles, posts, local_address, accepting: None, tasks, burst: 0 }, sender)
    }

    /// Keeps track of which connections are open, and holds back what comes from the others.
    fn take(&mut self, Post { arrival, handle, is_datagram, .. }: Post) -> Option<Arrival> {
        if let Some(handle) = handle {
            self.handles.insert(arrival.connection, *handle);
        }
        let handle = self.handles.get(&arrival.connection)?;
        match &arrival.what {
            TransportEvent::Closed(_) => drop(self.handles.remove(&arrival.connection)),
            TransportEvent::Message(bytes) if is_datagram && !handle.take_datagram(bytes, arrival.at) => return None,
            TransportEvent::Opened(_) | TransportEvent::Message(_) => {}
        }
        Some(arrival)
    }
}
