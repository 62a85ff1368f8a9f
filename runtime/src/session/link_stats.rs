//! How a connection is doing, in both directions.
//!
//! Only a receiver knows what has arrived, so each ping and pong carries a [`LinkReport`], as RTCP's receiver reports do.

use std::collections::VecDeque;

use plugsync_cccm::Delivery;
use plugsync_workspace_model::{NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::link_budget::INITIAL_ROUND_TRIP;

/// The median round trip is that of this many pings, so that it follows a change soon.
const MEDIAN_PINGS: usize = 9;
/// Jitter is measured over this many pings, some sixty seconds, so that it holds still between spikes.
const JITTER_PINGS: usize = 120;
/// Once there are this many pings, the jitter is worked out again only after as many more.
const JITTER_STEP: u64 = 16;
/// The loss between two reports is passed on to the rate's estimator once they are this many datagrams apart.
const MIN_LOSS_SAMPLE: u64 = 10;
/// A datagram counts as lost, and not as late, once it is missing at this many reports in a row.
const REPORTS_UNTIL_LOST: usize = 4;
/// Loss is measured over twenty of the peer's reports, some ten seconds. A few more at each end tell late datagrams from lost ones.
const REPORTS: usize = 20 + 2 * (REPORTS_UNTIL_LOST - 1);
const RATE_WINDOW: Time = Time::from_secs(1.0);
/// A gap counts as silence after this many pauses between pings, so that one lost ping is only a loss.
const PAUSES_UNTIL_SILENT: f64 = 2.5;
/// On a busy connection, no single loss explains a gap of this many pauses, so such a gap counts as a past silence.
const PAUSES_UNTIL_SILENT_IF_BUSY: f64 = 1.5;
/// A connection is busy if the peer sends this many datagrams for each report that arrives.
const BUSY_DATAGRAMS: u64 = 5;
/// How long a silence is remembered after its end.
const SILENCE_MEMORY: Time = Time::from_secs(60.0);
/// A client whose pings are all lost still gets the game's messages, but no pong. So many pings in a row are seldom lost by chance.
const PAUSES_UNTIL_UNANSWERED: f64 = 6.5;

/// How the connection to one node is doing. Bytes are those of messages, without the transport's own.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PeerFigures {
    /// The node at its other end.
    pub node: NodeId,
    /// The median round trip of the client's last nine pings. They are datagrams, so no retransmission is in it.
    pub round_trip: Option<Time>,
    /// The spread of the round trips of the last minute, from their 5th percentile to their 95th.
    pub jitter: Option<Time>,
    /// The share of its datagrams in the last ten seconds that did not arrive.
    pub loss: Option<f64>,
    /// The share of the datagrams sent to it that did not arrive, as it last reported.
    pub sent_loss: Option<f64>,
    /// How long nothing has got through in one of the directions, if that is longer than a lost ping explains.
    pub silence: Option<Time>,
    /// How long its last silence lasted, and how long ago that ended, if within a minute. Where the directions differ, it
    /// is the longer of the two.
    pub past_silence: Option<(Time, Time)>,
    /// The total bytes sent to it, and received from it.
    pub bytes: [u64; 2],
    /// The bytes sent and received in the last second.
    pub bytes_per_s: [f64; 2],
}

/// What one end of a connection tells the other about it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct LinkReport {
    datagrams_sent: u64,
    /// The share of the other end's datagrams that did not arrive, where `u16::MAX` is all of them.
    loss: Option<u16>,
    /// The time since anything arrived from the other end.
    quiet_ms: u32,
    /// The length of the last silence, and the time since its end.
    past_silence_ms: Option<(u32, u32)>,
}

/// What a client has measured with its pings.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct RoundTrip {
    median_us: u32,
    jitter_us: u32,
}

fn to_us(time: Time) -> u32 {
    u32::try_from(time.nanos() / 1000).unwrap_or(u32::MAX)
}

fn from_us(us: u32) -> Time {
    Time::from_nanos(i64::from(us) * 1000)
}

pub(super) struct LinkStats {
    /// Indexed by direction: sent, then received.
    bytes: [u64; 2],
    datagrams: [u64; 2],
    bytes_per_s: [f64; 2],
    /// When the rates were last updated, and the bytes until then.
    rates_updated: (Time, [u64; 2]),
    last_received: Time,
    last_report: Time,
    /// The peer had no reason to send before this, so no silence starts earlier.
    expected_since: Time,
    /// The length of the last silence in what was received, and when it ended.
    past_silence: Option<(Time, Time)>,
    /// The round trips of a client's last pings, oldest first.
    pings: VecDeque<Time>,
    pongs: u64,
    round_trip: Option<RoundTrip>,
    /// The least median so far, which has no queue in it.
    least_round_trip: Option<Time>,
    /// The entry of `counts` at which the last sample of loss ended.
    loss_sampled: Option<(u64, u64)>,
    /// How many datagrams the peer said that it had sent, and how many had arrived by then.
    counts: VecDeque<(u64, u64)>,
    peer_report: LinkReport,
}

