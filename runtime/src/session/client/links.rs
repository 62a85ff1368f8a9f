//! A client's direct links to other nodes than the host.
//!
//! | Between | A link is |
//! |---|---|
//! | Two servers, or a gateway and a server | A connection of its own |
//! | A player and a server | A tunnel through the player's gateway. Its state is made on first use |
//!
//! A link can be faster than the host's news of a peer, a plan or a shard map. So a reliable message carries the
//! [version](Versions) that its sender had, and waits until its receiver has that version too.

mod connections;
mod link;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::{NodeId, Time};

use crate::Packet;
use crate::link_budget::LinkBudgets;
use crate::session::events::{Connection, Output};
use crate::session::frame::{Frame, LinkTunnel, PacketReader, TunnelEvent};
use crate::session::host::ping_pause;
use crate::session::link_stats::PeerFigures;
use crate::session::options::Secret;
use crate::session::output_queue::OutputQueue;
use crate::session::peer_connection::{PeerConnection, Pings, Tunnel};
use connections::Connections;
use link::Link;

/// The most that a server keeps of one player's messages while it waits for the host's news.
const MAX_PLAYER_BACKLOG: usize = 1 << 20;

/// A connection and, for a link in a tunnel, that tunnel's id.
type LinkKey = (Connection, Option<u64>);

/// How much of the host's news this client has had.
#[derive(Default, Clone, Copy)]
pub(super) struct Versions {
    /// The last [`Frame::Version`]. Only servers get those, so they order the links between servers.
    pub(super) host: u64,
    /// Whether part of the next version has arrived already.
    pub(super) has_part_of_next: bool,
    /// The swaps so far. They order the links of players, who need no other news than that and the link itself.
    pub(super) swaps: u64,
}

impl Versions {
    fn to_send(self, (_, tunnel): LinkKey) -> u64 {
        if tunnel.is_some() { self.swaps } else { self.host + u64::from(self.has_part_of_next) }
    }

    fn to_receive(self, (_, tunnel): LinkKey) -> u64 {
        if tunnel.is_some() { self.swaps } else { self.host }
    }
}

/// A packet between a player and a server, on the link between that server and the player's gateway.
pub(super) struct TunnelledPacket<'a> {
    /// The gateway's id for the player.
    pub(super) player: u64,
    pub(super) delivery: Delivery,
    pub(super) bytes: &'a [u8],
}

/// What the links borrow from their session.
pub(super) struct LinkContext<'a> {
    pub(super) host: &'a mut PeerConnection,
    pub(super) budgets: &'a mut LinkBudgets,
    pub(super) out: &'a mut OutputQueue,
    pub(super) shared_now: Time,
    /// The pause between a player's pings.
    pub(super) pause: Time,
    pub(super) timeout: Time,
}

pub(super) struct DirectLinks {
    secret: Secret,
    pub(super) versions: Versions,
    connections: Connections,
    links: BTreeMap<LinkKey, Box<Link>>,
    /// The peers whose messages take a link, and the inverse.
    routes: BTreeMap<NodeId, LinkKey>,
    peers: BTreeMap<LinkKey, NodeId>,
    /// The links that have reliable messages waiting.
    waiting: BTreeSet<LinkKey>,
    datagrams: VecDeque<(NodeId, Vec<u8>)>,
    /// At a player, a server whose link cannot go on, and why.
    pub(super) failure: Option<(NodeId, String)>,
    next_check: Time,
}

impl DirectLinks {
    pub(super) fn new(secret: Secret) -> Self {
        Self {
            secret,
            versions: Versions::default(),
            connections: Connections::default(),
            links: BTreeMap::new(),
            routes: BTreeMap::new(),
            peers: BTreeMap::new(),
            waiting: BTreeSet::new(),
            datagrams: VecDeque::new(),
            failure: None,
            next_check: Time::MIN,
        }
    }

    pub(super) fn has_connection(&self, connection: Connection) -> bool {
        self.connections.has(connection)
    }

    /// The connection to a server or a gateway, while it is open.
    pub(super) fn connection_to(&self, node: NodeId) -> Option<Connection> {
        self.connections.to(node)
    }

    pub(super) fn route_count(&self) -> usize {
        self.routes.len()
    }

    pub(super) fn node_at(&self, connection: Connection) -> Option<NodeId> {
        self.connections.get(connection).map(|open| open.node)
    }

    pub(super) fn on_dialed(&mut self, node: NodeId, connection: Connection) {
        self.connections.on_dialed(node, connection);
    }

    pub(super) fn on_opened(&mut self, connection: Connection, own: NodeId, out: &mut OutputQueue) {
        self.connections.on_opened(connection, (own, self.secret), out);
    }

