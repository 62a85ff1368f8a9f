//! One socket and all its connections, driven by one task.
//!
//! Quinn's own driver has a task, a lock, a timer and a channel for each connection. On a server with hundreds of
//! them, those cost about as much as QUIC itself.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use bytes::BytesMut;
use quinn::udp::RecvMeta;
use quinn_proto::{ClientConfig, ConnectError, ConnectionError, ConnectionHandle as QuicHandle, DatagramEvent};
use quinn_proto::{EcnCodepoint, EndpointConfig, ServerConfig};

use super::arrival_queue::{ArrivalSender, QueuedArrival};
use super::close_reason::CloseReason;
use super::commands::{Command, CommandReceiver, ConnectionKey};
use super::connection::Connection;
use super::event::{Arrival, TransportEvent};
use super::handle::{ConnectionHandle, SharedConnectionState};
use super::listener::Listener;
use super::socket::UdpSocket;
use super::timers::Timers;

/// A dialer's only connection.
pub(super) const DIALED: ConnectionKey = ConnectionKey { index: 0, number: 0 };
/// How much one turn of the task does at most, before other tasks and the socket get theirs.
const MAX_RECEIVES_IN_TURN: usize = 8;
const MAX_CONNECTIONS_IN_TURN: usize = 256;
const MAX_TRANSMITS_IN_TURN: usize = 4;

pub(super) struct Endpoint {
    pub(super) socket: UdpSocket,
    connections: Connections,
}

/// All of an endpoint but its socket.
struct Connections {
    quic: quinn_proto::Endpoint,
    /// By the index of quinn's handle.
    slots: Vec<Option<Box<Slot>>>,
    count: usize,
    /// The connections that have something to do.
    ready: VecDeque<usize>,
    timers: Timers,
    /// `None` at a dialer, and once the transport is shutting down.
    listener: Option<Listener>,
    /// The outcome of a dialer's handshake.
    dialed: Option<Result<(), ConnectionError>>,
    arrivals: Vec<QueuedArrival>,
    buffer: Vec<u8>,
}

struct Slot {
    connection: Connection,
    is_ready: bool,
    /// The event that lets quinn use the index again. It is held back while the connection has messages to deliver.
    drained: Option<quinn_proto::EndpointEvent>,
}

impl Endpoint {
    /// With a `server` configuration, the endpoint accepts connections.
    pub(super) fn new(socket: UdpSocket, server: Option<ServerConfig>) -> Self {
        let connections = Connections {
            listener: server.is_some().then(Listener::new),
            quic: quinn_proto::Endpoint::new(Arc::new(EndpointConfig::default()), server.map(Arc::new), false, None),
            slots: Vec::new(),
            count: 0,
            ready: VecDeque::new(),
            timers: Timers::new(),
            dialed: None,
            arrivals: Vec::new(),
            buffer: Vec::new(),
        };
        Self { socket, connections }
    }

    /// Starts the handshake of a dialer's connection.
    pub(super) fn dial(
        &mut self,
        config: ClientConfig,
        target: SocketAddr,
        shared: Arc<SharedConnectionState>,
    ) -> Result<(), ConnectError> {
        let now = Instant::now();
        // The server name is neither sent nor checked, because the fingerprint identifies the server.
        let (handle, quic) = self.connections.quic.connect(now, config, target, "plugsync")?;
        self.connections.insert(handle, Connection::new(quic, shared, false, now));
        Ok(())
    }