impl LinkStats {
    pub(super) fn new(now: Time) -> Self {
        Self {
            bytes: [0; 2],
            datagrams: [0; 2],
            bytes_per_s: [0.0; 2],
            rates_updated: (now, [0; 2]),
            last_received: now,
            last_report: now,
            expected_since: now,
            past_silence: None,
            pings: VecDeque::new(),
            pongs: 0,
            round_trip: None,
            least_round_trip: None,
            loss_sampled: None,
            counts: VecDeque::new(),
            peer_report: LinkReport::default(),
        }
    }

    #[inline]
    pub(super) fn count_bytes_sent(&mut self, bytes: usize) {
        self.bytes[0] += bytes as u64;
    }

    #[inline]
    pub(super) fn count_packet_sent(&mut self, delivery: Delivery) {
        self.datagrams[0] += u64::from(delivery == Delivery::Datagram);
    }

    #[inline]
    pub(super) fn count_received(&mut self, delivery: Delivery, bytes: usize, now: Time, ping_pause: Time) {
        self.bytes[1] += bytes as u64;
        self.datagrams[1] += u64::from(delivery == Delivery::Datagram);
        let gap = self.gap_since(self.last_received, now);
        self.last_received = now;
        // Until the first report there are no pings, so a gap says nothing about the link.
        if gap > ping_pause
            && let Some((first, last)) = self.counts.front().zip(self.counts.back())
        {
            let is_busy = (last.0 - first.0) / self.counts.len() as u64 >= BUSY_DATAGRAMS;
            let pauses = if is_busy { PAUSES_UNTIL_SILENT_IF_BUSY } else { PAUSES_UNTIL_SILENT };
            if gap.secs() > pauses * ping_pause.secs() {
                self.past_silence = Some((gap, now));
            }
        }
    }

    /// Leaves the time before `start` out of any silence.
    #[inline]
    pub(super) fn expect_from(&mut self, start: Time) {
        self.expected_since = self.expected_since.max(start);
    }

    /// How much of the time since `start` the peer was expected to send in.
    #[inline]
    fn gap_since(&self, start: Time, now: Time) -> Time {
        now - start.max(self.expected_since)
    }

    /// When the peer's last ping or pong arrived.
    #[inline]
    pub(super) fn last_report(&self) -> Time {
        self.last_report
    }

    pub(super) fn report(&self, now: Time) -> LinkReport {
        LinkReport {
            datagrams_sent: self.datagrams[0],
            loss: self.loss().map(|share| (share * f64::from(u16::MAX)).round() as u16),
            quiet_ms: self.gap_since(self.last_received, now).ms() as u32,
            past_silence_ms: self.own_past_silence(now).map(|(length, ago)| (length.ms() as u32, ago.ms() as u32)),
        }
    }

    /// Ignores a report that a later one has overtaken. If the report ends a sample of loss, returns the share of the
    /// sample's datagrams that are missing, and their number.
    pub(super) fn on_report(&mut self, report: LinkReport, now: Time) -> Option<(f64, u64)> {
        if self.counts.back().is_some_and(|(last, _)| report.datagrams_sent <= *last) {
            return None;
        }
        let counts = (report.datagrams_sent, self.datagrams[1]);
        push_bounded(&mut self.counts, counts, REPORTS);
        (self.peer_report, self.last_report) = (report, now);
        let earlier = *self.loss_sampled.get_or_insert(counts);
        let sent = Some(counts.0 - earlier.0).filter(|sent| *sent >= MIN_LOSS_SAMPLE)?;
        self.loss_sampled = Some(counts);
        Some(((1.0 - (counts.1 - earlier.1) as f64 / sent as f64).max(0.0), sent))
    }

    /// At a client, takes the round trip of one ping.
    pub(super) fn on_round_trip(&mut self, round_trip: Time) {
        push_bounded(&mut self.pings, round_trip, JITTER_PINGS);
        self.pongs += 1;
        let mut buffer = [Time::ZERO; MEDIAN_PINGS];
        let latest = self.copy_latest_pings(&mut buffer);
        let median_us = to_us(*latest.select_nth_unstable(latest.len() / 2).1);
        let is_fresh = self.pongs > JITTER_STEP && !self.pongs.is_multiple_of(JITTER_STEP);
        let jitter_us = self.round_trip.filter(|_| is_fresh).map_or_else(|| to_us(self.jitter()), |it| it.jitter_us);
        self.adopt_round_trip(Some(RoundTrip { median_us, jitter_us }));
    }

