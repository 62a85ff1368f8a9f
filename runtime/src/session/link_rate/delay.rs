//! Measures the queue in front of a link from the one-way delays of its datagrams.
//!
//! The two clocks need not agree: the least delay of the last seconds is taken for an empty queue, as in LEDBAT.

use plugsync_workspace_model::Time;

use crate::session::frame::Stamp;

/// A sample covers the datagrams that were sent in this time, or in one interval of the game if that is longer.
const PERIOD_MS: i64 = 100;
/// The delay of an empty queue is the least of the last one or two such spans, so that it follows a clock's drift.
const BASE_SPAN: Time = Time::from_secs(10.0);
/// A link counts as full if it delivers this part of the rate at which a burst crosses it.
const FULL_SHARE: f64 = 0.85;

/// What one period has shown.
#[derive(Clone, Copy, Default)]
pub(super) struct DelaySample {
    /// How long its fastest datagram waited. A burst that has drained before the next one does not count.
    pub(super) queue_s: f64,
    /// How much longer that is than in the period before.
    pub(super) rise_s: f64,
    pub(super) length_s: f64,
    /// The bytes a second that arrived in this period and the one before.
    pub(super) delivered: f64,
    /// Whether the spacing within bursts shows that the link has little room left. Jitter that moves a whole burst
    /// leaves that spacing as it is.
    /// `None` without bursts.
    pub(super) is_full: Option<bool>,
}

#[derive(Clone, Copy, Default)]
struct Period {
    first_sent_ms: i64,
    began: Time,
    least_delay_ms: i64,
    bytes: usize,
    /// The bytes that were sent in the same instant as the datagram before them, and the sum of their gaps on arrival.
    burst_bytes: usize,
    burst_time: Time,
}

pub(super) struct DelayMeter {
    current: Period,
    previous: Period,
    /// The last datagram's stamp, arrival and delay.
    last: (Stamp, Time, i64),
    /// The least delay in the current span and in the one before, and when the current one began.
    base_ms: [i64; 2],
    span_began: Time,
}

impl DelayMeter {
    pub(super) fn new(first: Stamp, now: Time) -> Self {
        let delay_ms = Stamp::at(now).ms_since(first, 0);
        let period = Period {
            first_sent_ms: whole_ms(now) - delay_ms,
            began: now,
            least_delay_ms: delay_ms,
            ..Period::default()
        };
        Self {
            current: period,
            previous: period,
            last: (first, now, delay_ms),
            base_ms: [delay_ms; 2],
            span_began: now,
        }
    }

    /// Counts bytes whose delay is unknown.
    #[inline]
    pub(super) fn add_bytes(&mut self, bytes: usize) {
        self.current.bytes += bytes;
    }

    /// Returns a sample if this datagram begins a new period.
    #[inline]
    pub(super) fn on_datagram(&mut self, stamp: Stamp, bytes: usize, now: Time) -> Option<DelaySample> {
        let (last_stamp, last_arrival, last_delay_ms) = self.last;
        let delay_ms = Stamp::at(now).ms_since(stamp, last_delay_ms);
        self.last = (stamp, now, delay_ms);
        let sent_ms = whole_ms(now) - delay_ms;
        let mut sample = None;
        if sent_ms - self.current.first_sent_ms >= PERIOD_MS {
            sample = Some(self.end_period(now));
            self.current = Period { first_sent_ms: sent_ms, began: now, least_delay_ms: delay_ms, ..Period::default() };
        } else if stamp == last_stamp {
            self.current.burst_bytes += bytes;
            self.current.burst_time = self.current.burst_time + (now - last_arrival);
        }
        self.current.least_delay_ms = self.current.least_delay_ms.min(delay_ms);
        self.current.bytes += bytes;
        sample
    }

    /// Takes the present delay for that of an empty queue.
    pub(super) fn reset_base(&mut self) {
        self.base_ms = [self.previous.least_delay_ms; 2];
    }

    fn end_period(&mut self, now: Time) -> DelaySample {
        let (ended, before) = (self.current, std::mem::replace(&mut self.previous, self.current));
        if now - self.span_began >= BASE_SPAN {
            (self.base_ms, self.span_began) = ([ended.least_delay_ms, self.base_ms[0]], now);
        }
        self.base_ms[0] = self.base_ms[0].min(ended.least_delay_ms);
        let delivered = (ended.bytes + before.bytes) as f64 / (now - before.began).secs().max(1e-3);
        let (burst_bytes, burst_time) = (ended.burst_bytes + before.burst_bytes, ended.burst_time + before.burst_time);
        DelaySample {
            queue_s: (ended.least_delay_ms - self.base_ms[0].min(self.base_ms[1])) as f64 * 1e-3,
            rise_s: (ended.least_delay_ms - before.least_delay_ms) as f64 * 1e-3,
            length_s: (now - ended.began).secs(),
            delivered,
            is_full: (burst_bytes > 0).then_some(delivered * burst_time.secs() > FULL_SHARE * burst_bytes as f64),
        }
    }
}

#[inline]
fn whole_ms(time: Time) -> i64 {
    time.nanos().div_euclid(1_000_000)
}
