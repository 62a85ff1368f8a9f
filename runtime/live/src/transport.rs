//! Messages over QUIC. It knows nothing of games.
//!
//! One task drives the socket and all its connections. The [`Transport`] sends it commands, and gets arrivals from it.
//! Both travel in batches, so the task can run on another thread at the cost of few wake-ups.

mod arrival_queue;
mod backlog;
mod close_reason;
mod commands;
mod congestion;
mod connection;
mod dialer;
mod emulation;
mod endpoint;
mod event;
mod framing;
mod handle;
mod keep_alive;
mod limits;
mod listener;
mod plain_socket;
mod quic;
mod socket;
mod tasks;
mod timers;
mod tls;

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::vec;

pub use emulation::Emulation;
pub use event::{Arrival, TransportEvent};
use plugsync_runtime::{ChannelBinding, Delivery};
use tokio::sync::mpsc;

use self::arrival_queue::{ArrivalSender, QueuedArrival};
use self::commands::{Command, CommandQueue, CommandReceiver};
use self::dialer::Dialer;
use self::endpoint::{DIALED, Endpoint};
use self::handle::{ConnectionHandle, SharedConnectionState};
pub use self::keep_alive::KeepAlive;
use self::limits::{FLUSH_TIMEOUT, LINGER, MAX_MESSAGE_BYTES};
pub use self::quic::{client_config, server_config};
use self::tasks::TaskSet;
use crate::{Fingerprint, Identity, SetupError};

/// One end of any number of connections, each of which has a number that is never used again.
///
/// It must be made inside a tokio runtime. After that, the methods that are not `async` work from any thread and never
/// wait for the network. Dropping it ends its tasks and frees its port, but the peers may not be notified.
#[derive(Debug)]
pub struct Transport {
    handles: BTreeMap<u64, ConnectionHandle>,
    commands: CommandQueue,
    arrivals: mpsc::UnboundedReceiver<Vec<QueuedArrival>>,
    /// The rest of the last batch of arrivals.
    arrived: vec::IntoIter<QueuedArrival>,
    local_address: Arc<OnceLock<SocketAddr>>,
    tasks: TaskSet,
    /// The number of the current burst, which rises at each poll for arrivals. All that is sent between two polls is
    /// one burst.
    burst: u64,
}

impl Transport {
    /// Accepts connections at `address`. Port 0 means any free port.
    pub fn listen(address: SocketAddr, identity: &Identity, emulation: Option<Emulation>) -> Result<Self, SetupError> {
        let (mut transport, commands, arrivals) = Self::new();
        let spawner = transport.tasks.spawner()?;
        let config = server_config(identity)?;
        let socket = socket::open(address, emulation.as_ref(), &spawner)?;
        let bound = socket.local_address().map_err(|error| SetupError::Socket(address, error))?;
        transport.local_address = Arc::new(bound.into());
        spawner.start(Endpoint::new(socket, Some(config)).run(commands, arrivals));
        Ok(transport)
    }

    /// Starts to connect to `host:port`, and trusts only the certificate that has `fingerprint`.
    ///
    /// Within 10 s, connection 0 opens or closes. Reliable messages that are sent before then wait for it.
    pub fn dial(address: &str, fingerprint: Fingerprint, emulation: Option<Emulation>) -> Self {
        let (mut transport, commands, arrivals) = Self::new();
        let shared = SharedConnectionState::new(MAX_MESSAGE_BYTES, None);
        transport.handles.insert(DIALED.number, ConnectionHandle::new(DIALED, Arc::clone(&shared)));
        match transport.tasks.spawner() {
            Ok(spawner) => {
                let (address, local_address) = (address.to_owned(), Arc::clone(&transport.local_address));
                let dialer =
                    Dialer { address, fingerprint, emulation, local_address, shared, spawner: spawner.clone() };
                spawner.start(dialer.run(commands, arrivals));
            }
            Err(error) => dialer::report_failure(error.to_string(), &arrivals),
        }
        transport
    }

    /// The address of the socket. A dialer has none until its connection opens.
    pub fn local_address(&self) -> Option<SocketAddr> {
        self.local_address.get().copied()
    }

    /// The TLS channel binding of an open connection.
    pub fn channel_binding(&self, connection: u64) -> Option<ChannelBinding> {
        self.handles.get(&connection)?.shared.binding.get().copied()
    }

