//! The frames of the protocol between a host and its clients, and the packets that hold them.
//!
//! A packet is what a driver sends as one message. A datagram starts with [`DATAGRAM_TAG`] and a [`Stamp`], and then
//! comes one frame. A reliable packet behind a backlog starts with [`RELIABLE_TAG`] and a stamp. Frames that [share packets](Frame::shares_packets) may be followed by more.

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::{Decoder, Malformed, append};
use plugsync_persistence::Flag;
use plugsync_workspace_model::{NodeId, Problem, Seed, Time, WorkspaceId};
use serde::{Deserialize, Serialize};

use super::events::ChannelBinding;
use super::feedback::Feedback;
use super::link_stats::{LinkReport, RoundTrip};
use super::messages::Recipient;
use super::options::{Pass, Plays, Secret};
use super::plan_transfer::EncodedPlan;
use super::player_key::Nonce;
use super::rate_limiter::OwnershipLimit;
use crate::Visit;

/// The protocol's version. Raise it with any change to the frames, the envelope or a stock module's messages.
pub(super) const PROTOCOL: u32 = 2;
/// The largest message that a client may send before it is admitted.
pub(super) const HELLO_BYTES: usize = 4096;
const MAX_REASON_CHARS: usize = 1000;
/// Frames share a packet up to this size. With a tunnel's header it still fits in one of QUIC's datagrams.
pub(super) const MAX_PACKET_BYTES: usize = 1147;
pub(super) const MAX_TUNNEL_HEADER_BYTES: usize = 15;
/// The first byte of a datagram, and of a reliable packet with a stamp. No frame starts with either.
const DATAGRAM_TAG: u8 = 0x7f;
const RELIABLE_TAG: u8 = 0x7e;

