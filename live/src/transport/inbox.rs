use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::handle::Handle;
use super::limits::{MESSAGE_OVERHEAD, MOST_UNTAKEN};
use super::{Arrival, Happening};

/// An arrival on its way to the transport.
#[derive(Debug)]
pub(super) struct Post {
    pub(super) arrival: Arrival,
    /// The hold on a connection that the transport does not know of yet.
    pub(super) handle: Option<Box<Handle>>,
    /// The room that a message takes, which comes free when the post is taken.
    _room: Option<OwnedSemaphorePermit>,
}

/// One connection's share of the transport's queue. Each has its own room, so one that floods cannot crowd out others.
pub(super) struct Inbox {
    connection: u64,
    posts: mpsc::UnboundedSender<Post>,
    reliable_room: Arc<Semaphore>,
    datagram_room: Arc<Semaphore>,
}

impl Inbox {
    pub(super) fn new(connection: u64, posts: mpsc::UnboundedSender<Post>) -> Self {
        let room = || Arc::new(Semaphore::new(MOST_UNTAKEN));
        Self { connection, posts, reliable_room: room(), datagram_room: room() }
    }

    pub(super) fn opened(&self, mut peer: SocketAddr, handle: Option<Handle>) {
        // A socket for both families gives an IPv4 peer as ::ffff:a.b.c.d.
        peer.set_ip(peer.ip().to_canonical());
        self.post(Instant::now(), Happening::Opened(peer), handle.map(Box::new), None);
    }

    /// Waits for room. Meanwhile the stream is not read, so QUIC holds the peer back.
    pub(super) async fn reliable(&self, message: Bytes) {
        let at = Instant::now();
        let room = Arc::clone(&self.reliable_room).acquire_many_owned(room_for(&message)).await.ok();
        self.post(at, Happening::Message(message), None, room);
    }

    /// Drops the datagram if there is no room.
    pub(super) fn datagram(&self, message: &[u8]) {
        if let Ok(room) = Arc::clone(&self.datagram_room).try_acquire_many_owned(room_for(message)) {
            // The copy lets go of the whole batch of packets, of which QUIC's bytes are a slice.
            self.post(Instant::now(), Happening::Message(Bytes::copy_from_slice(message)), None, Some(room));
        }
    }

    pub(super) fn closed(&self, reason: String) {
        self.post(Instant::now(), Happening::Closed(reason), None, None);
    }

    fn post(&self, at: Instant, what: Happening, handle: Option<Box<Handle>>, room: Option<OwnedSemaphorePermit>) {
        let arrival = Arrival { at, connection: self.connection, what };
        // A transport that is shutting down no longer listens.
        let _ = self.posts.send(Post { arrival, handle, _room: room });
    }
}

fn room_for(message: &[u8]) -> u32 {
    (message.len() + MESSAGE_OVERHEAD).min(MOST_UNTAKEN) as u32
}