    /// Sends a message, unless the connection is unknown. A datagram that does not fit in a packet goes reliably.
    ///
    /// The connection closes if the message is longer than 64 MiB, or if 8 MiB are waiting besides the longest burst. A
    /// burst is all that is sent between two polls for an arrival.
    pub fn send(&mut self, connection: u64, delivery: Delivery, bytes: &[u8]) {
        self.queue(connection, delivery, bytes);
        self.flush();
    }

    /// Does as [`send`](Self::send) does, but the message may wait for the next [`flush`](Self::flush).
    pub fn queue(&mut self, connection: u64, delivery: Delivery, bytes: &[u8]) {
        if let Some(handle) = self.handles.get_mut(&connection) {
            handle.send(delivery, bytes, self.burst, &mut self.commands);
        }
    }

    /// Hands the queued messages to the task that sends them.
    pub fn flush(&mut self) {
        self.commands.flush();
    }

    /// Sets the longest reliable message that the peer may begin from now on. A longer message closes the connection.
    ///
    /// The limit starts at 4 KiB on a listener and 64 MiB on a dialer. Messages are checked as they come in, not as
    /// they are taken, so raise the limit before telling the peer to go ahead.
    pub fn allow(&mut self, connection: u64, max_bytes: usize) {
        if let Some(handle) = self.handles.get(&connection) {
            handle.shared.allowed.store(max_bytes, Relaxed);
        }
    }

    /// Gives the reliable messages that were sent 2 s to arrive, and then closes. Nothing more arrives from this
    /// connection.
    ///
    /// A dial that is still in progress is given up.
    pub fn close(&mut self, connection: u64) {
        if let Some(handle) = self.handles.remove(&connection) {
            self.commands.push(handle.key, Command::Close);
            self.flush();
        }
    }

    /// The next arrival, if there is one already.
    pub fn try_next(&mut self) -> Option<Arrival> {
        self.burst += 1;
        loop {
            if let Some(arrival) = self.next_of_batch() {
                return Some(arrival);
            }
            self.arrived = self.arrivals.try_recv().ok()?.into_iter();
        }
    }

    /// Waits for the next arrival. It is cancel-safe. Once a dialer's connection has closed, it never returns.
    pub async fn next(&mut self) -> Arrival {
        poll_fn(|context| self.poll_next(context)).await
    }

    pub(crate) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Arrival> {
        self.burst += 1;
        loop {
            if let Some(arrival) = self.next_of_batch() {
                return Poll::Ready(arrival);
            }
            let Poll::Ready(Some(batch)) = self.arrivals.poll_recv(context) else { return Poll::Pending };
            self.arrived = batch.into_iter();
        }
    }

    /// Closes every connection as [`close`](Self::close) does, and frees the port. It takes at most 3 s.
    pub async fn shut_down(self) {
        drop(self.commands);
        self.tasks.finish_within(LINGER + FLUSH_TIMEOUT).await;
    }

    fn new() -> (Self, CommandReceiver, ArrivalSender) {
        let (commands, command_receiver) = CommandQueue::new();
        let (arrival_sender, arrivals) = mpsc::unbounded_channel();
        let transport = Self {
            handles: BTreeMap::new(),
            commands,
            arrivals,
            arrived: vec::IntoIter::default(),
            local_address: Arc::default(),
            tasks: TaskSet::default(),
            burst: 0,
        };
        (transport, command_receiver, arrival_sender)
    }

    fn next_of_batch(&mut self) -> Option<Arrival> {
        loop {
            let queued = self.arrived.next()?;
            if let Some(arrival) = self.filter_arrival(queued) {
                return Some(arrival);
            }
        }
    }

    /// Tracks which connections are open, and discards the arrivals of closed ones.
    fn filter_arrival(&mut self, QueuedArrival { arrival, handle, is_datagram }: QueuedArrival) -> Option<Arrival> {
        if let Some(handle) = handle {
            self.handles.insert(arrival.connection, *handle);
        }
        let handle = self.handles.get(&arrival.connection)?;
        match &arrival.what {
            TransportEvent::Opened(_) => {}
            TransportEvent::Message(bytes) if is_datagram => {
                return handle.shared.quota.take_datagram(bytes, arrival.at).then_some(arrival);
            }
            TransportEvent::Message(bytes) => {
                if handle.shared.quota.take_reliable(bytes) {
                    self.commands.push(handle.key, Command::ResumeReading);
                    self.flush();
                }
            }
            TransportEvent::Closed(_) => {
                self.handles.remove(&arrival.connection);
            }
        }
        Some(arrival)
    }
}
