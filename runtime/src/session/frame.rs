//! What a host and a guest say to each other.

use plugsync_cccm::Delivery;
use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_workspace_model::{NodeId, Problem, Seed, Time};
use serde::{Deserialize, Serialize};

use super::edition::Edition;
use super::link_stats::{LinkReport, RoundTrip};
use super::player_key::Nonce;
use super::{ChannelBinding, Pass, Plays};
use crate::envelope::Envelope;

/// Rises with any change to the frames, the envelope or a stock module's messages.
pub(super) const PROTOCOL: u32 = 2;
/// The most that a guest may send before it is let in.
pub(super) const HELLO_BYTES: usize = 4096;
const REASON_CHARS: usize = 1000;

/// The first two variants are the same in every version, so that a peer of another can be told so.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Frame<'a> {
    /// The guest's first words, followed by an [`Application`].
    Hello { protocol: u32 },
    /// The last words of either.
    Bye { is_orderly: bool, why: &'a str },
    /// The host's answer to a hello. `plays` is a component's place in the guest's workspace.
    Welcome { node: NodeId, host: NodeId, plays: Option<usize>, seed: Seed, timeout: Time, edition: Edition<'a> },
    /// The guest has the plan and the time.
    Ready,
    /// The guest's node starts, with these peers. Each player is named by its first node. See [`crate::Visit::first`].
    Start { peers: Vec<NodeId>, players: Vec<NodeId>, first: u64 },
    /// The guest's node has a new peer, or has lost one.
    Peer { node: NodeId, is_here: bool },
    /// A player has come or gone.
    Player { first_node: NodeId, is_here: bool },
    /// The next plan.
    Evolve(#[serde(borrow)] Edition<'a>),
    /// Followed by a message between nodes. Unless that is to or from the host, `far_end` is the other node.
    Post { is_reliable: bool, far_end: Option<NodeId> },
    /// A guest says that another, which depends on it, has broken the protocol or stalls a module.
    Report { node: NodeId, why: &'a str },
    /// A guest asks the time. It also tells the round trip that it has measured by its earlier pings.
    Ping { sent: Time, round_trip: Option<RoundTrip>, report: LinkReport },
    /// The host tells it, and how long to wait between pings.
    Pong { asked: Time, shared: Time, report: LinkReport, pause: Time },
    /// The host's heartbeat. It goes reliably, so a guest that has stopped reading cannot answer.
    Challenge(Time),
    /// The guest's answer.
    Echo(Time),
    /// Between a gateway and the host, about one of the gateway's own connections.
    Visit { visitor: u64, step: Visit<'a> },
    /// A gateway says how players reach it.
    Door(&'a str),
    /// The host lets a server go that has been drained.
    Drained,
    /// Followed by the next part of a reliable frame that has `length` bytes in all.
    Fragment { length: usize },
    /// Either end says that it is still reading the other's backlog.
    Progress,
    /// The host of a stored world asks a guest to prove the key that its hello has mentioned.
    Identify(Nonce),
    /// The guest's answer, followed by a [`KeyProof`](super::player_key::KeyProof).
    Proof,
}

/// What a gateway and the host say of a player's connection.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Visit<'a> {
    Opened,
    /// Followed by a frame from the player, or for it.
    Message {
        is_reliable: bool,
    },
    /// What the gateway is to let through from now on.
    Allow {
        message_bytes: usize,
        messages_per_s: f64,
        bytes_per_s: f64,
    },
    /// With the reason, if it is the gateway that says so.
    Closed(&'a str),
    /// The player's connection ends at the gateway, so only that knows its binding.
    Bound(ChannelBinding),
}

/// What a guest asks for.
#[derive(Serialize, Deserialize)]
pub(super) struct Application<'a> {
    pub(super) pass: Pass,
    pub(super) workspace: Option<&'a str>,
    pub(super) node: Option<&'a str>,
    pub(super) plays: Plays,
    pub(super) credentials: &'a str,
    pub(super) has_key: bool,
    pub(super) wire_seed: Option<u64>,
}

impl<'a> Frame<'a> {
    /// The frame, and what follows it.
    pub(super) fn open(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Malformed> {
        let mut decoder = Decoder::new(bytes);
        let frame = decoder.take()?;
        let has_content = matches!(
            frame,
            Self::Hello { .. }
                | Self::Post { .. }
                | Self::Proof
                | Self::Fragment { .. }
                | Self::Visit { step: Visit::Message { .. }, .. }
        );
        if !has_content {
            decoder.finish()?;
        }
        Ok((frame, decoder.rest()))
    }

    /// When a reliable message between nodes was sent, by the shared clock. Its first fragment is enough to tell.
    pub(super) fn time_of_post(bytes: &'a [u8]) -> Option<Time> {
        let (Self::Post { is_reliable: true, .. }, content) = Self::open(bytes).ok()? else { return None };
        Some(Envelope::open(content).ok()?.0.sent)
    }

    pub(super) fn post(delivery: Delivery, far_end: Option<NodeId>) -> Self {
        Self::Post { is_reliable: delivery == Delivery::Reliable, far_end }
    }

    pub(super) fn delivery(&self) -> Delivery {
        match self {
            Self::Ping { .. } | Self::Pong { .. } | Self::Post { is_reliable: false, .. } => Delivery::Datagram,
            Self::Visit { step: Visit::Message { is_reliable: false }, .. } => Delivery::Datagram,
            _ => Delivery::Reliable,
        }
    }
}

/// A peer's text as one bounded line, with nothing that a terminal would act on.
pub(super) fn quotable(text: &str) -> String {
    text.chars().take(REASON_CHARS).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

/// Checks that both ends are of one release. It names neither seed, since that would give it away.
pub(super) fn check_wire_seeds(server: Option<u64>, client: Option<u64>) -> Result<(), Problem> {
    let why = match (server, client) {
        _ if server == client => return Ok(()),
        (Some(_), Some(_)) => "the server and the client have different `wire_seed`s",
        (Some(_), None) => "the server has a `wire_seed`, and the client has none",
        (None, _) => "the client has a `wire_seed`, and the server has none",
    };
    Err(Problem::new(format!("{why}, so they are of different releases"), "use the release that the server runs"))
}