/// `Hello` and `Bye` have the same layout in every version, so that a peer of another version can be told so.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Frame<'a> {
    /// A client's first frame, followed by a [`JoinRequest`].
    Hello { protocol: u32 },
    /// The last frame from either end.
    Bye { is_orderly: bool, why: &'a str },
    /// The host admits a client. `plays` is the index of a component in the client's workspace.
    Welcome { node: NodeId, host: NodeId, plays: Option<usize>, seed: Seed, timeout: Time, plan: EncodedPlan<'a> },
    /// The client has the plan, and has synchronized its clock.
    Ready,
    /// The client's node starts, with these peers. Each player is named by its first node. See [`Visit::first`].
    ///
    /// A server also gets the visits of its peers to a stored world.
    Start { peers: Vec<NodeId>, players: Vec<NodeId>, first: u64, visits: Vec<Visit> },
    /// The client's node has gained or lost a peer.
    Peer { node: NodeId, is_here: bool },
    /// A player has joined or left.
    Player { first_node: NodeId, is_here: bool },
    /// The next plan.
    Evolve(#[serde(borrow)] EncodedPlan<'a>),
    /// Followed by a length and a message between nodes. If the host relays it, `far_end` is the node beyond the host.
    Data { far_end: Option<NodeId> },
    /// A client reports that a node which depends on it has broken the protocol, or stalls a module.
    Report { node: NodeId, why: &'a str },
    /// A client asks for the time, and gives the round trip that its earlier pings measured.
    Ping { sent: Time, round_trip: Option<RoundTrip>, report: LinkReport },
    /// The host answers a `Ping` with the shared time, and says how long to wait between pings.
    ///
    /// `asked` is the ping's time plus the time for which the host has held the answer.
    Pong { asked: Time, shared: Time, report: LinkReport, pause_ms: u32 },
    /// Gives a client something reliable to read, so that its feedback shows whether it still does.
    Challenge,
    /// Either end says what the link to it can carry, and how much it has read.
    Feedback(Feedback),
    /// An event on one of a gateway's connections to its players. `id` is the player's, or to that player, the server's.
    Tunnel { id: u64, event: TunnelEvent<'a> },
    /// A gateway or a server of a cluster tells the host where it listens.
    Address(&'a str),
    /// The host tells a server that it has been drained, and may stop.
    Drained,
    /// Followed by the next part of a reliable frame that has `length` bytes in all.
    Fragment { length: usize },
    /// The host tells a client its share of the full link to another client.
    RelayRate { to: NodeId, rate: u32 },
    /// The host of a stored world asks a client to prove that it holds its player key.
    Identify(Nonce),
    /// A client answers `Identify`. Followed by a [`KeyProof`](super::player_key::KeyProof).
    Proof,
    /// Followed by a message of the game's own. The host fills in the sender.
    Message { from: Option<WorkspaceId>, to: Recipient },
    /// The players whom the game is now waiting for.
    Awaited(Vec<WorkspaceId>),
    /// A server has gained a peer that is entering a stored world.
    Visitor { node: NodeId, visit: Visit },
    /// A server of a cluster asks to be drained.
    DrainMe,
    /// The host has a server or a gateway open a direct link to a server. `number` is that server's id in players' tunnels.
    Dial { node: NodeId, number: u64, address: &'a str },
    /// The answer to `Dial`.
    Dialed { node: NodeId, is_open: bool },
    /// A dialer's first frame on a direct link, with the servers' secret.
    LinkHello { node: NodeId, secret: Secret },
    /// The peer that the client is about to gain is reached over a direct link.
    Link { node: NodeId, tunnel: Option<LinkTunnel> },
    /// A server or a gateway reports that its direct link to a node has broken.
    LinkLost(NodeId),
    /// The host ends each change to the peers, the plan or the shard maps by sending its number to every listening server.
    Version(u64),
    /// On a direct link: the reliable messages that follow must wait until their receiver has this version.
    After(u64),
    /// The answer to `LinkHello`.
    LinkWelcome,
    /// Follows `Start` if the session is logged. Each of several masters then reports the operations that it runs.
    Logged,
    /// Follows a server's `Welcome`, if players may own only so much.
    OwnershipLimit(OwnershipLimit),
    /// A server of a cluster reports that one of its entities has left its bounds.
    Flagged(Box<Flag>),
}

/// On a player's connection, the tunnel that ends at the gateway itself. The servers' ids are higher.
pub(super) const GATEWAY_TUNNEL: u64 = 0;

/// How a direct link between a player and a server passes the player's gateway.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct LinkTunnel {
    /// `None` at the player, who has only one connection.
    pub(super) gateway: Option<NodeId>,
    pub(super) id: u64,
}

/// What a gateway and the host tell each other about a player's connection.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum TunnelEvent<'a> {
    Opened,
    /// Followed by a packet from or for the player.
    Message {
        is_reliable: bool,
    },
    /// The limits that the gateway enforces from now on.
    Allow {
        message_bytes: usize,
        messages_per_s: f64,
        bytes_per_s: f64,
    },
    /// The gateway gives a reason. The host gives none, since its `Bye` to the player has one.
    Closed(&'a str),
    /// The player's TLS session ends at the gateway, so only the gateway knows the channel binding.
    Bound(ChannelBinding),
    /// The player's node is starting, so its packets may now go to servers too.
    Started,
}

/// What a client asks for when it joins.
#[derive(Serialize, Deserialize)]
pub(super) struct JoinRequest<'a> {
    pub(super) pass: Pass,
    pub(super) workspace: Option<&'a str>,
    pub(super) node: Option<&'a str>,
    pub(super) plays: Plays,
    pub(super) credentials: &'a str,
    pub(super) has_key: bool,
    pub(super) wire_seed: Option<u64>,
}

impl Frame<'_> {
    /// Whether the frame has an end of its own, and may be in any packet. Every other frame is alone in its packet.
    #[inline]
    pub(super) fn shares_packets(&self) -> bool {
        matches!(self, Self::Data { .. }) || self.is_heartbeat()
    }

    /// Whether the frame only keeps the connection going.
    #[inline]
    pub(super) fn is_heartbeat(&self) -> bool {
        matches!(
            self,
            Self::Ping { .. } | Self::Pong { .. } | Self::Challenge | Self::Feedback(_) | Self::RelayRate { .. }
        )
    }

    /// Whether the frame tells of a peer, a plan or a shard map, and so is part of the next [`Version`](Self::Version).
    #[inline]
    pub(super) fn is_news(&self) -> bool {
        matches!(
            self,
            Self::Start { .. }
                | Self::Peer { .. }
                | Self::Visitor { .. }
                | Self::Evolve(_)
                | Self::Data { far_end: Some(NodeId::REGISTRY) }
        )
    }

    /// Encodes the frame and its payload.
    #[inline]
    pub(super) fn write_to(&self, payload: &[u8], buffer: &mut Vec<u8>) {
        append(self, buffer);
        if let Self::Data { .. } = self {
            append(&payload.len(), buffer);
        }
        buffer.extend_from_slice(payload);
    }
}

/// When a packet was sent: the low bits of the sender's local time in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Stamp(u16);

impl Stamp {
    #[inline]
    pub(super) fn at(now: Time) -> Self {
        Self(now.nanos().div_euclid(1_000_000) as u16)
    }

    /// Of the differences that the low bits allow, the one nearest to `expected_ms`.
    #[inline]
    pub(super) fn ms_since(self, earlier: Self, expected_ms: i64) -> i64 {
        expected_ms + i64::from(self.0.wrapping_sub(earlier.0).wrapping_sub(expected_ms as u16) as i16)
    }

    #[inline]
    pub(super) fn header(self, delivery: Delivery) -> [u8; 3] {
        let [low, high] = self.0.to_le_bytes();
        [if delivery == Delivery::Datagram { DATAGRAM_TAG } else { RELIABLE_TAG }, low, high]
    }

    /// Replaces a packet's stamp with this one, if the packet has a stamp.
    pub(super) fn replace_in(self, packet: &mut [u8]) {
        if let [DATAGRAM_TAG | RELIABLE_TAG, low, high, ..] = packet {
            [*low, *high] = self.0.to_le_bytes();
        }
    }
}

/// Decodes the frames of one packet.
pub(super) struct PacketReader<'a> {
    stamp: Option<Stamp>,
    delivery: Delivery,
    /// The next frame and its payload, once they are decoded.
    next: Option<(Frame<'a>, &'a [u8])>,
    rest: &'a [u8],
}

impl<'a> PacketReader<'a> {
    /// Fails unless the packet has a first frame.
    #[inline]
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let (stamp, rest) = match bytes {
            [DATAGRAM_TAG | RELIABLE_TAG, low, high, rest @ ..] => {
                (Some(Stamp(u16::from_le_bytes([*low, *high]))), rest)
            }
            _ => (None, bytes),
        };
        let delivery = if bytes.first() == Some(&DATAGRAM_TAG) { Delivery::Datagram } else { Delivery::Reliable };
        let mut packet = Self { stamp, delivery, next: None, rest };
        packet.next = Some(packet.decode()?);
        Ok(packet)
    }

    #[inline]
    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.stamp
    }

    #[inline]
    pub(super) fn delivery(&self) -> Delivery {
        self.delivery
    }

    /// Whether the packet is an event of a tunnel. Ask before taking its frame.
    #[inline]
    pub(super) fn is_tunnelled(&self) -> bool {
        matches!(self.next, Some((Frame::Tunnel { .. }, _)))
    }

    /// The next frame, with the payload that follows it.
    #[inline]
    pub(super) fn next_frame(&mut self) -> Result<Option<(Frame<'a>, &'a [u8])>, Malformed> {
        if self.next.is_some() || self.rest.is_empty() {
            return Ok(self.next.take());
        }
        let (frame, payload) = self.decode()?;
        if frame.shares_packets() { Ok(Some((frame, payload))) } else { Err(Malformed("a message out of turn")) }
    }

    #[inline]
    fn decode(&mut self) -> Result<(Frame<'a>, &'a [u8]), Malformed> {
        let mut decoder = Decoder::new(self.rest);
        let frame = decoder.take()?;
        let length = match frame {
            Frame::Data { .. } => decoder.take()?,
            Frame::Hello { .. }
            | Frame::Proof
            | Frame::Message { .. }
            | Frame::Fragment { .. }
            | Frame::Tunnel { event: TunnelEvent::Message { .. }, .. } => decoder.rest().len(),
            _ if frame.shares_packets() => 0,
            _ => decoder.finish().map(|()| 0)?,
        };
        let (payload, rest) = decoder.rest().split_at_checked(length).ok_or(Malformed("bytes that do not decode"))?;
        self.rest = rest;
        Ok((frame, payload))
    }
}

impl TunnelEvent<'_> {
    pub(super) fn message(delivery: Delivery) -> Self {
        Self::Message { is_reliable: delivery == Delivery::Reliable }
    }

    pub(super) fn delivery(&self) -> Delivery {
        if let Self::Message { is_reliable: false } = self { Delivery::Datagram } else { Delivery::Reliable }
    }
}

/// Cuts a peer's text to one short line, with no control characters that a terminal would act on.
pub(super) fn sanitize(text: &str) -> String {
    text.chars().take(MAX_REASON_CHARS).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

/// Checks that both ends run the same release of the game. The error names neither seed, since a seed is a secret.
pub(super) fn check_wire_seeds(server: Option<u64>, client: Option<u64>) -> Result<(), Problem> {
    let why = match (server, client) {
        _ if server == client => return Ok(()),
        (Some(_), Some(_)) => "the server and the client have different `wire_seed`s",
        (Some(_), None) => "the server has a `wire_seed`, and the client has none",
        (None, _) => "the client has a `wire_seed`, and the server has none",
    };
    Err(Problem::new(format!("{why}, so they are of different releases"), "use the release that the server runs"))
}
