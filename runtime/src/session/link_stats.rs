//! How a connection is doing, in both directions.
//!
//! Only a receiver knows what has arrived, so each ping and pong carries a [`LinkReport`], as RTCP's receiver reports do.

use std::collections::VecDeque;

use plugsync_cccm::Delivery;
use plugsync_workspace_model::{NodeId, Time};
use serde::{Deserialize, Serialize};

const ROUND_TRIPS: usize = 9;
/// Loss is measured over this many of the peer's reports: some ten seconds.
const REPORTS: usize = 20;
const RATE_WINDOW: Time = Time::from_secs(1.0);
/// A gap counts as silence after this many pauses between pings, so that one lost ping is only a loss.
const PAUSES_UNTIL_SILENT: f64 = 2.5;
/// A guest whose pings are all lost still gets the game's messages, but no pong. This many are seldom lost by chance.
const PAUSES_UNTIL_UNANSWERED: f64 = 6.5;

/// How the connection to one node is doing. Bytes are those of messages, without the transport's own.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PeerFigures {
    /// The node at its other end.
    pub node: NodeId,
    /// The median round trip of the guest's last nine pings. They are datagrams, so no retransmission is in it.
    pub round_trip: Option<Time>,
    /// The share of its datagrams in the last ten seconds that did not arrive.
    pub loss: Option<f64>,
    /// The same share of the datagrams that were sent to it, as it has last reported.
    pub sent_loss: Option<f64>,
    /// How long nothing has got through in one of the directions, if that is longer than a lost ping explains.
    pub silence: Option<Time>,
    /// All that was sent to it, and all that was received from it.
    pub bytes: [u64; 2],
    /// The same for the last second.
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
}

pub(super) struct LinkStats {
    /// Sent, and received.
    bytes: [u64; 2],
    datagrams: [u64; 2],
    bytes_per_s: [f64; 2],
    /// When the rates were last updated, and the bytes until then.
    rates_updated: (Time, [u64; 2]),
    last_received: Time,
    last_report: Time,
    round_trips: VecDeque<Time>,
    /// How many datagrams the peer said that it had sent, and how many had arrived by then.
    counts: VecDeque<(u64, u64)>,
    peer_report: LinkReport,
}

impl LinkStats {
    pub(super) fn new(now: Time) -> Self {
        let (bytes, datagrams, bytes_per_s, round_trips, counts, peer_report) = Default::default();
        Self {
            bytes,
            datagrams,
            bytes_per_s,
            rates_updated: (now, bytes),
            last_received: now,
            last_report: now,
            round_trips,
            counts,
            peer_report,
        }
    }

    pub(super) fn count_sent(&mut self, delivery: Delivery, bytes: usize) {
        self.bytes[0] += bytes as u64;
        self.datagrams[0] += u64::from(delivery == Delivery::Datagram);
    }

    pub(super) fn count_received(&mut self, delivery: Delivery, bytes: usize, now: Time) {
        self.bytes[1] += bytes as u64;
        self.datagrams[1] += u64::from(delivery == Delivery::Datagram);
        self.last_received = now;
    }

    pub(super) fn report(&self, now: Time) -> LinkReport {
        LinkReport {
            datagrams_sent: self.datagrams[0],
            loss: self.loss().map(|share| (share * f64::from(u16::MAX)).round() as u16),
            quiet_ms: (now - self.last_received).ms() as u32,
        }
    }

    /// Ignores a report that a later one has overtaken.
    pub(super) fn hear_report(&mut self, report: LinkReport, now: Time) {
        if self.counts.back().is_none_or(|(last, _)| report.datagrams_sent > *last) {
            remember(&mut self.counts, (report.datagrams_sent, self.datagrams[1]), REPORTS);
            (self.peer_report, self.last_report) = (report, now);
        }
    }

    /// At a guest, takes the round trip of one ping.
    pub(super) fn hear_round_trip(&mut self, round_trip: Time) {
        remember(&mut self.round_trips, round_trip, ROUND_TRIPS);
    }

    /// At the host, takes the guest's own median. The host's challenges go reliably, so timing those would count repairs.
    pub(super) fn adopt_round_trip(&mut self, median: Option<Time>) {
        self.round_trips.clear();
        self.round_trips.extend(median.filter(|time| *time >= Time::ZERO));
    }

    pub(super) fn round_trip(&self) -> Option<Time> {
        let mut sorted = Vec::from(self.round_trips.clone());
        sorted.sort_unstable();
        sorted.get(sorted.len() / 2).copied()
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
            round_trip: self.round_trip(),
            loss: self.loss(),
            sent_loss: self.peer_report.loss.map(|parts| f64::from(parts) / f64::from(u16::MAX)),
            silence: self.silence(now, ping_pause),
            bytes: self.bytes,
            bytes_per_s: self.bytes_per_s,
        }
    }

    fn silence(&self, now: Time, ping_pause: Time) -> Option<Time> {
        let quiet = (now - self.last_received).max(Time::from_ms(self.peer_report.quiet_ms.into()));
        let longer_than = |pauses: f64, gap: Time| (gap.secs() > pauses * ping_pause.secs()).then_some(gap);
        longer_than(PAUSES_UNTIL_SILENT, quiet).or(longer_than(PAUSES_UNTIL_UNANSWERED, now - self.last_report))
    }

    fn loss(&self) -> Option<f64> {
        let (first, last) = self.counts.front().zip(self.counts.back()).filter(|(first, last)| last.0 > first.0)?;
        Some((1.0 - (last.1 - first.1) as f64 / (last.0 - first.0) as f64).max(0.0))
    }
}

fn remember<T>(memory: &mut VecDeque<T>, item: T, most: usize) {
    memory.drain(..(memory.len() + 1).saturating_sub(most));
    memory.push_back(item);
}
