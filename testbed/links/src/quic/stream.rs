//! The reliable stream of one direction: a message is delivered once it and all earlier messages have arrived.

use std::collections::VecDeque;

use plugsync_workspace_model::Time;

/// The part of a reliable message that travels in one packet.
#[derive(Debug, Clone, Copy)]
pub(super) struct StreamSegment {
    /// The message's place in the stream.
    pub(super) message: u64,
    pub(super) bytes: u16,
    /// Whether every copy sent so far was lost. A sender also retransmits segments that were merely late.
    pub(super) is_missing: bool,
}

/// A message whose time of delivery has not been announced yet.
#[derive(Debug, Clone)]
pub(super) struct BlockedMessage<M> {
    pub(super) message: M,
    pub(super) length: usize,
    pub(super) missing_segments: usize,
    /// The latest arrival among the segments that are not missing.
    pub(super) arrival: Time,
}

#[derive(Debug, Clone)]
pub(super) struct ReliableStream<M> {
    blocked: VecDeque<BlockedMessage<M>>,
    blocked_bytes: usize,
    /// How many messages have been announced, which is also the place of the first blocked message.
    announced: u64,
    last_delivery: Time,
}

impl<M> ReliableStream<M> {
    pub(super) fn new() -> Self {
        Self { blocked: VecDeque::new(), blocked_bytes: 0, announced: 0, last_delivery: Time::MIN }
    }

    pub(super) fn next_place(&self) -> u64 {
        self.announced + self.blocked.len() as u64
    }

    pub(super) fn push(&mut self, message: BlockedMessage<M>) {
        self.blocked_bytes += message.length;
        self.blocked.push_back(message);
    }

    /// A missing segment of the message at `place` has been retransmitted, and will arrive.
    pub(super) fn repair(&mut self, place: u64, arrival: Time) {
        let index = place.checked_sub(self.announced);
        if let Some(message) = index.and_then(|index| self.blocked.get_mut(index as usize)) {
            message.missing_segments -= 1;
            message.arrival = message.arrival.max(arrival);
        }
    }

    /// The next message and its time of delivery, unless a segment of it is still missing.
    #[inline]
    pub(super) fn pop_complete(&mut self, now: Time) -> Option<(Time, M)> {
        if !self.has_complete() {
            return None;
        }
        let BlockedMessage { message, length, arrival, .. } = self.blocked.pop_front()?;
        self.blocked_bytes -= length;
        self.announced += 1;
        self.last_delivery = self.last_delivery.max(arrival).max(now);
        Some((self.last_delivery, message))
    }

    #[inline]
    pub(super) fn has_complete(&self) -> bool {
        self.blocked.front().is_some_and(|message| message.missing_segments == 0)
    }

    #[inline]
    pub(super) fn is_blocked(&self) -> bool {
        !self.blocked.is_empty()
    }

    pub(super) fn blocked_bytes(&self) -> usize {
        self.blocked_bytes
    }

    /// Forgets the blocked messages, which will never be delivered.
    pub(super) fn abandon(&mut self) {
        self.announced = self.next_place();
        self.blocked.clear();
        self.blocked_bytes = 0;
    }
}
