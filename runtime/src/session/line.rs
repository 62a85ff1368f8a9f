//! One connection, and how it is doing.

use std::collections::VecDeque;

use plugsync_cccm::Delivery;
use plugsync_workspace_model::{NodeId, Time};

use super::fragments::{Progress, Reassembly};
use super::{ChannelBinding, Connection};

const ROUND_TRIPS: usize = 9;
/// Loss is reckoned over this many of the peer's counts: some ten seconds.
const COUNTS: usize = 20;
const RATE_WINDOW: Time = Time::from_secs(1.0);

/// How the connection to one node is doing. Bytes are those of messages, without the transport's own.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct PeerFigures {
    /// The node at its other end.
    pub node: NodeId,
    /// The median of the last nine round trips.
    pub round_trip: Option<Time>,
    /// The share of its datagrams in the last ten seconds that did not arrive.
    pub loss: Option<f64>,
    /// All that was sent to it, and all that was received from it.
    pub bytes: [u64; 2],
    /// The same for the last second.
    pub bytes_per_s: [f64; 2],
}

pub(super) struct Line {
    pub(super) connection: Connection,
    /// If it runs through a gateway: the connection to that, and its number there.
    pub(super) gateway: Option<(Connection, u64)>,
    pub(super) binding: Option<ChannelBinding>,
    pub(super) reassembly: Reassembly,
    pub(super) progress: Progress,
    /// Sent, and received.
    bytes: [u64; 2],
    datagrams: [u64; 2],
    bytes_per_s: [f64; 2],
    /// When the rates were last reckoned, and the bytes until then.
    reckoned: (Time, [u64; 2]),
    round_trips: VecDeque<Time>,
    /// How many datagrams the peer said that it had sent, and how many had arrived by then.
    counts: VecDeque<(u64, u64)>,
}

impl Line {
    pub(super) fn new(connection: Connection, now: Time) -> Self {
        let (bytes, datagrams, bytes_per_s, round_trips, counts) = Default::default();
        Self {
            connection,
            gateway: None,
            binding: None,
            reassembly: Reassembly::default(),
            progress: Progress::reported_at(now),
            bytes,
            datagrams,
            bytes_per_s,
            reckoned: (now, bytes),
            round_trips,
            counts,
        }
    }

    pub(super) fn count_sent(&mut self, delivery: Delivery, bytes: usize) {
        self.bytes[0] += bytes as u64;
        self.datagrams[0] += u64::from(delivery == Delivery::Datagram);
    }

    pub(super) fn count_received(&mut self, delivery: Delivery, bytes: usize) {
        self.bytes[1] += bytes as u64;
        self.datagrams[1] += u64::from(delivery == Delivery::Datagram);
    }

    pub(super) fn datagrams_sent(&self) -> u64 {
        self.datagrams[0]
    }

    pub(super) fn hear_count(&mut self, datagrams: u64) {
        if self.counts.back().is_none_or(|(last, _)| datagrams > *last) {
            remember(&mut self.counts, (datagrams, self.datagrams[1]), COUNTS);
        }
    }

    pub(super) fn hear_round_trip(&mut self, round_trip: Time) {
        remember(&mut self.round_trips, round_trip, ROUND_TRIPS);
    }

    pub(super) fn reckon_rates(&mut self, now: Time) {
        let (since, earlier) = self.reckoned;
        if now - since >= RATE_WINDOW {
            self.bytes_per_s = [0, 1].map(|way| (self.bytes[way] - earlier[way]) as f64 / (now - since).secs());
            self.reckoned = (now, self.bytes);
        }
    }

    pub(super) fn figures(&self, node: NodeId) -> PeerFigures {
        let mut round_trips = Vec::from(self.round_trips.clone());
        round_trips.sort_unstable();
        let span = self.counts.front().zip(self.counts.back()).filter(|(first, last)| last.0 > first.0);
        PeerFigures {
            node,
            round_trip: round_trips.get(round_trips.len() / 2).copied(),
            loss: span.map(|(first, last)| (1.0 - (last.1 - first.1) as f64 / (last.0 - first.0) as f64).max(0.0)),
            bytes: self.bytes,
            bytes_per_s: self.bytes_per_s,
        }
    }
}

fn remember<T>(memory: &mut VecDeque<T>, item: T, most: usize) {
    memory.drain(..(memory.len() + 1).saturating_sub(most));
    memory.push_back(item);
}
