//! Estimates, at the receiving end, the rate that a link can carry.
//!
//! A link starts *open*: its rate is at least twice the most that it has delivered, so a sender doubles its traffic in
//! each round trip until it has all that it needs. A link becomes *congested* when a queue stands in front of it, or
//! when it loses far more than it usually does. Its rate is then what it delivers, less what drains the queue. Once
//! the queue is gone the rate rises, slowly at first as in CUBIC, until the queue returns or the link is open again.
//!
//! The receiver does this, as in WebRTC's REMB, so that a link with room to spare needs no feedback of its own.

mod delay;

use plugsync_workspace_model::Time;

use super::frame::Stamp;
use crate::link_budget::INITIAL_RATE;
use delay::{DelayMeter, DelaySample};

/// The rate never falls below this, in bytes a second.
pub(super) const MIN_RATE: f64 = 1000.0;
/// An open link's rate is the bytes that arrive within one such window, over the time that they took.
const RATE_WINDOW: Time = Time::from_ms(100.0);
/// That time counts as at least an eighth of the window and at most half, which makes a gain of between 2 and 8.
const RATE_SPAN_S: (f64, f64) = (0.0125, 0.05);
/// A shorter wait is never taken for a queue.
const MIN_QUEUE_S: f64 = 0.04;
/// A queue must exceed this many times the mean fall of the delay from one period to the next. A sender that fills a
/// link only makes the delay rise, so the falls measure the link's own jitter.
const JITTER_MARGIN: f64 = 8.0;
/// The mean fall is that of about this many periods.
const JITTER_PERIODS: u32 = 32;
const CONGESTED_JITTER_PERIODS: f64 = 16.0;
/// If bursts do not show that the link is full, a rising queue must be twice the threshold and this much more.
const UNCONFIRMED_QUEUE_S: f64 = 0.15;
/// A queue that has stood for this many periods is no spike of delay.
const LASTING_QUEUE_PERIODS: u32 = 10;
/// How far loss must exceed the usual to count as congestion: with a queue, and without one.
const LOSS_MARGINS: (f64, f64) = (0.05, 0.15);
/// Loss alone never limits a link that is offered less than this. A few packets in each tick fill no router's queue.
const MIN_RATE_FOR_LOSS: f64 = 16_384.0;
/// A congested link is open again once its rate has reached this many times its last capacity.
const OPEN_GAIN: f64 = 3.0;

pub(super) struct RateEstimator {
    /// The rate while the link is open.
    open_rate: f64,
    /// When the current window began, and its bytes.
    window: (Time, usize),
    /// `None` until a datagram has arrived.
    meter: Option<DelayMeter>,
    sample: DelaySample,
    samples: u32,
    mean_fall_s: f64,
    /// How many periods in a row had a queue, how many had a rising delay, and how many reports had unusual loss.
    queued_periods: u32,
    rising_periods: u32,
    lossy_reports: u32,
    usual_loss: f64,
    congestion: Option<Congestion>,
}

#[derive(Clone, Copy)]
struct Congestion {
    rate: f64,
    /// What the link delivered when it was last full.
    capacity: f64,
    /// When the capacity was measured, the queue at that time, and the periods since then.
    measured: Time,
    queue_s: f64,
    periods: u32,
    /// The loss that caused the last cut, until a report shows that the cut has helped.
    loss: Option<f64>,
    /// How long there has been no queue, in units of the time in which one is drained.
    calm: f64,
    /// Whether this connection has filled the link by itself. If so, delay while the link has room is only jitter.
    is_alone: bool,
}

impl RateEstimator {
    pub(super) fn new(now: Time) -> Self {
        Self {
            open_rate: INITIAL_RATE,
            window: (now, 0),
            meter: None,
            sample: DelaySample::default(),
            samples: 0,
            mean_fall_s: 0.0,
            queued_periods: 0,
            rising_periods: 0,
            lossy_reports: 0,
            usual_loss: 0.0,
            congestion: None,
        }
    }