    /// Waits for the handshake of a dialer's connection.
    pub(super) async fn connected(&mut self) -> Result<(), ConnectionError> {
        poll_fn(|context| {
            if self.turn(context).is_err() {
                return Poll::Ready(Err(ConnectionError::LocallyClosed));
            }
            self.connections.dialed.take().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Opens a dialer's connection, and gives it the commands that have waited for it.
    pub(super) fn open_dialed(&mut self, commands: Vec<Command>) {
        let now = Instant::now();
        self.connections.open(DIALED, now, false);
        for command in commands {
            self.connections.handle_command(DIALED, command, now);
        }
    }

    /// Carries messages until there is no connection left, and none can come.
    pub(super) async fn run(mut self, mut commands: CommandReceiver, arrivals: ArrivalSender) {
        let mut is_shutting_down = false;
        poll_fn(|context| {
            while !is_shutting_down && let Poll::Ready(batch) = commands.poll_recv(context) {
                let now = Instant::now();
                is_shutting_down = batch.is_none();
                for (key, command) in batch.into_iter().flatten() {
                    self.connections.handle_command(key, command, now);
                }
                if is_shutting_down {
                    self.connections.close_all(|| Command::Close, now);
                }
            }
            let outcome = self.turn(context);
            if let Err(error) = &outcome {
                self.connections.close_all(|| Command::Abort(CloseReason::Socket(error.kind())), Instant::now());
            }
            if !self.connections.arrivals.is_empty() {
                // This fails only if the transport is shutting down.
                let _ = arrivals.send(std::mem::take(&mut self.connections.arrivals));
            }
            let is_done = self.connections.listener.is_none() && self.connections.count == 0;
            if is_done || outcome.is_err() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Receives, handles time-outs, and sends. It arranges to be polled again when there is more to do.
    fn turn(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        let Self { socket, connections } = self;
        let mut has_more = true;
        for _ in 0..MAX_RECEIVES_IN_TURN {
            let mut now = None;
            let received = socket.poll_receive(context, |socket, meta, packet| {
                connections.handle_packet(socket, meta, packet, *now.get_or_insert_with(Instant::now));
            })?;
            if received.is_pending() {
                has_more = false;
                break;
            }
        }
        // Packets that wait in the socket may be the acknowledgements that a timer is about to miss, so they come first.
        let now = Instant::now();
        while let Some(index) = connections.timers.pop_due(now) {
            if let Some(connection) = connections.wake(index) {
                connection.handle_timeout(now);
            }
        }
        let mut is_writable = socket.poll_flush(context)?.is_ready();
        for _ in 0..connections.ready.len().min(MAX_CONNECTIONS_IN_TURN) {
            let Some(index) = connections.ready.pop_front_if(|_| is_writable) else { break };
            connections.drive(index, socket);
            is_writable = socket.poll_flush(context)?.is_ready();
        }
        if connections.timers.poll(context).is_ready() || has_more || (is_writable && !connections.ready.is_empty()) {
            context.waker().wake_by_ref();
        }
        Ok(())
    }
}

impl Connections {
    fn insert(&mut self, QuicHandle(index): QuicHandle, connection: Connection) {
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, || None);
        }
        self.slots[index] = Some(Box::new(Slot { connection, is_ready: false, drained: None }));
        self.count += 1;
        self.wake(index);
    }

    /// Queues a connection to be driven, and returns it.
    fn wake(&mut self, index: usize) -> Option<&mut Connection> {
        let slot = self.slots.get_mut(index)?.as_mut()?;
        if !std::mem::replace(&mut slot.is_ready, true) {
            self.ready.push_back(index);
        }
        Some(&mut slot.connection)
    }

    fn handle_command(&mut self, key: ConnectionKey, command: Command, now: Instant) {
        self.wake(key.index);
        if let Some(Some(slot)) = self.slots.get_mut(key.index)
            && slot.connection.number() == Some(key.number)
        {
            slot.connection.handle_command(command, now, &mut self.arrivals);
        }
    }

    /// Stops accepting, and gives every connection a command that ends it.
    fn close_all(&mut self, command: impl Fn() -> Command, now: Instant) {
        self.listener = None;
        for index in 0..self.slots.len() {
            self.wake(index);
            if let Some(slot) = &mut self.slots[index] {
                slot.connection.handle_command(command(), now, &mut self.arrivals);
            }
        }
    }

    fn handle_packet(&mut self, socket: &UdpSocket, meta: &RecvMeta, packet: BytesMut, now: Instant) {
        let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        self.buffer.clear();
        let event = self.quic.handle(now, meta.addr, meta.dst_ip, ecn, packet, &mut self.buffer);
        let response = match (event, &mut self.listener) {
            (Some(DatagramEvent::ConnectionEvent(QuicHandle(index), event)), _) => {
                if let Some(connection) = self.wake(index) {
                    connection.handle_packet(event, now);
                }
                None
            }
            (Some(DatagramEvent::NewConnection(incoming)), Some(listener)) => {
                match listener.admit(&mut self.quic, incoming, now, &mut self.buffer) {
                    Ok((handle, connection)) => return self.insert(handle, connection),
                    Err(response) => response,
                }
            }
            (Some(DatagramEvent::NewConnection(incoming)), None) => Some(self.quic.refuse(incoming, &mut self.buffer)),
            (Some(DatagramEvent::Response(transmit)), _) => Some(transmit),
            (None, _) => None,
        };
        if let Some(transmit) = response {
            socket.send_or_drop(&transmit, &self.buffer);
        }
    }

    /// Gives a connection its number, and reports it.
    fn open(&mut self, key: ConnectionKey, now: Instant, needs_handle: bool) {
        let Some(connection) = self.wake(key.index) else { return };
        connection.open(key.number);
        let handle = needs_handle.then(|| Box::new(ConnectionHandle::new(key, Arc::clone(&connection.shared))));
        let mut peer = connection.quic.remote_address();
        // A dual-stack socket reports an IPv4 peer as ::ffff:a.b.c.d.
        peer.set_ip(peer.ip().to_canonical());
        let arrival = Arrival { at: now, connection: key.number, what: TransportEvent::Opened(peer) };
        self.arrivals.push(QueuedArrival { handle, ..arrival.into() });
    }

    fn advance_handshake(&mut self, index: usize, now: Instant) {
        let Some(slot) = self.slots[index].as_mut().filter(|slot| slot.connection.is_handshaking()) else { return };
        match (slot.connection.poll_handshake(now), &mut self.listener) {
            (None, _) => {}
            (Some(outcome), None) => self.dialed = Some(outcome),
            (Some(Ok(())), Some(listener)) => {
                let number = listener.on_handshake_done();
                self.open(ConnectionKey { index, number }, now, true);
            }
            (Some(Err(error)), Some(listener)) => {
                listener.on_handshake_failed();
                tracing::debug!(address = %slot.connection.quic.remote_address(), ?error, "a handshake failed");
            }
        }
    }

    /// Lets one connection deliver and send what it has, and then sets its timer or removes it.
    fn drive(&mut self, index: usize, socket: &mut UdpSocket) {
        let now = Instant::now();
        self.advance_handshake(index, now);
        let Some(slot) = &mut self.slots[index] else { return };
        let connection = &mut slot.connection;
        connection.exchange(now, &mut self.arrivals);
        while let Some(event) = connection.quic.poll_endpoint_events() {
            if event.is_drained() {
                slot.drained = Some(event);
            } else if let Some(answer) = self.quic.handle_event(QuicHandle(index), event) {
                connection.quic.handle_event(answer);
            }
        }
        slot.is_ready = true;
        for _ in 0..MAX_TRANSMITS_IN_TURN {
            self.buffer.clear();
            let Some(transmit) = connection.poll_transmit(now, socket.max_segments(), &mut self.buffer) else {
                slot.is_ready = false;
                break;
            };
            if !socket.send(transmit, &self.buffer) {
                break;
            }
        }
        if let Some(event) = slot.drained.take_if(|_| connection.is_closed()) {
            self.quic.handle_event(QuicHandle(index), event);
            self.timers.set(index, None);
            self.slots[index] = None;
            self.count -= 1;
            return;
        }
        self.timers.set(index, connection.deadline());
        if slot.is_ready {
            self.ready.push_back(index);
        }
    }
}
