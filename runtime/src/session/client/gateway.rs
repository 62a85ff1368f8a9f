//! A gateway accepts players' connections, checks what they send, and tunnels it to the host or to a server.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::{NodeId, Time};

use super::links::{DirectLinks, TunnelledPacket};
use super::pings::send_in_gateway_tunnel;
use crate::session::events::{Connection, Input, Output};
use crate::session::frame::{Frame, GATEWAY_TUNNEL, HELLO_BYTES, PacketReader, TunnelEvent};
use crate::session::options::Limits;
use crate::session::output_queue::{InputContext, OutputQueue};
use crate::session::peer_connection::{Heartbeat, PeerConnection, Tunnel};
use crate::session::rate_limiter::RateLimiter;

const FORBIDDEN: Malformed = Malformed("a message that no player may send");
/// A gateway looks for silent players this many times in a time-out.
const CHECKS_PER_TIMEOUT: i64 = 20;

pub(super) struct Gateway {
    host: Connection,
    players: BTreeMap<Connection, Player>,
    /// The servers by their ids in players' tunnels, and the inverse.
    servers: BTreeMap<u64, NodeId>,
    server_ids: BTreeMap<NodeId, u64>,
    /// The servers whose links were open at the last check.
    linked: BTreeSet<NodeId>,
    next_check: Time,
}

struct Player {
    limiter: RateLimiter,
    has_started: bool,
    last_received: Time,
}

/// A packet that a player may send.
struct CheckedPacket<'a> {
    /// The id of the server that it is for. `None` for the host.
    server: Option<u64>,
    delivery: Delivery,
    bytes: &'a [u8],
    /// When its ping was sent, by the player's clock.
    ping: Option<Time>,
}

impl Gateway {
    pub(super) fn new(host: Connection) -> Self {
        Self {
            host,
            players: BTreeMap::new(),
            servers: BTreeMap::new(),
            server_ids: BTreeMap::new(),
            linked: BTreeSet::new(),
            next_check: Time::MIN,
        }
    }

    pub(super) fn add_server(&mut self, id: u64, node: NodeId) {
        self.servers.insert(id, node);
        self.server_ids.insert(node, id);
    }

    #[inline]
    pub(super) fn next_check(&self) -> Time {
        if self.players.is_empty() { Time::MAX } else { self.next_check }
    }

    /// Drops the players who have fallen silent, of whom the host may hear nothing anyway, and forgets servers that have left.
    pub(super) fn check(&mut self, links: &DirectLinks, timeout: Time, cx: &mut InputContext<'_, '_>) {
        self.next_check = cx.now + Time::from_nanos(timeout.nanos() / CHECKS_PER_TIMEOUT);
        let silent = self.players.iter().filter(|(_, it)| it.has_started && cx.now - it.last_received > timeout);
        for player in Vec::from_iter(silent.map(|(connection, _)| *connection)) {
            self.drop_player(player, &format!("it did not answer within {} s", timeout.ms() / 1e3), cx);
        }
        let is_linked = |server: &NodeId| links.connection_to(*server).is_some();
        for server in self.linked.extract_if(.., |server| !is_linked(server)) {
            self.server_ids.remove(&server).and_then(|id| self.servers.remove(&id));
        }
        self.linked.extend(self.server_ids.keys().copied().filter(is_linked));
    }

    fn drop_player(&mut self, player: Connection, why: &str, cx: &mut InputContext<'_, '_>) {
        cx.out.close(PeerConnection::new(player, cx.now), false, why);
        self.report_closed(player, &format!("its gateway says that {why}"), cx);
    }

    fn report_closed(&mut self, player: Connection, why: &str, cx: &mut InputContext<'_, '_>) {
        if self.players.remove(&player).is_some() {
            cx.out.send_in_tunnel(Tunnel { carrier: self.host, id: player.0 }, TunnelEvent::Closed(why), &[]);
        }
    }

    /// Passes a server's packet on to a player.
    pub(super) fn forward(
        &self,
        server: NodeId,
        TunnelledPacket { player, delivery, bytes }: TunnelledPacket<'_>,
        out: &mut OutputQueue,
    ) {
        if let Some(&id) = self.server_ids.get(&server).filter(|_| self.players.contains_key(&Connection(player))) {
            out.forward_in_tunnel(Tunnel { carrier: Connection(player), id }, delivery, bytes);
        }
    }

