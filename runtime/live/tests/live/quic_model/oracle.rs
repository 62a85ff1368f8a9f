//! A client and a server of quinn-proto, joined by two links in virtual time.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use plugsync_links::{Direction, Link, UDP_HEADER_BYTES};
use plugsync_live::{Identity, KeepAlive, client_config, server_config};
use plugsync_workspace_model::Time;
use quinn_proto::{Connection, ConnectionHandle, DatagramEvent, Dir, EcnCodepoint, Endpoint, EndpointConfig, StreamId};

use super::workloads::{Delivered, VirtualConnection};

/// The handshake starts this long before time zero. Until time zero no packet is lost or counted.
const HANDSHAKE_TIME: Time = Time::from_secs(2.0);
const HANDSHAKE_DELAY: Time = Time::from_ms(50.0);
/// The live transport writes a message's length before the message.
const LENGTH_PREFIX_BYTES: usize = 4;
const DIRECTIONS: [Direction; 2] = [Direction::Up, Direction::Down];

struct UdpPacket {
    direction: Direction,
    ecn: Option<EcnCodepoint>,
    bytes: BytesMut,
}

struct Peer {
    endpoint: Endpoint,
    connection: Option<(ConnectionHandle, Connection)>,
    /// Only the server has one.
    keep_alive: Option<KeepAlive>,
    link: Link,
    outgoing_stream: Option<StreamId>,
    incoming_stream: Option<StreamId>,
    bytes_written: usize,
    bytes_read: usize,
    /// The reliable messages on their way to this peer: where each ends in the stream, and when it was sent.
    expected: VecDeque<(usize, Time)>,
}

pub struct QuinnPair {
    /// Indexed by the direction in which each sends.
    peers: [Peer; 2],
    handshake_start: Instant,
    now: Time,
    /// Whether messages were sent at `now` and not yet transmitted. Those of one instant share packets.
    has_unsent: bool,
    in_transit: BTreeMap<(Time, u64), UdpPacket>,
    packets: u64,
    wire_bytes: u64,
}

impl QuinnPair {
    pub fn connect(links: [Link; 2]) -> Self {
        let identity = Identity::generate().unwrap();
        let [up, down] = links;
        let mut client = Peer::new(up, None, 1);
        let server = Peer::new(down, Some(Arc::new(server_config(&identity).unwrap())), 2);
        let handshake_start = Instant::now();
        let config = client_config(identity.fingerprint()).unwrap();
        let connection = client.endpoint.connect(handshake_start, config, address(Direction::Down), "plugsync");
        client.connection = Some(connection.unwrap());
        let mut pair = Self {
            peers: [client, server],
            handshake_start,
            now: Time::ZERO - HANDSHAKE_TIME,
            has_unsent: true,
            in_transit: BTreeMap::new(),
            packets: 0,
            wire_bytes: 0,
        };
        while let Some(timeout) = pair.next_timeout().filter(|timeout| *timeout < Time::ZERO) {
            pair.handle_timeout(timeout, &mut Vec::new());
        }
        for peer in &mut pair.peers {
            peer.outgoing_stream = peer.connection().streams().open(Dir::Uni);
        }
        pair
    }

    pub fn max_datagram_bytes(&mut self) -> Option<usize> {
        self.peers[0].connection().datagrams().max_size()
    }

    fn instant(&self) -> Instant {
        self.handshake_start + Duration::from_nanos((self.now + HANDSHAKE_TIME).nanos() as u64)
    }

    fn transmit(&mut self) {
        let instant = self.instant();
        let mut buffer = Vec::new();
        for (direction, peer) in DIRECTIONS.into_iter().zip(&mut self.peers) {
            let Some((handle, connection)) = &mut peer.connection else { continue };
            while let Some(event) = connection.poll_endpoint_events() {
                if let Some(event) = peer.endpoint.handle_event(*handle, event) {
                    connection.handle_event(event);
                }
            }
            while connection.poll().is_some() {}
            while let Some(transmit) = connection.poll_transmit(instant, 1, &mut buffer) {
                let mut arrival = Some(self.now + HANDSHAKE_DELAY);
                if self.now >= Time::ZERO {
                    arrival = peer.link.udp_packet(self.now, transmit.size).arrivals.first();
                    self.wire_bytes += (transmit.size + UDP_HEADER_BYTES) as u64;
                }
                self.packets += 1;
                if let Some(keep_alive) = &mut peer.keep_alive {
                    keep_alive.on_sent(instant);
                }
                if let Some(arrival) = arrival {
                    let packet = UdpPacket { direction, ecn: transmit.ecn, bytes: buffer[..transmit.size].into() };
                    self.in_transit.insert((arrival, self.packets), packet);
                }
                buffer.clear();
            }
        }
    }
}

