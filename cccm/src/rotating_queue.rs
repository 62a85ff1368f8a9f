//! Sends one interval's datagrams in an order that changes from each interval to the next.
//!
//! A link that is too slow drops the end of each burst. In a fixed order, the same entities would be dropped every time.

use std::ops::Range;

use plugsync_workspace_model::NodeId;

use crate::wire::Message;
use crate::{Context, Delivery};

/// How far the first of a peer's datagrams moves on at each flush, in 2⁻⁶⁴ of the list. With the golden ratio, the
/// starting points of any few flushes in a row lie evenly apart.
const DATAGRAM_STEP: u64 = 0x9E37_79B9_7F4A_7C15;
/// The same for the first of the peers, who may share a link. It is √2 − 1, so the two rotations are independent.
const PEER_STEP: u64 = 0x6A09_E667_F3BC_C908;

/// The datagrams of one interval. Reuse it, and nothing is allocated.
#[derive(Default)]
pub struct RotatingQueue {
    /// Only the first `len` are queued. The others keep their memory.
    messages: Vec<Message>,
    len: usize,
    /// Each datagram's receiver, and its place in `messages`.
    datagrams: Vec<(NodeId, usize)>,
    /// During a flush, the part of `datagrams` of each peer that is still owed some.
    peers: Vec<Range<usize>>,
    flushes: u64,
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
        self.flushes += 1;
        let first_of = |count: usize, step: u64| {
            let share = self.flushes.wrapping_mul(step);
            ((u128::from(share) * count as u128) >> 64) as usize
        };
        self.datagrams.sort_unstable();
        let mut start = 0;
        for of_one_peer in self.datagrams.chunk_by_mut(|one, next| one.0 == next.0) {
            of_one_peer.rotate_left(first_of(of_one_peer.len(), DATAGRAM_STEP));
            self.peers.push(start..start + of_one_peer.len());
            start += of_one_peer.len();
        }
        let first_peer = first_of(self.peers.len(), PEER_STEP);
        self.peers.rotate_left(first_peer);
        while !self.peers.is_empty() {
            for place in self.peers.iter_mut().filter_map(Range::next) {
                let (peer, message) = self.datagrams[place];
                cx.send(peer, Delivery::Datagram, &self.messages[message]);
            }
            self.peers.retain(|owed| !owed.is_empty());
        }
    }
}
