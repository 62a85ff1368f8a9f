//! The host's table of connected clients, and the routes to them.

use std::collections::BTreeMap;

use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::{NodeId, Time};

use super::heartbeat::{Heartbeat, challenge_pause, ping_pause};
use super::slots::Slot;
use crate::Node;
use crate::session::events::{Connection, Notice};
use crate::session::fragments::ProgressReports;
use crate::session::frame::{Frame, HELLO_BYTES};
use crate::session::options::Limits;
use crate::session::output_queue::{InputContext, OutputQueue};
use crate::session::peer_connection::{PeerConnection, Tunnel};
use crate::session::player_key::Nonce;
use crate::session::rate_limiter::RateLimiter;

/// Connections that the host accepts besides those of its players: servers, and clients that are not admitted yet.
const MAX_OTHER_CONNECTIONS: usize = 15_360;
/// The host numbers tunnelled connections from here. A driver's own ids are lower.
const FIRST_TUNNELLED_ID: u64 = 1 << 63;
pub(super) const NOT_A_PEER: Malformed = Malformed("a message to a node that the plan does not give it");

pub(super) struct Client {
    pub(super) peer: PeerConnection,
    pub(super) limiter: RateLimiter,
    pub(super) state: ClientState,
    /// While the client is asked to prove its key: the nonce to sign, and its encoded join request.
    pub(super) pending_proof: Option<(Nonce, Vec<u8>)>,
    pub(super) slot: Option<Slot>,
    /// The nodes that the client's node exchanges messages with, and whether it depends on each.
    pub(super) node_peers: BTreeMap<NodeId, bool>,
    pub(super) heartbeat: Heartbeat,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ClientState {
    AwaitingHello,
    AwaitingProof,
    Admitted,
    Ready,
    Started,
}

/// Why a client is disconnected.
pub(super) struct Disconnect {
    pub(super) why: String,
    /// Whether the client chose to leave.
    pub(super) is_orderly: bool,
    pub(super) malformed: Option<Malformed>,
}

/// What the host still needs to know about a client that it has disconnected.
pub(super) struct DisconnectedClient {
    pub(super) node: Option<NodeId>,
    pub(super) node_peers: BTreeMap<NodeId, bool>,
    pub(super) was_started: bool,
}

impl Disconnect {
    pub(super) fn new(why: String, is_orderly: bool) -> Self {
        Self { why, is_orderly, malformed: None }
    }
}

impl From<String> for Disconnect {
    fn from(why: String) -> Self {
        Self::new(why, false)
    }
}

impl From<Malformed> for Disconnect {
    fn from(malformed: Malformed) -> Self {
        Self { why: format!("it sent {}", malformed.0), is_orderly: false, malformed: Some(malformed) }
    }
}

impl Client {
    pub(super) fn node(&self) -> Option<NodeId> {
        self.slot.map(|slot| slot.node)
    }

    pub(super) fn has_entity_limit(&self) -> bool {
        self.limiter.limits.entities < usize::MAX
    }