impl VirtualConnection for QuinnPair {
    fn send(&mut self, now: Time, direction: Direction, is_reliable: bool, length: usize, _: &mut Vec<Delivered>) {
        self.now = now;
        self.has_unsent = true;
        let sender = &mut self.peers[direction as usize];
        if !is_reliable {
            sender.connection().datagrams().send(vec![0; length].into(), false).unwrap();
            return;
        }
        let frame = vec![0; LENGTH_PREFIX_BYTES + length];
        let stream = sender.outgoing_stream.unwrap();
        assert_eq!(sender.connection().send_stream(stream).write(&frame), Ok(frame.len()));
        sender.bytes_written += frame.len();
        let end = sender.bytes_written;
        self.peers[direction.opposite() as usize].expected.push_back((end, now));
    }

    fn next_timeout(&mut self) -> Option<Time> {
        if mem::take(&mut self.has_unsent) {
            self.transmit();
        }
        let timers = self.peers.iter_mut().filter_map(Peer::deadline);
        let timers = timers.map(|at| Time::from_nanos((at - self.handshake_start).as_nanos() as i64) - HANDSHAKE_TIME);
        let next = timers.chain(self.in_transit.keys().next().map(|(at, _)| *at)).min();
        next.map(|next| next.max(self.now))
    }

    fn handle_timeout(&mut self, now: Time, out: &mut Vec<Delivered>) {
        self.now = now;
        let instant = self.instant();
        while let Some(entry) = self.in_transit.first_entry().filter(|entry| entry.key().0 <= now) {
            let packet = entry.remove();
            let direction = packet.direction;
            let receiver = &mut self.peers[direction.opposite() as usize];
            receiver.receive(instant, packet);
            while let Some((_, sent)) = receiver.expected.pop_front_if(|(end, _)| *end <= receiver.bytes_read) {
                out.push(Delivered { at: now, direction, sent });
            }
        }
        for peer in &mut self.peers {
            let Some((_, connection)) = &mut peer.connection else { continue };
            connection.handle_timeout(instant);
            if let Some(keep_alive) = &mut peer.keep_alive {
                keep_alive.handle_timeout(connection, instant);
            }
        }
        self.transmit();
    }

    fn wire_bytes(&mut self, _: Time) -> u64 {
        mem::take(&mut self.wire_bytes)
    }
}

impl Peer {
    fn new(link: Link, server: Option<Arc<quinn_proto::ServerConfig>>, seed: u8) -> Self {
        Self {
            endpoint: Endpoint::new(Arc::new(EndpointConfig::default()), server, false, Some([seed; 32])),
            connection: None,
            keep_alive: None,
            link,
            outgoing_stream: None,
            incoming_stream: None,
            bytes_written: 0,
            bytes_read: 0,
            expected: VecDeque::new(),
        }
    }

    fn connection(&mut self) -> &mut Connection {
        &mut self.connection.as_mut().unwrap().1
    }

    fn deadline(&mut self) -> Option<Instant> {
        let (_, connection) = self.connection.as_mut()?;
        let ping = self.keep_alive.as_ref().and_then(|keep_alive| keep_alive.deadline(connection));
        ping.into_iter().chain(connection.poll_timeout()).min()
    }

    fn receive(&mut self, now: Instant, UdpPacket { direction, ecn, bytes }: UdpPacket) {
        let mut response = Vec::new();
        match self.endpoint.handle(now, address(direction), None, ecn, bytes, &mut response) {
            Some(DatagramEvent::NewConnection(incoming)) => {
                self.connection = Some(self.endpoint.accept(incoming, now, &mut response, None).unwrap());
                self.keep_alive = Some(KeepAlive::new(now));
            }
            Some(DatagramEvent::ConnectionEvent(_, event)) => self.connection().handle_event(event),
            Some(DatagramEvent::Response(_)) | None => return,
        }
        if let Some(keep_alive) = &mut self.keep_alive {
            keep_alive.on_received(now);
        }
        while self.connection().datagrams().recv().is_some() {}
        if self.incoming_stream.is_none() {
            self.incoming_stream = self.connection().streams().accept(Dir::Uni);
        }
        if let Some((stream, (_, connection))) = self.incoming_stream.zip(self.connection.as_mut()) {
            let mut stream = connection.recv_stream(stream);
            let mut chunks = stream.read(true).unwrap();
            while let Ok(Some(chunk)) = chunks.next(usize::MAX) {
                self.bytes_read += chunk.bytes.len();
            }
            // The caller transmits in any case.
            let _ = chunks.finalize();
        }
    }
}

/// The address of the peer that sends in a direction. It only labels packets: there are no sockets.
fn address(direction: Direction) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 1 + direction as u16).into()
}
