use std::net::SocketAddr;
use std::time::Instant;

use bytes::Bytes;

/// Something that happened on a connection.
#[derive(Debug, Clone)]
pub struct Arrival {
    /// When the endpoint's task saw the event, which may be well before the event is taken.
    pub at: Instant,
    /// The connection's number.
    pub connection: u64,
    /// What happened.
    pub what: TransportEvent,
}

/// A connection opens, carries messages, and closes. A dial that fails only closes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TransportEvent {
    /// The handshake with the peer at this address is done.
    Opened(SocketAddr),
    /// A whole message, whether reliable or a datagram.
    Message(Bytes),
    /// The connection has closed, for this reason. It is a lower-case clause to show to users.
    Closed(String),
}