    fn jitter(&self) -> Time {
        let mut buffer = [Time::ZERO; JITTER_PINGS];
        let samples = self.copy_latest_pings(&mut buffer);
        let tail = samples.len() / 20;
        let low = *samples.select_nth_unstable(tail).1;
        *samples.select_nth_unstable(samples.len() - 1 - tail).1 - low
    }

    fn copy_latest_pings<'a>(&self, buffer: &'a mut [Time]) -> &'a mut [Time] {
        for (copy, ping) in buffer.iter_mut().zip(self.pings.iter().rev()) {
            *copy = *ping;
        }
        let length = buffer.len().min(self.pings.len());
        &mut buffer[..length]
    }

    /// At the host, takes the client's own figures.
    pub(super) fn adopt_round_trip(&mut self, measured: Option<RoundTrip>) {
        self.round_trip = measured;
        if let Some(median) = measured.map(|it| from_us(it.median_us)) {
            self.least_round_trip = Some(self.least_round_trip.map_or(median, |least| least.min(median)));
        }
    }

    #[inline]
    pub(super) fn least_round_trip(&self) -> Time {
        self.least_round_trip.unwrap_or(INITIAL_ROUND_TRIP)
    }

    pub(super) fn round_trip(&self) -> Option<RoundTrip> {
        self.round_trip
    }

    pub(super) fn update_rates(&mut self, now: Time) {
        let (since, earlier) = self.rates_updated;
        if now - since >= RATE_WINDOW {
            self.bytes_per_s = [0, 1].map(|way| (self.bytes[way] - earlier[way]) as f64 / (now - since).secs());
            self.rates_updated = (now, self.bytes);
        }
    }

    pub(super) fn figures(&self, node: NodeId, now: Time, ping_pause: Time) -> PeerFigures {
        PeerFigures {
            node,
            round_trip: self.round_trip.map(|it| from_us(it.median_us)),
            jitter: self.round_trip.map(|it| from_us(it.jitter_us)),
            loss: self.loss(),
            sent_loss: self.peer_report.loss.map(|parts| f64::from(parts) / f64::from(u16::MAX)),
            silence: self.silence(now, ping_pause),
            past_silence: self.own_past_silence(now).max(self.reported_past_silence(now)),
            bytes: self.bytes,
            bytes_per_s: self.bytes_per_s,
        }
    }

    fn silence(&self, now: Time, ping_pause: Time) -> Option<Time> {
        let quiet = self.gap_since(self.last_received, now).max(Time::from_ms(self.peer_report.quiet_ms.into()));
        let longer_than = |pauses: f64, gap: Time| (gap.secs() > pauses * ping_pause.secs()).then_some(gap);
        longer_than(PAUSES_UNTIL_SILENT, quiet)
            .or(longer_than(PAUSES_UNTIL_UNANSWERED, self.gap_since(self.last_report, now)))
    }

    fn own_past_silence(&self, now: Time) -> Option<(Time, Time)> {
        let (length, ended) = self.past_silence?;
        (now - ended <= SILENCE_MEMORY).then_some((length, now - ended))
    }

    fn reported_past_silence(&self, now: Time) -> Option<(Time, Time)> {
        let (length_ms, ago_ms) = self.peer_report.past_silence_ms?;
        let ago = Time::from_ms(ago_ms.into()) + (now - self.last_report);
        (ago <= SILENCE_MEMORY).then_some((Time::from_ms(length_ms.into()), ago))
    }

    /// Datagrams overtake each other, so the number that are missing at a report rises and falls. Only a rise that lasts
    /// is loss: from the most that were missing at the first few reports, to the fewest at the last few.
    fn loss(&self) -> Option<f64> {
        let reports = Some(self.counts.len()).filter(|reports| *reports > 1)?;
        let few = (reports / 3).clamp(1, REPORTS_UNTIL_LOST);
        let missing = self.counts.iter().map(|(sent, arrived)| i128::from(*sent) - i128::from(*arrived));
        let lost = missing.clone().rev().take(few).min()? - missing.take(few).max()?;
        let sent = self.counts[reports - few].0 - self.counts[few - 1].0;
        Some((lost as f64 / sent as f64).clamp(0.0, 1.0))
    }
}

/// Appends an item, and drops the oldest past `capacity` items.
fn push_bounded<T>(memory: &mut VecDeque<T>, item: T, capacity: usize) {
    memory.drain(..(memory.len() + 1).saturating_sub(capacity));
    memory.push_back(item);
}