    /// In bytes a second.
    #[inline]
    pub(super) fn rate(&self) -> f64 {
        self.congestion.as_ref().map_or(self.open_rate, |congestion| congestion.rate.max(MIN_RATE))
    }

    #[inline]
    pub(super) fn is_congested(&self) -> bool {
        self.congestion.is_some()
    }

    /// Takes a packet that has arrived. Datagrams have a `stamp`, and so do the packets of a reliable backlog.
    #[inline]
    pub(super) fn on_packet(&mut self, stamp: Option<Stamp>, bytes: usize, now: Time, round_trip: Time) {
        if now - self.window.0 >= RATE_WINDOW {
            self.window = (now, 0);
        }
        self.window.1 += bytes;
        let span_s = (now - self.window.0).secs().clamp(RATE_SPAN_S.0, RATE_SPAN_S.1);
        if self.window.1 as f64 > self.open_rate * span_s {
            self.open_rate = self.window.1 as f64 / span_s;
        }
        match (stamp, &mut self.meter) {
            (Some(stamp), Some(meter)) => {
                if let Some(sample) = meter.on_datagram(stamp, bytes, now) {
                    self.on_sample(sample, now, round_trip.secs());
                }
            }
            (Some(stamp), None) => self.meter = Some(DelayMeter::new(stamp, now)),
            (None, Some(meter)) => meter.add_bytes(bytes),
            (None, None) => {}
        }
    }

    fn on_sample(&mut self, sample: DelaySample, now: Time, round_trip_s: f64) {
        let DelaySample { queue_s, rise_s, .. } = sample;
        let last_rise_s = std::mem::replace(&mut self.sample, sample).rise_s;
        let two_rises_s = rise_s + last_rise_s;
        // Long paths have more jitter, so one that has not been full needs stronger evidence until its jitter is known.
        let for_distance_s = round_trip_s / if self.is_congested() { 8.0 } else { 2.0 };
        let threshold_s = MIN_QUEUE_S.max(for_distance_s) + JITTER_MARGIN * self.mean_fall_s;
        self.queued_periods = if queue_s > threshold_s { self.queued_periods.saturating_add(1) } else { 0 };
        self.rising_periods = if rise_s > 0.0 { self.rising_periods.saturating_add(1) } else { 0 };
        let Some(congestion) = &mut self.congestion else {
            self.samples = (self.samples + 1).min(JITTER_PERIODS);
            self.mean_fall_s += ((-rise_s).max(0.0) - self.mean_fall_s) / f64::from(self.samples);
            let stands = self.queued_periods >= if queue_s > 2.0 * threshold_s { 2 } else { 3 };
            let keeps_rising = self.rising_periods >= 4 && queue_s > 2.0 * threshold_s + UNCONFIRMED_QUEUE_S;
            if (sample.is_full == Some(true) && stands && rise_s >= 0.0) || keeps_rising {
                self.cut(None, now, round_trip_s);
            }
            return;
        };
        // Fewer datagrams in a period leave more jitter in its least delay, so a cut must not freeze the estimate. A
        // draining queue also makes the delay fall, so only a fall that undoes a rise counts. Those are half of jitter's.
        let reversal_s = last_rise_s.min(-rise_s).max(0.0);
        self.mean_fall_s += (2.0 * reversal_s - self.mean_fall_s) / CONGESTED_JITTER_PERIODS;
        congestion.periods = congestion.periods.saturating_add(1);
        let (drain_s, since_s) = (drain_time_s(sample, round_trip_s), (now - congestion.measured).secs());
        if self.queued_periods == 0 || (congestion.is_alone && sample.is_full == Some(false)) {
            // With only heartbeats to measure, periods are long, and must not make the recovery as slow.
            congestion.calm += sample.length_s / (4.0 * round_trip_s).max(2.0 * sample.length_s).max(1.0);
            let gain = 0.95 + 0.04 * congestion.calm + 0.02 * congestion.calm * congestion.calm * congestion.calm;
            congestion.rate = congestion.capacity * gain;
            if gain >= OPEN_GAIN {
                self.open_rate = congestion.rate.max(MIN_RATE);
                self.congestion = None;
            }
        } else if congestion.calm > 0.0 || (two_rises_s > 0.005 && since_s > round_trip_s + 3.0 * sample.length_s) {
            self.cut(None, now, round_trip_s);
        } else if since_s > 2.0 * drain_s && congestion.periods > 5 && queue_s > 0.75 * congestion.queue_s {
            // Sending less has not shortened the delay, so the route has changed, or the queue is another flow's.
            if let Some(meter) = self.meter.as_mut().filter(|_| self.lossy_reports == 0) {
                meter.reset_base();
            }
        } else {
            congestion.rate = congestion.capacity * drain_gain(sample, round_trip_s);
        }
    }

