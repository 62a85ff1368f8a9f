//! QUIC's congestion controller.
//!
//! CUBIC takes every loss for congestion, so a few percent of random loss would leave a game no throughput. This
//! controller tells the two apart as TCP Veno does: loss counts only while the round trip shows a queue, or if it is
//! heavy. The session keeps a game's updates within the link's rate, so the window binds on bursts and bulk transfers.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::congestion::{Controller, ControllerFactory};
use quinn_proto::RttEstimator;

const PACKET_BYTES: u64 = 1200;
/// It holds the first burst that a session allows.
const INITIAL_WINDOW: u64 = 32 * PACKET_BYTES;
const MIN_WINDOW: u64 = 4 * PACKET_BYTES;
/// The window grows to this many times the bytes of a round trip. QUIC paces by the window, so a tighter one would
/// spread each tick's packets over much of the interval.
const HEADROOM: u64 = 8;
/// A round trip shows a queue if it exceeds the least by half, and by this much more. Half of this allows for a
/// delayed acknowledgement.
const QUEUE_MARGIN: Duration = Duration::from_millis(50);
/// A queue this long is congestion even without loss.
const MAX_QUEUE: Duration = Duration::from_millis(500);
/// The least round trip is that of the last one or two such spans, so that it follows a change of route.
const MIN_RTT_SPAN: Duration = Duration::from_secs(30);
/// Losing more than one byte in this many is congestion even without a queue, if the sample has enough bytes.
const HEAVY_LOSS: u64 = 5;
const LOSS_SAMPLE_BYTES: u64 = 100 * PACKET_BYTES;
/// While nothing is acknowledged, one more packet may leave in each such time. Otherwise only QUIC's probes would
/// notice the end of an outage, and their pause doubles each time.
const OUTAGE_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct LossTolerant;

#[derive(Clone)]
struct LossTolerantController {
    window: u64,
    /// The window that growth stops at, until the round ends.
    ceiling: u64,
    has_been_congested: bool,
    round: Round,
    /// The least round trip in the current span and in the one before, and when the current one began.
    min_rtt: [Duration; 2],
    span_began: Instant,
    /// The bytes that were acknowledged and lost, since heavy loss was last looked for.
    loss_sample: (u64, u64),
    /// When the window was last reduced. Packets from before then say nothing about the new window.
    reduced: Instant,
    /// The bytes in flight, or somewhat more, and since when nothing has been acknowledged.
    in_flight: u64,
    waiting_since: Option<Instant>,
}

/// A round ends when a packet that was sent during it is acknowledged.
#[derive(Clone)]
struct Round {
    began: Instant,
    min_rtt: Duration,
    acked: u64,
    has_loss: bool,
}

impl Round {
    fn new(began: Instant) -> Self {
        Self { began, min_rtt: Duration::MAX, acked: 0, has_loss: false }
    }
}

impl ControllerFactory for LossTolerant {
    fn build(self: Arc<Self>, now: Instant, _: u16) -> Box<dyn Controller> {
        Box::new(LossTolerantController {
            window: INITIAL_WINDOW,
            ceiling: u64::MAX,
            has_been_congested: false,
            round: Round::new(now),
            min_rtt: [Duration::MAX; 2],
            span_began: now,
            loss_sample: (0, 0),
            reduced: now,
            in_flight: 0,
            waiting_since: None,
        })
    }
}

impl LossTolerantController {
    fn end_round(&mut self, now: Instant) {
        let round = std::mem::replace(&mut self.round, Round::new(now));
        if now.saturating_duration_since(self.span_began) >= MIN_RTT_SPAN {
            (self.min_rtt, self.span_began) = ([Duration::MAX, self.min_rtt[0]], now);
        }
        self.min_rtt[0] = self.min_rtt[0].min(round.min_rtt);
        let least = self.min_rtt[0].min(self.min_rtt[1]);
        let queue = round.min_rtt.saturating_sub(least + least / 2);
        let sampled = self.loss_sample.0 + self.loss_sample.1;
        let is_loss_heavy =
            sampled >= LOSS_SAMPLE_BYTES && std::mem::take(&mut self.loss_sample).1 * HEAVY_LOSS > sampled;
        let is_congested = is_loss_heavy || (queue > QUEUE_MARGIN && round.has_loss) || queue > MAX_QUEUE + least;
        if is_congested {
            // The unused part of the window goes first, or the reduction would change nothing.
            let used = self.window.min((2 * round.acked).max(INITIAL_WINDOW));
            self.window = (used * 7 / 10).max(MIN_WINDOW);
            (self.has_been_congested, self.reduced, self.loss_sample) = (true, now, (0, 0));
        }
        self.ceiling = match (is_congested || queue > QUEUE_MARGIN, self.has_been_congested) {
            (true, _) => self.window,
            (false, true) => self.window + self.window / 4,
            (false, false) => u64::MAX,
        };
    }
}

impl Controller for LossTolerantController {
    fn window(&self) -> u64 {
        // Quinn gives no time here. The clock is read only if the window is full.
        let waiting_since = self.waiting_since.filter(|_| self.in_flight + 2 * PACKET_BYTES >= self.window);
        let pauses = waiting_since.map_or(0, |since| since.elapsed().div_duration_f64(OUTAGE_PAUSE) as u64);
        self.window + pauses * PACKET_BYTES
    }

    fn initial_window(&self) -> u64 {
        INITIAL_WINDOW
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, _: u64) {
        self.in_flight += bytes;
        self.waiting_since.get_or_insert(now);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, _: &RttEstimator) {
        self.round.min_rtt = self.round.min_rtt.min(now.saturating_duration_since(sent));
        self.round.acked += bytes;
        self.loss_sample.0 += bytes;
        let limit = self.ceiling.min((HEADROOM * self.round.acked).max(INITIAL_WINDOW));
        self.window = (self.window + bytes).min(limit).max(self.window);
        if sent >= self.round.began {
            self.end_round(now);
        }
    }

    fn on_end_acks(&mut self, _: Instant, in_flight: u64, _: bool, _: Option<u64>) {
        (self.in_flight, self.waiting_since) = (in_flight, None);
    }

    /// A router's mark of congestion comes with no lost bytes.
    fn on_congestion_event(&mut self, _: Instant, sent: Instant, _: bool, lost_bytes: u64) {
        if sent >= self.reduced {
            self.round.has_loss = true;
            self.loss_sample.1 += lost_bytes;
        }
    }

    fn on_mtu_update(&mut self, _: u16) {}

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
