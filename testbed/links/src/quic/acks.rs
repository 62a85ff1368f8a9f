//! When a receiver acknowledges, and what its ACK frames say (RFC 9000, section 13.2).

use plugsync_workspace_model::Time;

use super::config::{MAX_ACK_DELAY, TIMER_GRANULARITY, varint_bytes};

/// The unit of an ACK frame's delay field.
const ACK_DELAY_UNIT_NS: i64 = 8000;

#[derive(Debug, Clone, Copy)]
pub(super) struct AckFrame {
    /// The largest packet number received.
    pub(super) largest: u64,
    /// How many packets have been received. It stands for the frame's ranges: the model knows the order of arrivals.
    pub(super) received: u64,
    /// How long the largest packet waited for this frame.
    pub(super) delay: Time,
}

/// What a packet asks of its receiver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum AckRequest {
    /// The packet holds only an ACK frame, so it elicits none.
    None,
    Normal,
    /// The packet is a probe, with an IMMEDIATE_ACK frame.
    Immediate,
}

#[derive(Debug, Clone)]
pub(super) struct AckScheduler {
    received: u64,
    largest: u64,
    largest_arrived: Time,
    /// Bit `n` is set if packet `largest - n` has been received.
    window: u128,
    largest_eliciting: u64,
    /// The peer knows that the packets up to this number were acknowledged, so ACK frames leave them out.
    confirmed: u64,
    /// When an acknowledgement must be sent, or `Time::MAX` if none is owed.
    deadline: Time,
    /// From this time on, an outgoing packet carries an ACK frame even if none is due.
    bundle_from: Time,
}

impl AckScheduler {
    /// Packet 0 stands for the handshake, which has been received and acknowledged.
    pub(super) fn new(now: Time) -> Self {
        Self {
            received: 0,
            largest: 0,
            largest_arrived: now,
            window: 1,
            largest_eliciting: 0,
            confirmed: 0,
            deadline: Time::MAX,
            bundle_from: now,
        }
    }

    #[inline]
    pub(super) fn deadline(&self) -> Time {
        self.deadline
    }

    #[inline]
    pub(super) fn on_packet(&mut self, now: Time, number: u64, request: AckRequest) {
        self.received += 1;
        if number > self.largest {
            self.window = shifted(self.window, number - self.largest);
            self.largest = number;
            self.largest_arrived = now;
        }
        self.window |= shifted(1, self.largest - number);
        if request == AckRequest::None {
            return;
        }
        let is_second = self.deadline != Time::MAX;
        let is_urgent = is_second || request == AckRequest::Immediate || self.is_out_of_order(number);
        self.largest_eliciting = self.largest_eliciting.max(number);
        self.deadline = if is_urgent { now } else { now + MAX_ACK_DELAY };
        self.bundle_from = now;
    }

    /// The peer has received an ACK frame whose largest packet number was `largest`.
    #[inline]
    pub(super) fn confirm(&mut self, largest: u64) {
        self.confirmed = self.confirmed.max(largest);
    }

    /// The ACK frame, if any, of a packet that is sent now, and the frame's size.
    #[inline]
    pub(super) fn take_frame(&mut self, now: Time, rtt: Time) -> Option<(AckFrame, usize)> {
        if self.deadline == Time::MAX && (now < self.bundle_from || self.largest <= self.confirmed) {
            return None;
        }
        self.deadline = Time::MAX;
        self.bundle_from = now + rtt + MAX_ACK_DELAY + TIMER_GRANULARITY;
        let delay = now - self.largest_arrived;
        Some((AckFrame { largest: self.largest, received: self.received, delay }, self.frame_bytes(delay)))
    }

    /// Whether an ack-eliciting packet is late, or follows a gap.
    #[inline]
    fn is_out_of_order(&self, number: u64) -> bool {
        let present = self.window.unbounded_shr(bit_count(self.largest - number)).trailing_ones();
        number < self.largest_eliciting || u64::from(present) < number - self.largest_eliciting
    }

    /// A type, the largest number, the delay, two bytes for each range, and three ECN counts of which two are zero.
    #[inline]
    fn frame_bytes(&self, delay: Time) -> usize {
        let reported = self.window & !shifted(u128::MAX, self.largest - self.confirmed);
        let ranges = (reported & !(reported >> 1)).count_ones().max(1) as usize;
        let delay_bytes = varint_bytes((delay.nanos() / ACK_DELAY_UNIT_NS) as u64);
        1 + varint_bytes(self.largest) + delay_bytes + 2 * ranges + varint_bytes(self.received) + 2
    }
}

#[inline]
fn shifted(bits: u128, packets: u64) -> u128 {
    bits.unbounded_shl(bit_count(packets))
}

#[inline]
fn bit_count(packets: u64) -> u32 {
    packets.min(u128::BITS.into()) as u32
}
