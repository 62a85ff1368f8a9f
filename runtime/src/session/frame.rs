//! The frames of the protocol between a host and its clients.

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_workspace_model::{NodeId, Problem, Seed, Time};
use serde::{Deserialize, Serialize};

use super::events::ChannelBinding;
use super::link_stats::{LinkReport, RoundTrip};
use super::options::{Pass, Plays};
use super::plan_transfer::EncodedPlan;
use super::player_key::Nonce;
use crate::envelope::Envelope;

/// The protocol's version. Raise it with any change to the frames, the envelope or a stock module's messages.
pub(super) const PROTOCOL: u32 = 2;
/// The largest message that a client may send before it is admitted.
pub(super) const HELLO_BYTES: usize = 4096;
const MAX_REASON_CHARS: usize = 1000;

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
    /// The client's node starts, with these peers. Each player is named by its first node. See [`crate::Visit::first`].
    Start { peers: Vec<NodeId>, players: Vec<NodeId>, first: u64 },
    /// The client's node has gained or lost a peer.
    Peer { node: NodeId, is_here: bool },
    /// A player has joined or left.
    Player { first_node: NodeId, is_here: bool },
    /// The next plan.
    Evolve(#[serde(borrow)] EncodedPlan<'a>),
    /// Followed by a message between nodes. If the host relays the message, `far_end` is the node beyond the host.
    Data { is_reliable: bool, far_end: Option<NodeId> },
    /// A client reports that a node which depends on it has broken the protocol, or stalls a module.
    Report { node: NodeId, why: &'a str },
    /// A client asks for the time, and gives the round trip that its earlier pings measured.
    Ping { sent: Time, round_trip: Option<RoundTrip>, report: LinkReport },
    /// The host answers a `Ping` with the shared time, and says how long to wait between pings.
    Pong { asked: Time, shared: Time, report: LinkReport, pause: Time },
    /// The host's heartbeat. It is sent reliably, so a client that has stopped reading cannot answer it.
    Challenge(Time),
    /// A client answers a `Challenge`.
    Echo(Time),
    /// An event on one of a gateway's connections to its players, between that gateway and the host.
    Tunnel { id: u64, event: TunnelEvent<'a> },
    /// A gateway tells the host the address at which players reach it.
    GatewayAddress(&'a str),
    /// The host tells a server that it has been drained, and may stop.
    Drained,
    /// Followed by the next part of a reliable frame that has `length` bytes in all.
    Fragment { length: usize },
    /// Either end says that it is still reading the other's backlog.
    Progress,
    /// The host of a stored world asks a client to prove that it holds its player key.
    Identify(Nonce),
    /// A client answers `Identify`. Followed by a [`KeyProof`](super::player_key::KeyProof).
    Proof,
}

/// What a gateway and the host tell each other about a player's connection.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum TunnelEvent<'a> {
    Opened,
    /// Followed by a frame from or for the player.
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

impl<'a> Frame<'a> {
    /// Decodes a frame, and returns it with the payload that follows it.
    #[inline]
    pub(super) fn decode(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Malformed> {
        let mut decoder = Decoder::new(bytes);
        let frame = decoder.take()?;
        let has_payload = matches!(
            frame,
            Self::Hello { .. }
                | Self::Data { .. }
                | Self::Proof
                | Self::Fragment { .. }
                | Self::Tunnel { event: TunnelEvent::Message { .. }, .. }
        );
        if !has_payload {
            decoder.finish()?;
        }
        Ok((frame, decoder.rest()))
    }

    /// If these bytes start a reliable message between nodes, the shared time at which that message was sent.
    pub(super) fn send_time_of_data(bytes: &'a [u8]) -> Option<Time> {
        let (Self::Data { is_reliable: true, .. }, payload) = Self::decode(bytes).ok()? else { return None };
        Some(Envelope::open(payload).ok()?.0.sent)
    }

    pub(super) fn data(delivery: Delivery, far_end: Option<NodeId>) -> Self {
        Self::Data { is_reliable: delivery == Delivery::Reliable, far_end }
    }

    pub(super) fn delivery(&self) -> Delivery {
        match self {
            Self::Ping { .. } | Self::Pong { .. } | Self::Data { is_reliable: false, .. } => Delivery::Datagram,
            Self::Tunnel { event: TunnelEvent::Message { is_reliable: false }, .. } => Delivery::Datagram,
            _ => Delivery::Reliable,
        }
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