    /// Handles an input on a player's connection.
    pub(super) fn handle_player_input(
        &mut self,
        input: Input<'_>,
        links: &DirectLinks,
        shared_now: Time,
        cx: &mut InputContext<'_, '_>,
    ) {
        let carrier = self.host;
        let tunnel = |player: Connection| Tunnel { carrier, id: player.0 };
        match input {
            Input::Opened(player) => {
                let limits = Limits { message_bytes: HELLO_BYTES, ..Limits::default() };
                self.players.insert(
                    player,
                    Player { limiter: RateLimiter::new(limits, cx.now), has_started: false, last_received: cx.now },
                );
                cx.out.send_in_tunnel(tunnel(player), TunnelEvent::Opened, &[]);
            }
            Input::Bound(player, binding) => cx.out.send_in_tunnel(tunnel(player), TunnelEvent::Bound(binding), &[]),
            Input::Message(connection, bytes) => {
                let Some(player) = self.players.get_mut(&connection) else { return };
                player.last_received = cx.now;
                match player.check(bytes, cx.now) {
                    Ok(CheckedPacket { server: Some(GATEWAY_TUNNEL), ping: Some(sent), .. }) if player.has_started => {
                        let pong =
                            Heartbeat::Pong { asked: sent - cx.now, shared: shared_now - cx.now, pause: Time::ZERO };
                        send_in_gateway_tunnel(pong, connection, cx.out);
                    }
                    Ok(CheckedPacket { server, delivery, bytes, .. }) => {
                        let to = match server {
                            None => Some(carrier),
                            // A server's first packet can overtake the host's `Start`, and the player's answer is only a heartbeat.
                            Some(_) if !player.has_started => None,
                            // The server may have left, and the player may not know yet.
                            Some(id) => self.servers.get(&id).and_then(|server| links.connection_to(*server)),
                        };
                        if let Some(carrier) = to {
                            cx.out.send_in_tunnel(
                                Tunnel { carrier, id: connection.0 },
                                TunnelEvent::message(delivery),
                                bytes,
                            );
                        }
                    }
                    Err(why) => self.drop_player(connection, &why, cx),
                }
            }
            Input::Closed(player, why) => self.report_closed(player, why, cx),
            _ => {}
        }
    }

    /// Handles what the host says about a player's connection.
    pub(super) fn handle_host_event(
        &mut self,
        player: Connection,
        event: &TunnelEvent<'_>,
        payload: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) {
        let Some(Player { limiter, has_started, .. }) = self.players.get_mut(&player) else { return };
        match *event {
            TunnelEvent::Started => *has_started = true,
            TunnelEvent::Message { .. } => cx.out.forward(player, event.delivery(), payload),
            TunnelEvent::Allow { message_bytes, messages_per_s, bytes_per_s } => {
                limiter.limits = Limits { message_bytes, messages_per_s, bytes_per_s, ..limiter.limits };
                cx.out.push(Output::Allow(player, message_bytes));
            }
            TunnelEvent::Closed(_) => {
                self.players.remove(&player);
                cx.out.push(Output::Close(player));
            }
            TunnelEvent::Opened | TunnelEvent::Bound(_) => {}
        }
    }

    pub(super) fn close(self, is_orderly: bool, cx: &mut InputContext<'_, '_>) {
        for player in self.players.into_keys() {
            cx.out.close(PeerConnection::new(player, cx.now), is_orderly, "the gateway has stopped");
        }
    }
}

impl Player {
    /// Checks a packet against the limits, and that it has only frames that a player may send.
    fn check<'a>(&mut self, bytes: &'a [u8], now: Time) -> Result<CheckedPacket<'a>, String> {
        use Frame::{After, Bye, Data, Feedback, Fragment, Hello, Message, Ping, Proof, Ready, Report};
        let malformed = |malformed: Malformed| format!("it sent {}", malformed.0);
        self.limiter.spend(bytes.len(), now)?;
        let (mut packet, mut server, mut bytes) = (PacketReader::new(bytes).map_err(malformed)?, None, bytes);
        if packet.is_tunnelled() {
            let Ok(Some((Frame::Tunnel { id, event: TunnelEvent::Message { .. } }, inner))) = packet.next_frame()
            else {
                return Err(malformed(FORBIDDEN));
            };
            (packet, server, bytes) = (PacketReader::new(inner).map_err(malformed)?, Some(id), inner);
        }
        let (mut messages, mut ping) = (0, None);
        while let Some((frame, _)) = packet.next_frame().map_err(malformed)? {
            messages += usize::from(!frame.is_heartbeat());
            match (frame, server) {
                // Only the host knows a player's limits, so the gateway enforces all of them for a server.
                (Fragment { length }, Some(_)) => self.limiter.check_length(length)?,
                (Data { far_end: None }, Some(_)) if messages > 1 => self.limiter.spend(0, now)?,
                (Ping { sent, .. }, _) => ping = Some(sent),
                (Data { far_end: None } | Fragment { .. } | Feedback(_), _) | (After(_), Some(_)) => {}
                (Hello { .. } | Proof | Ready | Bye { .. } | Report { .. } | Data { .. } | Message { .. }, None) => {}
                _ => return Err(malformed(FORBIDDEN)),
            }
        }
        Ok(CheckedPacket { server, delivery: packet.delivery(), bytes, ping })
    }
}
