//! A sender's loss detection and probe timeout (RFC 9002, section 6).

use std::collections::VecDeque;

use plugsync_workspace_model::Time;

use super::acks::AckFrame;
use super::config::{MAX_ACK_DELAY, MAX_BACKOFF_EXPONENT, QUIC_PACKET_THRESHOLD};
use super::rtt::RttEstimate;
use super::stream::StreamSegment;

#[derive(Debug, Clone, Copy)]
struct TrackedPacket {
    sent: Time,
    /// The largest packet number in its ACK frame, or 0 if it has none.
    acknowledges: u64,
    /// How many of [`LossRecovery::segments`] it carries.
    segments: u16,
    is_ack_eliciting: bool,
    /// Whether the link lost the packet.
    is_lost: bool,
    is_acked: bool,
}

#[derive(Debug, Clone)]
pub(super) struct LossRecovery {
    /// The packets from the oldest that is neither acknowledged nor declared lost.
    packets: VecDeque<TrackedPacket>,
    first_number: u64,
    /// The stream segments of `packets`, in the same order.
    segments: VecDeque<StreamSegment>,
    /// The segments of packets that were declared lost, which are to be retransmitted.
    lost_segments: VecDeque<StreamSegment>,
    /// The numbers of the packets that the peer has received, in order of arrival, until an ACK frame reports them.
    unreported: VecDeque<u64>,
    /// How many arrivals have been reported.
    reported: u64,
    largest_acked: u64,
    eliciting_in_flight: usize,
    last_eliciting_sent: Time,
    rtt: RttEstimate,
    /// When the oldest overtaken packet will count as lost.
    loss_time: Option<Time>,
    /// How many probe timeouts have expired since a packet was last acknowledged.
    pto_count: u32,
}

impl LossRecovery {
    pub(super) fn new(rtt: Time) -> Self {
        Self {
            packets: VecDeque::new(),
            first_number: 1,
            segments: VecDeque::new(),
            lost_segments: VecDeque::new(),
            unreported: VecDeque::new(),
            reported: 0,
            largest_acked: 0,
            eliciting_in_flight: 0,
            last_eliciting_sent: Time::MIN,
            rtt: RttEstimate::new(rtt),
            loss_time: None,
            pto_count: 0,
        }
    }

    #[inline]
    pub(super) fn next_number(&self) -> u64 {
        self.first_number + self.packets.len() as u64
    }

    /// Whether a packet is the last that was sent and is still tracked, so that a segment can be added to it.
    #[inline]
    pub(super) fn is_last(&self, number: u64) -> bool {
        !self.packets.is_empty() && number + 1 == self.next_number()
    }

    #[inline]
    pub(super) fn awaits_ack(&self) -> bool {
        self.eliciting_in_flight > 0
    }

    #[inline]
    pub(super) fn smoothed_rtt(&self) -> Time {
        self.rtt.smoothed()
    }

    #[inline]
    pub(super) fn on_sent(&mut self, now: Time, is_ack_eliciting: bool, ack: Option<AckFrame>, is_lost: bool) {
        let acknowledges = ack.map_or(0, |ack| ack.largest);
        self.packets.push_back(TrackedPacket {
            sent: now,
            acknowledges,
            segments: 0,
            is_ack_eliciting,
            is_lost,
            is_acked: false,
        });
        if is_ack_eliciting {
            self.eliciting_in_flight += 1;
            self.last_eliciting_sent = now;
        }
    }

    /// Puts a segment in the last packet that was sent.
    #[inline]
    pub(super) fn add_segment(&mut self, segment: StreamSegment) {
        if let Some(packet) = self.packets.back_mut() {
            packet.segments += 1;
            self.segments.push_back(segment);
        }
    }

    /// Notes that the peer has received a packet. The sender acts on that only when an ACK frame reports it.
    #[inline]
    pub(super) fn on_arrived(&mut self, number: u64) {
        self.unreported.push_back(number);
    }

    /// Returns the largest of the peer's packet numbers that the newly acknowledged packets had acknowledged, or 0.
    #[inline]
    pub(super) fn on_ack(&mut self, now: Time, ack: AckFrame) -> u64 {
        let mut confirmed = 0;
        let mut largest_sent = None;
        let mut any_acked = false;
        let mut any_eliciting_acked = false;
        while self.reported < ack.received
            && let Some(number) = self.unreported.pop_front()
        {
            self.reported += 1;
            // A packet that has been declared lost is no longer tracked.
            let index = number.checked_sub(self.first_number);
            let Some(packet) = index.and_then(|index| self.packets.get_mut(index as usize)) else { continue };
            packet.is_acked = true;
            any_acked = true;
            any_eliciting_acked |= packet.is_ack_eliciting;
            self.eliciting_in_flight -= usize::from(packet.is_ack_eliciting);
            confirmed = confirmed.max(packet.acknowledges);
            if number == ack.largest {
                largest_sent = Some(packet.sent);
            }
        }
        if any_acked {
            if let Some(sent) = largest_sent.filter(|_| any_eliciting_acked) {
                self.rtt.update(now - sent, ack.delay.min(MAX_ACK_DELAY));
            }
            self.largest_acked = self.largest_acked.max(ack.largest);
            self.pto_count = 0;
            self.detect_losses(now);
        }
        confirmed
    }

    /// When the loss detection timer expires, or `Time::MAX` if it is not set.
    #[inline]
    pub(super) fn deadline(&self) -> Time {
        match self.loss_time {
            Some(loss_time) => loss_time,
            None if self.eliciting_in_flight == 0 => Time::MAX,
            None => {
                let backoff = 1 << self.pto_count.min(MAX_BACKOFF_EXPONENT);
                self.last_eliciting_sent + Time::from_nanos(self.rtt.probe_timeout().nanos().saturating_mul(backoff))
            }
        }
    }

    /// Handles the loss detection timer. Returns whether it was a probe timeout, so that probes must be sent.
    pub(super) fn on_timeout(&mut self, now: Time) -> bool {
        let is_probe_timeout = self.loss_time.is_none();
        if is_probe_timeout {
            self.pto_count = self.pto_count.saturating_add(1);
        } else {
            self.detect_losses(now);
        }
        is_probe_timeout
    }

    #[inline]
    pub(super) fn lost_segments(&self) -> &VecDeque<StreamSegment> {
        &self.lost_segments
    }

    pub(super) fn pop_lost_segment(&mut self) -> Option<StreamSegment> {
        self.lost_segments.pop_front()
    }

    /// Retires the oldest packets, for as long as each is acknowledged or can be declared lost.
    #[inline]
    fn detect_losses(&mut self, now: Time) {
        self.loss_time = None;
        while self.first_number <= self.largest_acked
            && let Some(&packet) = self.packets.front()
        {
            if !packet.is_acked {
                let loss_time = packet.sent + self.rtt.loss_delay();
                // Without pacing, a large burst is reordered far more than it would be live. So the packet threshold
                // applies only to packets that really were lost.
                let is_far_behind = self.largest_acked - self.first_number >= u64::from(QUIC_PACKET_THRESHOLD);
                if loss_time > now && !(packet.is_lost && is_far_behind) {
                    self.loss_time = Some(loss_time);
                    return;
                }
                self.eliciting_in_flight -= usize::from(packet.is_ack_eliciting);
            }
            for _ in 0..packet.segments {
                if let Some(segment) = self.segments.pop_front().filter(|_| !packet.is_acked) {
                    self.lost_segments.push_back(segment);
                }
            }
            self.packets.pop_front();
            self.first_number += 1;
        }
    }
}