    /// Closes a connection, and tells the host. Its routes stay, since the host will drop one of its ends.
    pub(super) fn close(&mut self, connection: Connection, cx: &mut LinkContext<'_>) {
        if let Some(report) = self.connections.remove(connection) {
            cx.out.send(cx.host, &report);
        }
        self.links.remove(&(connection, None));
        cx.out.push(Output::Close(connection));
    }

    pub(super) fn close_all(&mut self, out: &mut OutputQueue) {
        for connection in self.connections.all() {
            out.push(Output::Close(connection));
        }
        *self = Self::new(self.secret);
    }

    /// Sends a new peer's messages over a link from now on.
    pub(super) fn add_route(&mut self, node: NodeId, tunnel: Option<LinkTunnel>, cx: &mut LinkContext<'_>) {
        let (carrier, gateway) = match tunnel {
            None => (self.connections.to(node), None),
            Some(LinkTunnel { gateway: None, .. }) => (Some(cx.host.connection), None),
            Some(LinkTunnel { gateway: Some(gateway), .. }) => (self.connections.to(gateway), Some(gateway)),
        };
        // The connection has just been lost, so the host is about to drop one of its ends.
        let Some(carrier) = carrier else { return };
        let key = (carrier, tunnel.map(|tunnel| tunnel.id));
        self.routes.insert(node, key);
        self.peers.insert(key, node);
        cx.budgets.add_link(node, gateway);
    }

    /// Forgets a peer that has left.
    pub(super) fn remove_route(&mut self, node: NodeId, cx: &mut LinkContext<'_>) {
        let Some(key) = self.routes.remove(&node) else { return };
        self.peers.remove(&key);
        self.links.remove(&key);
        if let (connection, None) = key {
            self.close(connection, cx);
        }
    }

    /// Sends a message, if its recipient has a route. Returns whether it has.
    #[inline]
    pub(super) fn send(&mut self, packet: Packet<'_>, out: &mut OutputQueue) -> bool {
        let Some(&key) = self.routes.get(&packet.to) else { return false };
        let version = self.versions.to_send(key);
        if let Some(link) = Self::link(&mut self.links, key, out.now) {
            link.send(packet, version, out);
        }
        true
    }

    /// A link's state. `None` for a connection that is not open.
    fn link(links: &mut BTreeMap<LinkKey, Box<Link>>, key: LinkKey, now: Time) -> Option<&mut Link> {
        let (carrier, Some(id)) = key else { return links.get_mut(&key).map(Box::as_mut) };
        Some(links.entry(key).or_insert_with(|| {
            let mut peer = PeerConnection::new(carrier, now);
            (peer.tunnel, peer.pings) = (Some(Tunnel { carrier, id }), Pings::UntilAnswered);
            Box::new(Link::new(peer))
        }))
    }

