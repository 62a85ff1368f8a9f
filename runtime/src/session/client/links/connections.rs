//! The connections that a server or a gateway has with others than the host, from the dial to the end.

use std::collections::BTreeMap;

use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::{NodeId, Time};

use crate::session::events::{Connection, Output};
use crate::session::frame::{Frame, HELLO_BYTES, PacketReader};
use crate::session::options::{Limits, Secret, secrets_match};
use crate::session::output_queue::OutputQueue;
use crate::session::peer_connection::PeerConnection;

/// A listener refuses further connections while this many have yet to show the secret.
const MAX_STRANGERS: usize = 1024;

pub(super) enum Handshake {
    /// This node has dialed that one, which has not answered.
    Dialed(NodeId),
    /// Someone has connected to this listener at that time, and has not shown the secret.
    Stranger(Time),
}

#[derive(Clone, Copy)]
pub(super) struct OpenConnection {
    pub(super) node: NodeId,
    /// The end that has dialed sends the pings.
    pub(super) has_dialed: bool,
}

#[derive(Default)]
pub(super) struct Connections {
    handshakes: BTreeMap<Connection, Handshake>,
    open: BTreeMap<Connection, OpenConnection>,
    by_node: BTreeMap<NodeId, Connection>,
}

impl Connections {
    pub(super) fn has(&self, connection: Connection) -> bool {
        self.open.contains_key(&connection) || self.handshakes.contains_key(&connection)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty() && self.handshakes.is_empty()
    }

    pub(super) fn get(&self, connection: Connection) -> Option<OpenConnection> {
        self.open.get(&connection).copied()
    }

    pub(super) fn to(&self, node: NodeId) -> Option<Connection> {
        self.by_node.get(&node).copied()
    }

    pub(super) fn all(&self) -> Vec<Connection> {
        self.open.keys().chain(self.handshakes.keys()).copied().collect()
    }

    pub(super) fn on_dialed(&mut self, node: NodeId, connection: Connection) {
        self.handshakes.insert(connection, Handshake::Dialed(node));
    }

    pub(super) fn on_opened(&mut self, connection: Connection, (own, secret): (NodeId, Secret), out: &mut OutputQueue) {
        if self.handshakes.contains_key(&connection) {
            out.push(Output::Allow(connection, Limits::TRUSTING.message_bytes));
            out.send(&mut PeerConnection::new(connection, out.now), &Frame::LinkHello { node: own, secret });
        } else if self.handshakes.len() < MAX_STRANGERS {
            self.handshakes.insert(connection, Handshake::Stranger(out.now));
            out.push(Output::Allow(connection, HELLO_BYTES));
        } else {
            out.push(Output::Close(connection));
        }
    }

    /// Handles the first packet from the other end, which opens the connection unless it is wrong.
    pub(super) fn finish_handshake(
        &mut self,
        connection: Connection,
        bytes: &[u8],
        secret: &Secret,
        out: &mut OutputQueue,
    ) -> Result<OpenConnection, Malformed> {
        let open = match (self.handshakes.get(&connection), PacketReader::new(bytes)?.next_frame()?) {
            (Some(&Handshake::Dialed(node)), Some((Frame::LinkWelcome, _))) => {
                OpenConnection { node, has_dialed: true }
            }
            (Some(Handshake::Stranger(_)), Some((Frame::LinkHello { node, secret: shown }, _)))
                if secrets_match(secret, &shown) =>
            {
                out.push(Output::Allow(connection, Limits::TRUSTING.message_bytes));
                out.send(&mut PeerConnection::new(connection, out.now), &Frame::LinkWelcome);
                OpenConnection { node, has_dialed: false }
            }
            _ => return Err(Malformed("a greeting that is not a server's")),
        };
        self.handshakes.remove(&connection);
        self.open.insert(connection, open);
        self.by_node.insert(open.node, connection);
        Ok(open)
    }

    /// The strangers who connected before that time.
    pub(super) fn strangers_before(&self, time: Time) -> Vec<Connection> {
        let overdue =
            self.handshakes.iter().filter(|(_, it)| matches!(it, Handshake::Stranger(since) if *since < time));
        overdue.map(|(connection, _)| *connection).collect()
    }

    /// Forgets a connection, and returns what to tell the host about that.
    pub(super) fn remove(&mut self, connection: Connection) -> Option<Frame<'static>> {
        if let Some(Handshake::Dialed(node)) = self.handshakes.remove(&connection) {
            return Some(Frame::Dialed { node, is_open: false });
        }
        let node = self.open.remove(&connection)?.node;
        // A node that leaves before it has started passes its id on, and its successor has a connection of its own.
        (self.to(node) == Some(connection)).then(|| {
            self.by_node.remove(&node);
            Frame::LinkLost(node)
        })
    }
}
