//! What a session and its driver exchange.

use plugsync_cccm::Delivery;
use plugsync_persistence::{ReadBack, Record};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, View, WorkspaceId};

use super::Recipient;
use crate::Fault;

/// A driver's id for one connection. An id is never reused, and is below 2⁶³.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Connection(pub u64);

/// A value that both ends of one connection share, and that a peer cannot reproduce on any other connection.
///
/// Over TLS 1.3 it is the `tls-exporter` of RFC 9266. Each end must get it from its own transport, never from the peer.
pub type ChannelBinding = [u8; 32];

/// What a driver tells a session.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Input<'a> {
    /// Someone has connected to this listener, or this client's connection to its host or a [dialed](Self::Dialed) server is open.
    Opened(Connection),
    /// The connection's channel binding. Give it after `Opened`, at both ends or at neither. It stops a server from
    /// replaying a player's proof of identity to another server.
    Bound(Connection, ChannelBinding),
    /// A message has arrived, reliably or as a datagram.
    Message(Connection, &'a [u8]),
    /// The connection has ended or could not be made, for this reason.
    Closed(Connection, &'a str),
    /// The time that [`Session::next_tick`](crate::Session::next_tick) gave has come.
    Tick,
    /// The game's own loop starts a frame: see [`Node::take_over`](crate::Node::take_over).
    Frame,
    /// The oldest [`Output::Save`] is durable, or else the disk has failed for this reason.
    Saved(Result<(), &'a str>),
    /// The oldest [`Output::ReadBack`] has found these entities of that store.
    ReadBack(ComponentId, &'a View),
    /// The user wants to stop.
    Leave,
    /// The driver has begun an [`Output::Dial`] of that node, and has given the connection this id. `Opened` or `Closed` follows.
    Dialed(NodeId, Connection),
    /// An [`Output::Direct`] has arrived from that node.
    #[doc(hidden)]
    Direct(NodeId, &'a [u8]),
}

/// What a session asks of its driver.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Output<'a> {
    /// Send these bytes as one message. A transport without datagrams sends all reliably.
    Send(Connection, Delivery, &'a [u8]),
    /// From now on, accept messages of up to this many bytes. The session checks the size too, but only after the
    /// transport has buffered the message.
    Allow(Connection, usize),
    /// Deliver what has been sent, and close.
    Close(Connection),
    /// Connect to the address that this server has given to [`Session::listen`](crate::Session::listen), and answer with
    /// [`Input::Dialed`]. If the driver does not, the host relays.
    Dial(NodeId, String),
    /// Write these records in one transaction, after all earlier ones. A final transaction comes as the session ends.
    Save(Vec<Record>),
    /// Once all earlier transactions are written, call [`Disk::read_back`](plugsync_persistence::Disk::read_back). Only the
    /// host of a cluster asks for this.
    ReadBack(ReadBack),
    /// Tell the user or the game.
    Notice(Notice),
    /// Send a datagram straight to another client. Only the testbed has such links.
    #[doc(hidden)]
    Direct(NodeId, &'a [u8]),
}

/// Something that has happened in a session.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// This client has been admitted as that node, and has the plan. It starts once the nodes that it needs have joined.
    Seated(NodeId),
    /// This node is running.
    Started(NodeId),
    /// A player's workspace instance is running. It may be this node's own.
    PlayerJoined(WorkspaceId),
    /// A player's workspace instance is gone.
    PlayerLeft(WorkspaceId),
    /// A connection to this host has closed.
    Parted {
        /// The connection.
        connection: Connection,
        /// The client's node, if the client had been admitted.
        node: Option<NodeId>,
        /// The reason, as text for the user.
        why: String,
        /// Whether the client chose to leave.
        is_orderly: bool,
        /// Whether the cause is something that the client sent, and not its silence or a broken connection.
        is_for_message: bool,
    },
    /// A gateway of this host is ready for players.
    Gateway {
        /// Its node.
        node: NodeId,
        /// The address that it gave to [`Session::listen`](crate::Session::listen).
        address: String,
    },
    /// A server or a gateway cannot reach a server, so this host relays between them.
    Relaying {
        /// The node that has dialed.
        from: NodeId,
        /// The server.
        to: NodeId,
    },
    /// The host's audit has found a field outside its bounds. The text describes the breach.
    Flagged(String),
    /// A [message](crate::Session::send_message) has arrived.
    Message {
        /// The player or the server that sent it.
        from: WorkspaceId,
        /// Whom it was sent to.
        to: Recipient,
        /// Its content.
        bytes: Vec<u8>,
    },
    /// The node has a new plan.
    Evolved,
    /// The session is over. From now on its node's calls to other nodes fail.
    Ended(Ending),
}

/// Why a session is over.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Ending {
    /// The driver gave [`Input::Leave`].
    #[error("this node has left the game")]
    Left,
    /// A process that the game needs has shut down cleanly.
    #[error("the game is over: {0}")]
    GameOver(String),
    /// This server has handed over all its entities and players, as the host asked.
    #[error("this server has been drained")]
    Drained,
    /// This client was not admitted.
    #[error("cannot join: {0}")]
    Refused(String),
    /// The host has disconnected this client.
    #[error("the server dropped this node: {0}")]
    Dropped(String),
    /// The connection to the host has broken or timed out.
    #[error("the server is gone: {0}")]
    Lost(String),
    /// A plug-in on this node has misbehaved.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// Another node has failed or broken the protocol.
    #[error("{0}")]
    Failed(String),
}

/// Why the host drops a player whose key another connection has shown.
pub(super) const REPLACED: &str = "the same player has joined again";

impl Ending {
    /// Whether the same player has joined from elsewhere. Joining again would only drop that connection in turn.
    pub fn is_replaced(&self) -> bool {
        matches!(self, Self::Dropped(why) if why == REPLACED)
    }

    /// Whether the session was ended on purpose.
    pub fn is_orderly(&self) -> bool {
        matches!(self, Self::Left | Self::GameOver(_) | Self::Drained)
    }
}
