//! The host's table of connected clients, and the routes to them.

use std::collections::BTreeMap;

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::{NodeId, Time};

use super::heartbeat::{ReadCheck, pause_behind_gateway, ping_pause};
use super::relay_queue::{self, RelayQueue};
use super::slots::Slot;
use crate::link_budget::LinkBudgets;
use crate::session::events::{Connection, Notice};
use crate::session::feedback::encode_rate;
use crate::session::frame::{Frame, HELLO_BYTES};
use crate::session::messages::MessageLimiter;
use crate::session::options::Limits;
use crate::session::output_queue::{InputContext, OutputQueue};
use crate::session::peer_connection::{PeerConnection, Tunnel};
use crate::session::player_key::Nonce;
use crate::session::rate_limiter::{OwnershipLimit, RateLimiter};
use crate::{Node, Packet};

/// Connections that the host accepts besides those of its players: servers, and clients that are not admitted yet.
const MAX_OTHER_CONNECTIONS: usize = 15_360;
/// The host numbers tunnelled connections from here. A driver's own ids are lower.
const FIRST_TUNNELLED_ID: u64 = 1 << 63;
/// The most that one player's reliable messages may take while they wait for other clients to read them.
const MAX_WAITING_BYTES: usize = 16 << 20;
pub(super) const NOT_A_PEER: Malformed = Malformed("a message to a node that the plan does not give it");

pub(super) struct Client {
    pub(super) peer: PeerConnection,
    pub(super) limiter: RateLimiter,
    pub(super) messages: MessageLimiter,
    pub(super) state: ClientState,
    /// While the client is asked to prove its key: the nonce to sign, and its encoded join request.
    pub(super) pending_proof: Option<(Nonce, Vec<u8>)>,
    pub(super) slot: Option<Slot>,
    /// The nodes that the client's node exchanges messages with, and whether it depends on each.
    pub(super) node_peers: BTreeMap<NodeId, bool>,
    pub(super) read_check: ReadCheck,
    pub(super) is_server: bool,
    /// What other players have sent this client, and it has had no room for.
    relayed: RelayQueue,
    /// How much of what this client has sent waits in each other client's `relayed`, and the sum of that.
    waiting_at: BTreeMap<NodeId, usize>,
    waiting: usize,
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
    /// Whether something that the client sent is the cause.
    pub(super) is_for_message: bool,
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
        Self { why, is_orderly, is_for_message: false, malformed: None }
    }
}

impl From<String> for Disconnect {
    fn from(why: String) -> Self {
        Self::new(why, false)
    }
}

impl From<Malformed> for Disconnect {
    fn from(malformed: Malformed) -> Self {
        Self { malformed: Some(malformed), ..Self::new(format!("it sent {}", malformed.0), false) }
    }
}

impl Client {
    pub(super) fn node(&self) -> Option<NodeId> {
        self.slot.map(|slot| slot.node)
    }

    /// Whether the client has room for other players' reliable messages. Half of its window is kept for the host's own.
    fn has_room(&self) -> bool {
        self.peer.outgoing.unread() < self.peer.capacity().window() / 2
    }

    pub(super) fn has_entity_limit(&self) -> bool {
        OwnershipLimit::of(&self.limiter.limits).is_some()
    }

    /// Checks that the client owns no more in the host's stores than its limits allow.
    pub(super) fn check_ownership(&self, host: &Node) -> Result<(), String> {
        let checked = OwnershipLimit::of(&self.limiter.limits).zip(self.node());
        checked.map_or(Ok(()), |(limit, node)| limit.check(host, node.workspace()))
    }
}

pub(super) struct ClientTable {
    /// What a player is allowed.
    limits: Limits,
    clients: BTreeMap<Connection, Box<Client>>,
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

    pub(super) fn players_ownership_limit(&self) -> Option<OwnershipLimit> {
        OwnershipLimit::of(&self.limits)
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
        self.clients.entry(peer.connection).or_insert(Box::new(Client {
            peer,
            limiter,
            messages: MessageLimiter::default(),
            state: ClientState::AwaitingHello,
            pending_proof: None,
            slot: None,
            node_peers: BTreeMap::new(),
            read_check: ReadCheck::new(cx.now),
            is_server: false,
            relayed: RelayQueue::default(),
            waiting_at: BTreeMap::new(),
            waiting: 0,
        }));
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
        client.is_server = is_server;
        client.peer.last_received = cx.now;
        cx.out.set_limits(&client.peer, client.limiter.limits);
        cx.out.send(&mut client.peer, welcome);
    }

