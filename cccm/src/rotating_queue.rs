//! Sends one interval's datagrams in an order that changes from each interval to the next.
//!
//! A link that is too slow drops the end of each burst. In a fixed order, it would always drop the same entities.

use std::ops::Range;

use plugsync_workspace_model::{NodeId, Time};
use rand::RngExt;

use crate::wire::Message;
use crate::{Context, Delivery};

/// How far the starting point advances at each flush, as a share of the list. Steps near the golden ratio spread the
/// starting points of any few flushes evenly. The step is random because, with a fixed step, a relay would rotate in
/// time with its source, and could drop exactly the entities that the source gets through.
const STEP: Range<f64> = 0.5..0.74;
/// The order of the peers matters only if they share a link. It changes seldom, because each change shifts their
/// delays.
const PEER_ORDER_KEPT: Time = Time::from_ms(500.0);

/// The datagrams of one interval. Reuse it, and nothing is allocated.
#[derive(Default)]
pub struct RotatingQueue {
    /// Only the first `len` are queued. The others are kept for their allocations.
    messages: Vec<Message>,
    len: usize,
    /// Each datagram's receiver, and its index in `messages`.
    datagrams: Vec<(NodeId, usize)>,
    /// During a flush: for each peer that has datagrams left, their range in `datagrams`.
    peers: Vec<Range<usize>>,
    /// Where the last flush started, as a share of each peer's datagrams and as a share of the peers.
    first_datagram: f64,
    first_peer: f64,
    next_peer_change: Time,
}

impl RotatingQueue {
    /// Queues a datagram for some peers.
    pub fn push(&mut self, to: impl IntoIterator<Item = NodeId>, message: &Message) {
        if self.len == self.messages.len() {
            self.messages.push(Message::default());
        }
        self.messages[self.len].begin(&()).enclose(message);
        self.datagrams.extend(to.into_iter().map(|peer| (peer, self.len)));
        self.len += 1;
    }

    /// Sends all that is queued. The peers take turns, a datagram at a time.
    pub fn flush(&mut self, cx: &mut Context<'_>) {
        match self.datagrams[..] {
            [] => {}
            [(peer, message)] => cx.send(peer, Delivery::Datagram, &self.messages[message]),
            _ => self.send_in_turns(cx),
        }
        self.datagrams.clear();
        self.len = 0;
    }

    fn send_in_turns(&mut self, cx: &mut Context<'_>) {
        let mut random = cx.seat().seed.named("rotation").numbered(cx.now().nanos() as u64).random();
        self.first_datagram = (self.first_datagram + random.random_range(STEP)).fract();
        if cx.now() >= self.next_peer_change {
            self.first_peer = (self.first_peer + random.random_range(STEP)).fract();
            self.next_peer_change = cx.now() + PEER_ORDER_KEPT;
        }
        let index_at = |share: f64, count: usize| (share * count as f64) as usize;
        self.datagrams.sort_unstable();
        let mut start = 0;
        for of_one_peer in self.datagrams.chunk_by_mut(|one, next| one.0 == next.0) {
            of_one_peer.rotate_left(index_at(self.first_datagram, of_one_peer.len()));
            self.peers.push(start..start + of_one_peer.len());
            start += of_one_peer.len();
        }
        let first_peer = index_at(self.first_peer, self.peers.len());
        self.peers.rotate_left(first_peer);
        while !self.peers.is_empty() {
            for index in self.peers.iter_mut().filter_map(Range::next) {
                let (peer, message) = self.datagrams[index];
                cx.send(peer, Delivery::Datagram, &self.messages[message]);
            }
            self.peers.retain(|remaining| !remaining.is_empty());
        }
    }
}
