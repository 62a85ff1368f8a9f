use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::handle::Handle;
use super::limits::{MESSAGE_OVERHEAD, MOST_UNTAKEN};
use super::{Arrival, TransportEvent};

/// An arrival on its way to the transport.
#[derive(Debug)]
pub(super) struct Post {
    pub(super) arrival: Arrival,
    /// The hold on a connection that the transport does not know of yet.
    pub(super) handle: Option<Box<Handle>>,
    pub(super) is_datagram: bool,
    /// The room that a reliable message takes, which comes free when the post is taken.
    _room: Option<OwnedSemaphorePermit>,
}

/// One connection's share of the transport's queue. Each has its own room, so one that floods cannot crowd out others.
pub(super) struct Inbox {
    connection: u64,
    posts: mpsc::UnboundedSender<Post>,
    reliable_room: Arc<Semaphore>,
}

impl Inbox {
    pub(super) fn new(connection: u64, posts: mpsc::UnboundedSender<Post>) -> Self {
        Self { connection, posts, reliable_room: Arc::new(Semaphore::new(MOST_UNTAKEN)) }
    }

    pub(super) fn opened(&self, mut peer: SocketAddr, handle: Option<Handle>) {
        // A socket for both families gives an IPv4 peer as ::ffff:a.b.c.d.
        peer.set_ip(peer.ip().to_canonical());
        self.send(Post { handle: handle.map(Box::new), ..self.post(TransportEvent::Opened(peer)) });
    }

    /// Waits for room. Meanwhile the stream is not read, so QUIC holds the peer back.
    pub(super) async fn reliable(&self, message: Bytes) {
        let (bytes, post) = (room_for(&message), self.post(TransportEvent::Message(message)));
        let room = Arc::clone(&self.reliable_room).acquire_many_owned(bytes).await.ok();
        self.send(Post { _room: room, ..post });
    }

    pub(super) fn datagram(&self, message: &[u8]) {
        // The copy lets go of the whole batch of packets, of which QUIC's bytes are a slice.
        self.send(Post { is_datagram: true, ..self.post(TransportEvent::Message(Bytes::copy_from_slice(message))) });
    }

    pub(super) fn closed(&self, reason: String) {
        self.send(self.post(TransportEvent::Closed(reason)));
    }

    fn post(&self, what: TransportEvent) -> Post {
        let arrival = Arrival { at: Instant::now(), connection: self.connection, what };
        Post { arrival, handle: None, is_datagram: false, _room: None }
    }

    fn send(&self, post: Post) {
        // A transport that is shutting down no longer listens.
        let _ = self.posts.send(post);
    }
}

fn room_for(message: &[u8]) -> u32 {
    (message.len() + MESSAGE_OVERHEAD).min(MOST_UNTAKEN) as u32
}
