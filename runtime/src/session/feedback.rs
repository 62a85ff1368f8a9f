//! What a receiver tells a sender about the link between them: its rate, and how much of the reliable stream is read.
//!
//! Each heartbeat carries feedback. It gets a packet of its own only when the sender is probably waiting for it.

use plugsync_workspace_model::Time;
use serde::{Deserialize, Serialize};

use super::link_rate::{MIN_RATE, RateEstimator};
use crate::link_budget::LinkCapacity;

/// Rates are sent in this unit of bytes a second.
const RATE_UNIT: f64 = 64.0;
/// This many reliable bytes are reported at once, or on a fast link those of [`REPORT_PERIOD`].
const REPORT_BYTES: u64 = 8 << 10;
const REPORT_PERIOD: Time = Time::from_ms(10.0);
/// The longest that [`REPORT_BYTES`] go unreported while more arrive.
const MAX_REPORT_PERIOD: Time = Time::from_ms(100.0);
/// An open link's rate is reported when it has grown by this factor, and a congested link's when it has changed by
/// this part.
const REPORT_GROWTH: f64 = 1.5;
const REPORT_CHANGE: f64 = 0.02;
/// Feedback whose number is up to this far behind the last has been overtaken.
const MAX_REORDERING: u8 = 32;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Feedback {
    number: u8,
    rate: u32,
    is_congested: bool,
    /// The total of the reliable bytes that have been read.
    read: u64,
    /// Whether anything reliable has been read since the last feedback. Unlike `read`, it covers a gateway's tunnels.
    is_reading: bool,
}

/// The receiving end's half.
pub(super) struct FeedbackWriter {
    pub(super) estimator: RateEstimator,
    read: u64,
    is_reading: bool,
    /// The last feedback, and when it was sent.
    number: u8,
    told_rate: f64,
    told_is_congested: bool,
    told_read: u64,
    told_at: Time,
}

impl FeedbackWriter {
    pub(super) fn new(now: Time) -> Self {
        let estimator = RateEstimator::new(now);
        let told_rate = estimator.rate();
        Self {
            estimator,
            read: 0,
            is_reading: false,
            number: 0,
            told_rate,
            told_is_congested: false,
            told_read: 0,
            told_at: now,
        }
    }

    /// Counts reliable bytes. Those in a tunnel count as 0, since they belong to a player's connection.
    #[inline]
    pub(super) fn on_read(&mut self, bytes: usize) {
        self.read += bytes as u64;
        self.is_reading = true;
    }

    /// Whether there is news that should not wait for a heartbeat.
    #[inline]
    pub(super) fn is_urgent(&self, now: Time) -> bool {
        let (rate, is_congested) = (self.estimator.rate(), self.estimator.is_congested());
        let has_new_rate = if is_congested {
            (rate - self.told_rate).abs() > REPORT_CHANGE * self.told_rate
        } else {
            rate > REPORT_GROWTH * self.told_rate
        };
        let unreported = self.read - self.told_read;
        has_new_rate
            || is_congested != self.told_is_congested
            || (unreported >= REPORT_BYTES
                && (unreported as f64 >= rate * REPORT_PERIOD.secs() || now - self.told_at >= MAX_REPORT_PERIOD))
    }

    pub(super) fn take(&mut self, now: Time) -> Feedback {
        self.number = self.number.wrapping_add(1);
        (self.told_rate, self.told_is_congested) = (self.estimator.rate(), self.estimator.is_congested());
        (self.told_read, self.told_at) = (self.read, now);
        Feedback {
            number: self.number,
            rate: encode_rate(self.told_rate),
            is_congested: self.told_is_congested,
            read: self.read,
            is_reading: std::mem::take(&mut self.is_reading),
        }
    }
}

/// The sending end's half.
#[derive(Default)]
pub(super) struct FeedbackReader {
    sent: u64,
    read: u64,
    number: u8,
    capacity: LinkCapacity,
    /// Since when the peer has had reliable bytes to read, and has reported none.
    waiting_since: Time,
}

impl FeedbackReader {
    /// Counts reliable bytes.
    #[inline]
    pub(super) fn on_sent(&mut self, bytes: usize, now: Time) {
        if self.unread() == 0 {
            self.waiting_since = now;
        }
        self.sent += bytes as u64;
    }

    /// Returns `false` for feedback that a later one has overtaken.
    pub(super) fn on_feedback(&mut self, feedback: Feedback, now: Time) -> bool {
        if self.number.wrapping_sub(feedback.number) < MAX_REORDERING {
            return false;
        }
        let read = feedback.read.clamp(self.read, self.sent);
        if feedback.is_reading || read > self.read {
            self.waiting_since = now;
        }
        (self.number, self.read) = (feedback.number, read);
        (self.capacity.rate, self.capacity.is_congested) = (decode_rate(feedback.rate), feedback.is_congested);
        true
    }

    #[inline]
    pub(super) fn unread(&self) -> usize {
        usize::try_from(self.sent - self.read).unwrap_or(usize::MAX)
    }

    /// Whether more is unread than a peer that keeps up leaves unreported.
    #[inline]
    pub(super) fn has_backlog(&self) -> bool {
        self.sent - self.read > REPORT_BYTES
    }

    /// Since when the peer has had something to read, and has read nothing.
    pub(super) fn waiting_since(&self) -> Option<Time> {
        (self.unread() > 0).then_some(self.waiting_since)
    }

    pub(super) fn capacity(&self, round_trip: Time) -> LinkCapacity {
        LinkCapacity { round_trip, unread: self.unread(), ..self.capacity }
    }
}

pub(super) fn encode_rate(bytes_per_s: f64) -> u32 {
    (bytes_per_s / RATE_UNIT) as u32
}

pub(super) fn decode_rate(rate: u32) -> f64 {
    (f64::from(rate) * RATE_UNIT).max(MIN_RATE)
}