    pub(super) fn get(&self, connection: Connection) -> Option<&Client> {
        self.clients.get(&connection).map(Box::as_ref)
    }

    pub(super) fn get_mut(&mut self, connection: Connection) -> Option<&mut Client> {
        self.clients.get_mut(&connection).map(Box::as_mut)
    }

    pub(super) fn connection_of(&self, node: NodeId) -> Option<Connection> {
        self.routes.get(&node).copied()
    }

    pub(super) fn at_node(&mut self, node: NodeId) -> Option<&mut Client> {
        self.get_mut(self.connection_of(node)?)
    }

    pub(super) fn is_ready(&self, node: NodeId) -> bool {
        self.connection_of(node).and_then(|it| self.get(it)).is_some_and(|client| client.state == ClientState::Ready)
    }

    pub(super) fn in_tunnel(&self, tunnel: Tunnel) -> Option<Connection> {
        self.tunnels.get(&tunnel).copied()
    }

    /// A player's gateway, and that gateway's id for the player.
    pub(super) fn gateway_of(&self, player: NodeId) -> Option<(NodeId, u64)> {
        let Tunnel { carrier, id } = self.get(self.connection_of(player)?)?.peer.tunnel?;
        Some((self.get(carrier)?.node()?, id))
    }

    /// The connections of the players behind a gateway.
    pub(super) fn behind(&self, carrier: Connection) -> Vec<Connection> {
        let tunnels = Tunnel { carrier, id: 0 }..=Tunnel { carrier, id: u64::MAX };
        self.tunnels.range(tunnels).map(|(_, connection)| *connection).collect()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Client> {
        self.clients.values().map(Box::as_ref)
    }

    /// The running clients in which a game's own loop plays an actor.
    pub(super) fn game_loops(&mut self) -> impl Iterator<Item = &mut Client> {
        self.iter_mut()
            .filter(|it| it.state == ClientState::Started && it.slot.is_some_and(|slot| slot.plays.is_some()))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Client> {
        self.clients.values_mut().map(Box::as_mut)
    }

    /// Sends a frame and its payload to a node, if that node is connected.
    pub(super) fn send_to(&mut self, node: NodeId, frame: &Frame<'_>, payload: &[u8], out: &mut OutputQueue) {
        if let Some(client) = self.at_node(node) {
            out.send_with(&mut client.peer, frame, payload);
        }
    }

    /// Sends a message of the host's node or of the registry, if its recipient is connected.
    #[inline]
    pub(super) fn send_message(&mut self, packet: Packet<'_>, far_end: Option<NodeId>, out: &mut OutputQueue) {
        if let Some(client) = self.at_node(packet.to) {
            out.send_message(&mut client.peer, packet.delivery, far_end, packet.bytes);
        }
    }

    /// Passes a message from one client's node on to another's.
    ///
    /// While the recipient's link is full, the sender is told its share of it. Beyond that share its datagrams are
    /// dropped, and a player's reliable messages wait, so that the recipient never pays for what another sends.
    pub(super) fn relay(
        &mut self,
        from: NodeId,
        Packet { to, delivery, bytes }: Packet<'_>,
        budgets: &mut LinkBudgets,
        shared_now: Time,
        out: &mut OutputQueue,
    ) -> Result<(), Disconnect> {
        let is_server = self.at_node(from).is_some_and(|sender| sender.is_server);
        // The recipient may just have left, and the sender may not know yet.
        let Some(recipient) = self.at_node(to) else { return Ok(()) };
        if !recipient.node_peers.contains_key(&from) {
            // The recipient may have left and returned, and a server may not know yet that it left.
            let is_late = is_server && recipient.state != ClientState::Started;
            return if is_late { Ok(()) } else { Err(NOT_A_PEER.into()) };
        }
        let backlog = recipient.peer.outgoing.unread() + recipient.relayed.cost();
        let decision = budgets.relay(from, to, bytes.len(), backlog, shared_now);
        let must_wait =
            delivery == Delivery::Reliable && !is_server && (recipient.relayed.has_from(from) || !recipient.has_room());
        if must_wait {
            recipient.relayed.push(from, bytes);
        } else if delivery == Delivery::Reliable || decision.is_within_share {
            out.send_message(&mut recipient.peer, delivery, Some(from), bytes);
        }
        let Some(sender) = self.at_node(from) else { return Ok(()) };
        if let Some(rate) = decision.rate {
            out.send_datagram(&mut sender.peer, &Frame::RelayRate { to, rate: encode_rate(rate) });
        }
        if must_wait {
            *sender.waiting_at.entry(to).or_default() += relay_queue::cost(bytes);
            sender.waiting += relay_queue::cost(bytes);
            if sender.waiting > MAX_WAITING_BYTES.max(sender.limiter.limits.message_bytes.saturating_mul(2)) {
                return Err(String::from("it sent other players more than their links carry").into());
            }
        }
        Ok(())
    }

    /// Sends a client the relayed messages that it now has room for.
    pub(super) fn relay_waiting(&mut self, to: NodeId, out: &mut OutputQueue) {
        while let Some(recipient) = self.at_node(to).filter(|recipient| recipient.has_room())
            && let Some((from, message)) = recipient.relayed.pop()
        {
            out.send_message(&mut recipient.peer, Delivery::Reliable, Some(from), &message);
            self.count_as_relayed(from, to, &message);
        }
    }

    /// Takes a message that no longer waits off its sender's account.
    fn count_as_relayed(&mut self, from: NodeId, to: NodeId, message: &[u8]) {
        if let Some(sender) = self.at_node(from)
            && let Some(waiting) = sender.waiting_at.get_mut(&to)
        {
            *waiting -= relay_queue::cost(message);
            sender.waiting -= relay_queue::cost(message);
            if *waiting == 0 {
                sender.waiting_at.remove(&to);
            }
        }
    }

    pub(super) fn ping_pause(&self) -> Time {
        ping_pause(self.clients.len(), self.limits.timeout)
    }

    pub(super) fn pause_behind_gateway(&self) -> Option<Time> {
        pause_behind_gateway(self.clients.len(), self.limits.timeout)
    }

    /// Sends the pongs that have waited long enough. Returns the clients that own too much, or will time out within `ahead`.
    pub(super) fn check(
        &mut self,
        host: Option<&Node>,
        ahead: Time,
        cx: &mut InputContext<'_, '_>,
    ) -> Vec<(Connection, String)> {
        let timeout = self.limits.timeout;
        let pause = self.ping_pause();
        let mut offenders = Vec::new();
        for (connection, client) in &mut self.clients {
            client.peer.stats.update_rates(cx.now);
            let silence = match client.slot {
                Some(_) => client.read_check.silence(&client.peer, pause, timeout, cx.now),
                None => client.read_check.age(cx.now),
            };
            if silence + ahead > timeout {
                offenders.push((*connection, format!("it did not answer within {} s", timeout.ms() / 1e3)));
            } else if let Some(Err(why)) = host.map(|host| client.check_ownership(host)) {
                offenders.push((*connection, why));
            } else {
                cx.out.send_heartbeat_if_due(&mut client.peer);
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
        let mut client = self.clients.remove(&connection)?;
        let node = client.node();
        if let Some(tunnel) = &client.peer.tunnel {
            self.tunnels.remove(tunnel);
        }
        if let Some(node) = node {
            self.routes.remove(&node);
            for recipient in client.waiting_at.keys() {
                if let Some(recipient) = self.at_node(*recipient) {
                    recipient.relayed.forget(node);
                }
            }
            while let Some((sender, message)) = client.relayed.pop() {
                self.count_as_relayed(sender, node, &message);
            }
        }
        out.close(client.peer, reason.is_orderly, &reason.why);
        let Disconnect { is_orderly, is_for_message, .. } = *reason;
        out.notify(Notice::Parted { connection, node, why: reason.why.clone(), is_orderly, is_for_message });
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
