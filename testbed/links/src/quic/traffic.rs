use std::ops::Add;

use crate::link::Queueing;

/// The UDP packets that a connection has offered to its links, in both directions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The packets' total length, with the headers of IP, UDP and QUIC.
    pub bytes: u64,
    /// How many packets were sent, including those that were then lost.
    pub packets: u64,
    /// How many packets a link's queue dropped for want of room. They are not in `bytes` or `packets`.
    pub dropped: u64,
    /// How many reliable packets waited for longer than the queue holds. They are in `bytes` and `packets`.
    pub delayed: u64,
}

impl Traffic {
    #[inline]
    pub(super) fn count_packet(&mut self, bytes: usize, queueing: Queueing, found_queue_full: bool) {
        if found_queue_full && queueing != Queueing::Wait {
            self.dropped += 1;
        } else {
            self.bytes += bytes as u64;
            self.packets += 1;
            self.delayed += u64::from(found_queue_full);
        }
    }
}

impl Add for Traffic {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes + other.bytes,
            packets: self.packets + other.packets,
            dropped: self.dropped + other.dropped,
            delayed: self.delayed + other.delayed,
        }
    }
}