    /// Handles a packet from a server or a gateway. If it holds a packet of a tunnel, returns that.
    pub(super) fn receive<'a>(
        &mut self,
        connection: Connection,
        bytes: &'a [u8],
        cx: &mut LinkContext<'_>,
    ) -> Option<TunnelledPacket<'a>> {
        let outcome = match self.connections.get(connection) {
            Some(_) => self.receive_on((connection, None), bytes, cx).inspect_err(|it| cx.out.note_protocol_error(*it)),
            None => self.connections.finish_handshake(connection, bytes, &self.secret, cx.out).map(|open| {
                self.links.insert((connection, None), Box::new(Link::new(PeerConnection::new(connection, cx.out.now))));
                if open.has_dialed {
                    cx.out.send(cx.host, &Frame::Dialed { node: open.node, is_open: true });
                }
                None
            }),
        };
        outcome.inspect_err(|_| self.close(connection, cx)).ok().flatten()
    }

    /// Handles a packet from a player, or at a player from a server.
    pub(super) fn receive_in_tunnel(&mut self, Tunnel { carrier, id }: Tunnel, bytes: &[u8], cx: &mut LinkContext<'_>) {
        if let Err(malformed) = self.receive_on((carrier, Some(id)), bytes, cx) {
            cx.out.note_protocol_error(malformed);
            self.drop_tunnel((carrier, Some(id)), &format!("it sent {}", malformed.0), cx);
        }
    }

    fn drop_tunnel(&mut self, key: LinkKey, why: &str, cx: &mut LinkContext<'_>) {
        self.links.remove(&key);
        match self.peers.get(&key) {
            Some(&server) if key.0 == cx.host.connection => self.failure = Some((server, why.into())),
            Some(&player) => cx.out.send(cx.host, &Frame::Report { node: player, why }),
            None => {}
        }
    }

    fn receive_on<'a>(
        &mut self,
        key: LinkKey,
        bytes: &'a [u8],
        cx: &mut LinkContext<'_>,
    ) -> Result<Option<TunnelledPacket<'a>>, Malformed> {
        let (sender, mut packet) = (self.peers.get(&key).copied(), PacketReader::new(bytes)?);
        let far_end = if key.1.is_some() { sender } else { self.node_at(key.0) };
        let Some(link) = Self::link(&mut self.links, key, cx.out.now) else { return Ok(None) };
        link.peer.on_packet(&packet, bytes.len(), cx.out.now, cx.pause, cx.timeout);
        let mut tunnelled = None;
        while let Some((frame, payload)) = packet.next_frame()? {
            if let (Frame::Tunnel { id, event: event @ TunnelEvent::Message { .. } }, None) = (&frame, key.1) {
                tunnelled = Some(TunnelledPacket { player: *id, delivery: event.delivery(), bytes: payload });
                continue;
            }
            let is_feedback = matches!(frame, Frame::Feedback(_));
            let datagram = link.receive((frame, payload), packet.delivery(), cx.out.now)?;
            self.datagrams.extend(sender.zip(datagram).map(|(sender, message)| (sender, message.into())));
            if let Some(far_end) = far_end.filter(|_| is_feedback) {
                cx.budgets.set_link_capacity(far_end, link.peer.capacity(), cx.shared_now);
            }
        }
        if key.1.is_some() && key.0 != cx.host.connection && link.backlog() > MAX_PLAYER_BACKLOG {
            return Err(Malformed("too much under a plan that the game does not have"));
        }
        // One pong answers all the pings of a packet.
        cx.out.send_heartbeat_if_due(&mut link.peer);
        if link.peer.incoming.is_urgent(cx.out.now) {
            cx.out.send_feedback(&mut link.peer);
        }
        self.waiting.extend(link.waiting_since().map(|_| key));
        Ok(tunnelled)
    }

    /// Whether anything has arrived that the session has yet to act on.
    #[inline]
    pub(super) fn has_arrivals(&self) -> bool {
        !self.datagrams.is_empty() || !self.waiting.is_empty() || self.failure.is_some()
    }

    /// The next message that the node can have now, with its sender. `is_peer` tells whom the node knows of.
    ///
    /// Unless it `hears_host`, a server takes nothing reliable from other servers. Two that are cut off together would
    /// otherwise go on confirming each other's changes, which the host will discard.
    #[inline]
    pub(super) fn next_message(
        &mut self,
        is_peer: impl Fn(NodeId) -> bool,
        hears_host: bool,
    ) -> Option<(NodeId, Vec<u8>)> {
        if let Some(datagram) = self.datagrams.pop_front() {
            return Some(datagram);
        }
        self.waiting.retain(|key| self.links.get(key).is_some_and(|link| link.waiting_since().is_some()));
        self.waiting.iter().filter(|(_, tunnel)| hears_host || tunnel.is_some()).find_map(|key| {
            let sender = self.peers.get(key).copied().filter(|sender| is_peer(*sender))?;
            Some((sender, self.links.get_mut(key)?.take_message(self.versions.to_receive(*key))?))
        })
    }

    #[inline]
    pub(super) fn next_check(&self) -> Time {
        if self.links.is_empty() && self.connections.is_empty() { Time::MAX } else { self.next_check }
    }

    /// Sends the pings, and applies the time-outs.
    pub(super) fn check(&mut self, cx: &mut LinkContext<'_>) {
        let (now, is_player) = (cx.out.now, self.connections.is_empty());
        self.next_check = now + if is_player { cx.pause } else { ping_pause(0, cx.timeout) };
        let (mut silent, mut stuck) = (self.connections.strangers_before(now - cx.timeout), Vec::new());
        for (key @ (connection, tunnel), link) in &mut self.links {
            link.peer.stats.update_rates(now);
            let has_dialed = || self.connections.get(*connection).is_some_and(|open| open.has_dialed);
            // A packet that came after its sender had left has made a link that no peer has.
            let since = link.waiting_since().or((!self.peers.contains_key(key)).then_some(link.peer.last_received));
            match tunnel {
                None if now - link.peer.last_received > cx.timeout => silent.push(*connection),
                None if has_dialed() => link.ping(cx.out),
                Some(_) if since.is_some_and(|since| now - since > cx.timeout) => stuck.push(*key),
                Some(_) if *connection == cx.host.connection && !link.is_settled() => link.ping(cx.out),
                _ => {}
            }
        }
        for connection in silent {
            self.close(connection, cx);
        }
        for key in stuck {
            self.drop_tunnel(key, "it sent messages under a plan that the game does not have", cx);
        }
    }

    /// The figures of the links that are in use.
    pub(super) fn figures(&self, now: Time, pause: Time) -> impl Iterator<Item = PeerFigures> {
        self.links.iter().filter_map(move |(key, link)| {
            let node = match key {
                (connection, None) => self.node_at(*connection)?,
                _ => *self.peers.get(key).filter(|_| !link.peer.is_idle(now))?,
            };
            Some(link.peer.figures(node, now, pause))
        })
    }
}