    /// Takes the share of `sent` datagrams that did not arrive, between two of the sender's reports.
    pub(super) fn on_loss(&mut self, loss: f64, sent: u64, now: Time, round_trip: Time) {
        let is_suspect = self.queued_periods > 0 || self.is_congested();
        let noise = 2.0 * (self.usual_loss * (1.0 - self.usual_loss) / sent as f64).sqrt();
        if loss <= self.usual_loss + noise + if is_suspect { LOSS_MARGINS.0 } else { LOSS_MARGINS.1 } {
            self.lossy_reports = 0;
            if let Some(congestion) = &mut self.congestion {
                congestion.loss = None;
            } else if !is_suspect {
                self.usual_loss += (loss - self.usual_loss) / 8.0;
            }
            return;
        }
        // One burst of loss can show in two reports.
        self.lossy_reports = self.lossy_reports.saturating_add(1);
        let has_queue = self.queued_periods > 0;
        match self.congestion {
            // A badly overloaded link also drops most reports, so behind a lasting queue one is enough.
            None if (self.lossy_reports < 3 && self.queued_periods < LASTING_QUEUE_PERIODS)
                || (!has_queue && self.sample.delivered < MIN_RATE_FOR_LOSS * (1.0 - loss)) => {}
            Some(cut) if self.lossy_reports < 2 || now - cut.measured < round_trip + Time::from_ms(500.0) => {}
            // Sending less has not reduced the loss, so it is random.
            Some(Congestion { loss: Some(earlier), .. }) if !has_queue && loss > 0.75 * earlier => {
                (self.usual_loss, self.lossy_reports, self.congestion) = (loss.min(0.9), 0, None);
            }
            _ => {
                self.lossy_reports = 0;
                self.cut(Some(loss), now, round_trip.secs());
            }
        }
    }

    /// Takes what the link delivers for its capacity.
    fn cut(&mut self, loss: Option<f64>, now: Time, round_trip_s: f64) {
        let capacity = (self.sample.delivered / (1.0 - self.usual_loss)).max(MIN_RATE);
        let (rate, queue_s) = (capacity * drain_gain(self.sample, round_trip_s), self.sample.queue_s);
        let is_alone = self.sample.is_full == Some(true);
        self.congestion =
            Some(Congestion { rate, capacity, measured: now, queue_s, periods: 0, loss, calm: 0.0, is_alone });
    }
}

/// The time in which to drain a queue. It is several times the delay of the feedback, or the rate would oscillate.
fn drain_time_s(sample: DelaySample, round_trip_s: f64) -> f64 {
    (4.0 * round_trip_s).max(5.0 * sample.length_s).max(1.0)
}

fn drain_gain(sample: DelaySample, round_trip_s: f64) -> f64 {
    (1.0 - sample.queue_s / drain_time_s(sample, round_trip_s)).clamp(0.5, 0.9)
}