    /// Checks that the client owns no more in the host's stores than its limits allow.
    pub(super) fn check_ownership(&self, host: &Node) -> Result<(), String> {
        let Some(node) = self.node().filter(|_| self.has_entity_limit()) else { return Ok(()) };
        host.stores().try_for_each(|(_, store)| self.limiter.check_ownership(store, node.workspace()))
    }
}

pub(super) struct ClientTable {
    /// What a player is allowed.
    limits: Limits,
    clients: BTreeMap<Connection, Client>,
    routes: BTreeMap<NodeId, Connection>,
    tunnels: BTreeMap<Tunnel, Connection>,
    next_tunnelled_id: u64,
}

impl ClientTable {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            clients: BTreeMap::new(),
            routes: BTreeMap::new(),
            tunnels: BTreeMap::new(),
            next_tunnelled_id: FIRST_TUNNELLED_ID,
        }
    }

    pub(super) fn timeout(&self) -> Time {
        self.limits.timeout
    }

    /// Accepts a connection, unless there are too many or the session is over.
    pub(super) fn open(&mut self, peer: PeerConnection, cx: &mut InputContext<'_, '_>) {
        if cx.out.ending().is_some() || self.clients.len() >= self.limits.players.saturating_add(MAX_OTHER_CONNECTIONS)
        {
            return cx.out.close(peer, false, "the server takes no more connections");
        }
        let limiter = RateLimiter::new(Limits { message_bytes: HELLO_BYTES, ..self.limits }, cx.now);
        cx.out.set_limits(&peer, limiter.limits);
        if let Some(tunnel) = peer.tunnel {
            self.tunnels.insert(tunnel, peer.connection);
        }
        self.clients.entry(peer.connection).or_insert(Client {
            peer,
            limiter,
            state: ClientState::AwaitingHello,
            pending_proof: None,
            slot: None,
            node_peers: BTreeMap::new(),
            heartbeat: Heartbeat::new(cx.now),
        });
    }

    /// Accepts a player behind a gateway, who from now on looks like a client with a connection of its own.
    pub(super) fn open_tunnel(&mut self, tunnel: Tunnel, cx: &mut InputContext<'_, '_>) {
        let mut peer = PeerConnection::new(Connection(self.next_tunnelled_id), cx.now);
        peer.tunnel = Some(tunnel);
        self.next_tunnelled_id += 1;
        self.open(peer, cx);
    }

    /// Gives a client its slot and its limits, and sends it `welcome`.
    pub(super) fn admit(
        &mut self,
        connection: Connection,
        slot: Slot,
        is_server: bool,
        welcome: &Frame<'_>,
        cx: &mut InputContext<'_, '_>,
    ) {
        let Some(client) = self.clients.get_mut(&connection) else { return };
        self.routes.insert(slot.node, connection);
        client.limiter.limits = if is_server { Limits::TRUSTING } else { self.limits };
        client.state = ClientState::Admitted;
        client.slot = Some(slot);
        client.heartbeat = Heartbeat::new(cx.now);
        cx.out.set_limits(&client.peer, client.limiter.limits);
        cx.out.send(&mut client.peer, welcome);
    }

    pub(super) fn get(&self, connection: Connection) -> Option<&Client> {
        self.clients.get(&connection)
    }

    pub(super) fn get_mut(&mut self, connection: Connection) -> Option<&mut Client> {
        self.clients.get_mut(&connection)
    }

    pub(super) fn connection_of(&self, node: NodeId) -> Option<Connection> {
        self.routes.get(&node).copied()
    }

    pub(super) fn at_node(&mut self, node: NodeId) -> Option<&mut Client> {
        self.clients.get_mut(self.routes.get(&node)?)
    }

    pub(super) fn is_ready(&self, node: NodeId) -> bool {
        self.connection_of(node).and_then(|it| self.get(it)).is_some_and(|client| client.state == ClientState::Ready)
    }

    pub(super) fn in_tunnel(&self, tunnel: Tunnel) -> Option<Connection> {
        self.tunnels.get(&tunnel).copied()
    }

    /// The connections of the players behind a gateway.
    pub(super) fn behind(&self, carrier: Connection) -> Vec<Connection> {
        let tunnels = Tunnel { carrier, id: 0 }..=Tunnel { carrier, id: u64::MAX };
        self.tunnels.range(tunnels).map(|(_, connection)| *connection).collect()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Client> {
        self.clients.values()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Client> {
        self.clients.values_mut()
    }

    /// Sends a frame and its payload to a node, if that node is connected.
    pub(super) fn send_to(&mut self, node: NodeId, frame: &Frame<'_>, payload: &[u8], out: &mut OutputQueue) {
        if let Some(client) = self.at_node(node) {
            out.send_with(&mut client.peer, frame, payload);
        }
    }

    /// Passes a message from one client's node on to another's.
    pub(super) fn relay(
        &mut self,
        from: NodeId,
        to: NodeId,
        is_reliable: bool,
        message: &[u8],
        out: &mut OutputQueue,
    ) -> Result<(), Malformed> {
        // The recipient may just have left, and the sender may not know yet.
        let Some(recipient) = self.at_node(to) else { return Ok(()) };
        if !recipient.node_peers.contains_key(&from) {
            return Err(NOT_A_PEER);
        }
        out.send_with(&mut recipient.peer, &Frame::Data { is_reliable, far_end: Some(from) }, message);
        Ok(())
    }

    pub(super) fn ping_pause(&self) -> Time {
        ping_pause(self.clients.len(), self.limits.timeout)
    }

    /// Sends the challenges that are due. Returns the clients that own too much, or will time out within `ahead`.
    pub(super) fn check(
        &mut self,
        host: Option<&Node>,
        ahead: Time,
        cx: &mut InputContext<'_, '_>,
    ) -> Vec<(Connection, String)> {
        let timeout = self.limits.timeout;
        let pause = challenge_pause(self.clients.len(), timeout);
        let mut offenders = Vec::new();
        for (connection, client) in &mut self.clients {
            client.peer.stats.update_rates(cx.now);
            if client.heartbeat.silence(cx.now) + ahead > timeout {
                offenders.push((*connection, format!("it did not answer within {} s", timeout.ms() / 1e3)));
            } else if let Some(Err(why)) = host.map(|host| client.check_ownership(host)) {
                offenders.push((*connection, why));
            } else if client.slot.is_some() && client.heartbeat.challenge_after(pause, cx.now) {
                client.peer.progress = ProgressReports::reported_at(cx.now);
                cx.out.send(&mut client.peer, &Frame::Challenge(cx.now));
            }
        }
        offenders
    }

    /// Closes one connection.
    pub(super) fn remove(
        &mut self,
        connection: Connection,
        reason: &Disconnect,
        out: &mut OutputQueue,
    ) -> Option<DisconnectedClient> {
        let client = self.clients.remove(&connection)?;
        let node = client.node();
        if let Some(tunnel) = &client.peer.tunnel {
            self.tunnels.remove(tunnel);
        }
        if let Some(node) = &node {
            self.routes.remove(node);
        }
        out.close(client.peer, reason.is_orderly, &reason.why);
        out.notify(Notice::Parted { connection, node, why: reason.why.clone(), is_orderly: reason.is_orderly });
        Some(DisconnectedClient {
            node,
            node_peers: client.node_peers,
            was_started: client.state == ClientState::Started,
        })
    }

    /// Closes every connection, and returns the clients' nodes.
    pub(super) fn remove_all(&mut self, is_orderly: bool, why: &str, out: &mut OutputQueue) -> Vec<NodeId> {
        let nodes = self.iter().filter_map(Client::node).collect();
        // Tunnelled connections have the highest ids, and must be closed before their gateways' connections are.
        for client in std::mem::take(&mut self.clients).into_values().rev() {
            out.close(client.peer, is_orderly, why);
        }
        self.routes.clear();
        self.tunnels.clear();
        nodes
    }
}
