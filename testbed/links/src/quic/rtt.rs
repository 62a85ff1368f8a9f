//! The round-trip estimate of RFC 9002, section 5.

use plugsync_workspace_model::Time;

use super::config::{MAX_ACK_DELAY, QUIC_TIME_THRESHOLD, TIMER_GRANULARITY};

#[derive(Debug, Clone, Copy)]
pub(super) struct RttEstimate {
    latest: Time,
    smoothed: Time,
    variation: Time,
    min: Time,
}

impl RttEstimate {
    pub(super) fn new(first_sample: Time) -> Self {
        let variation = Time::from_nanos(first_sample.nanos() / 2);
        Self { latest: first_sample, smoothed: first_sample, variation, min: first_sample }
    }

    /// Adds a sample, of which the receiver spent `ack_delay` holding its acknowledgement back.
    #[inline]
    pub(super) fn update(&mut self, sample: Time, ack_delay: Time) {
        self.latest = sample;
        self.min = self.min.min(sample);
        let adjusted = if self.min + ack_delay <= sample { sample - ack_delay } else { sample }.nanos();
        let smoothed = self.smoothed.nanos();
        self.variation = Time::from_nanos((3 * self.variation.nanos() + (smoothed - adjusted).abs()) / 4);
        self.smoothed = Time::from_nanos((7 * smoothed + adjusted) / 8);
    }

    #[inline]
    pub(super) fn smoothed(&self) -> Time {
        self.smoothed
    }

    /// The age at which a packet counts as lost, once a later packet has been acknowledged.
    #[inline]
    pub(super) fn loss_delay(&self) -> Time {
        let rtt_ns = self.smoothed.max(self.latest).nanos() as f64;
        Time::from_nanos((rtt_ns * f64::from(QUIC_TIME_THRESHOLD)) as i64).max(TIMER_GRANULARITY)
    }

    /// The probe timeout, before any back-off.
    #[inline]
    pub(super) fn probe_timeout(&self) -> Time {
        self.smoothed + Time::from_nanos(4 * self.variation.nanos()).max(TIMER_GRANULARITY) + MAX_ACK_DELAY
    }
}
