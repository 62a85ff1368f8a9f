//! Relays datagrams. One thread reads from the clients, one for each client reads from the server, and one sends each
//! datagram when it is due.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, Scope};

use plugsync_links::{Direction, Link, UDP_HEADER_BYTES};
use plugsync_workspace_model::Time;
use socket2::SockRef;

use crate::clients::Admission;
use crate::{RelayContext, STOP_POLL, Traffic, lock};

const MAX_DATAGRAM_BYTES: usize = 1 << 16;
/// A client that has neither sent nor been sent anything for this long is forgotten, as by a NAT.
const IDLE_TIMEOUT: Time = Time::from_secs(120.0);
/// The most bytes that may be on their way, for one client and for all. Each datagram counts for `OVERHEAD_BYTES` more.
const MAX_CLIENT_BYTES: usize = 32 << 20;
const MAX_BYTES: usize = 256 << 20;
const OVERHEAD_BYTES: usize = 128;
/// Room for a burst that arrives while a thread is not scheduled. The system may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;

struct Relay<'a> {
    context: &'a RelayContext,
    listener: &'a UdpSocket,
    state: Mutex<State<'a>>,
    has_earlier_datagram: Condvar,
}

#[derive(Default)]
struct State<'a> {
    clients: BTreeMap<SocketAddr, Client<'a>>,
    /// By the time of arrival, and then in the order of sending.
    in_flight: BTreeMap<(Time, u64), Datagram>,
    sent: u64,
    bytes_in_flight: usize,
}

struct Client<'a> {
    admission: Admission<'a>,
    links: [Link; 2],
    /// It is connected to the server, so it exchanges datagrams with no other address.
    socket: Arc<UdpSocket>,
    last_active: Time,
    bytes_in_flight: usize,
}

struct Datagram {
    client: SocketAddr,
    /// The socket to the server, if the datagram is going up.
    upstream: Option<Arc<UdpSocket>>,
    bytes: Vec<u8>,
}

pub(crate) fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind(address)?;
    socket.set_read_timeout(Some(STOP_POLL))?;
    // A smaller buffer still works.
    drop(SockRef::from(&socket).set_recv_buffer_size(SOCKET_BUFFER_BYTES));
    Ok(socket)
}

fn connect(to: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr = if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = bind(SocketAddr::new(if to.ip().is_loopback() { to.ip() } else { any }, 0))?;
    socket.connect(to).map(|()| socket)
}

pub(crate) fn relay(listener: &UdpSocket, context: &RelayContext) {
    let relay = Relay { context, listener, state: Mutex::default(), has_earlier_datagram: Condvar::new() };
    thread::scope(|scope| {
        scope.spawn(|| relay.deliver());
        let mut buffer = vec![0; MAX_DATAGRAM_BYTES];
        while context.is_running() {
            // An error is a time-out, or on Windows the news that a client's port is closed.
            if let Ok((length, client)) = listener.recv_from(&mut buffer) {
                relay.admit(client, scope);
                relay.send(client, Direction::Up, &buffer[..length]);
            }
        }
    });
}

impl Relay<'_> {
    /// Does nothing for a known client, or if there is no place, socket or thread for a new one.
    fn admit<'s>(&'s self, address: SocketAddr, scope: &'s Scope<'s, '_>) {
        let mut state = lock(&self.state);
        if !state.clients.contains_key(&address)
            && let Some((admission, links)) = self.context.clients.admit(address)
            && let Ok(socket) = connect(self.context.to).map(Arc::new)
        {
            let upstream = Arc::clone(&socket);
            if thread::Builder::new().spawn_scoped(scope, move || self.read_from_server(address, &upstream)).is_ok() {
                let client = Client { admission, links, socket, last_active: self.context.now(), bytes_in_flight: 0 };
                state.clients.insert(address, client);
            }
        }
    }

    fn read_from_server(&self, address: SocketAddr, socket: &UdpSocket) {
        let mut buffer = vec![0; MAX_DATAGRAM_BYTES];
        while self.context.is_running() {
            // An error is a time-out, or the news that the server's port is not open yet.
            if let Ok(length) = socket.recv(&mut buffer) {
                self.send(address, Direction::Down, &buffer[..length]);
                continue;
            }
            let clients = &mut lock(&self.state).clients;
            let is_idle =
                |it: &Client<'_>| it.bytes_in_flight == 0 && self.context.now() - it.last_active > IDLE_TIMEOUT;
            if clients.get(&address).is_none_or(is_idle) {
                clients.remove(&address);
                return;
            }
        }
    }

    fn send(&self, address: SocketAddr, direction: Direction, bytes: &[u8]) {
        let State { clients, in_flight, sent, bytes_in_flight } = &mut *lock(&self.state);
        let Some(client) = clients.get_mut(&address) else { return };
        client.last_active = self.context.now();
        if client.bytes_in_flight > MAX_CLIENT_BYTES || *bytes_in_flight > MAX_BYTES {
            return client.admission.count(direction, Traffic::DROPPED);
        }
        let transmission = client.links[direction as usize].udp_packet(client.last_active, bytes.len());
        let carried = Traffic::of_packet(bytes.len() + UDP_HEADER_BYTES, transmission);
        client.admission.count(direction, if transmission.found_queue_full { Traffic::DROPPED } else { carried });
        for arrival in transmission.arrivals {
            if in_flight.first_key_value().is_none_or(|((first, _), _)| arrival < *first) {
                self.has_earlier_datagram.notify_one();
            }
            let upstream = (direction == Direction::Up).then(|| Arc::clone(&client.socket));
            *sent += 1;
            in_flight.insert((arrival, *sent), Datagram { client: address, upstream, bytes: bytes.into() });
            client.bytes_in_flight += bytes.len() + OVERHEAD_BYTES;
            *bytes_in_flight += bytes.len() + OVERHEAD_BYTES;
        }
    }

    fn deliver(&self) {
        while self.context.is_running() {
            let mut state = lock(&self.state);
            let due = state.in_flight.first_entry().filter(|first| first.key().0 <= self.context.now());
            let Some(Datagram { client, upstream, bytes }) = due.map(|first| first.remove()) else {
                let next = state.in_flight.first_key_value().map(|((arrival, _), _)| *arrival);
                self.context.wait(&self.has_earlier_datagram, state, next);
                continue;
            };
            state.bytes_in_flight -= bytes.len() + OVERHEAD_BYTES;
            if let Some(client) = state.clients.get_mut(&client) {
                client.bytes_in_flight -= bytes.len() + OVERHEAD_BYTES;
            }
            drop(state);
            // A datagram that the system refuses is lost, as it would be without the proxy.
            drop(upstream.map_or_else(|| self.listener.send_to(&bytes, client), |socket| socket.send(&bytes)));
        }
    }
}
