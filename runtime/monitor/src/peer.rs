//! The figures of a connection to another node, and a classification of its quality.

use std::cmp::Reverse;
use std::time::Duration;

use serde::Serialize;

/// A connection counts as lossy from this loss, in either direction.
const LOSS_THRESHOLD: f64 = 0.02;
/// A connection counts as slow from this round trip.
const ROUND_TRIP_THRESHOLD: Duration = Duration::from_millis(200);
/// A connection counts as jittery from this spread of the round trips.
const JITTER_THRESHOLD: Duration = Duration::from_millis(100);

/// The connection to another node.
#[derive(Debug, Clone)]
pub struct PeerSnapshot {
    /// The other node's name.
    pub name: String,
    /// The round trip, once it has been measured.
    pub round_trip: Option<Duration>,
    /// The spread of the round trips of the last minute, from their 5th percentile to their 95th.
    pub jitter: Option<Duration>,
    /// The share of the peer's datagrams that did not arrive here, once that has been measured.
    pub loss: Option<f64>,
    /// The share of the datagrams sent to the peer that did not arrive there, once that has been measured.
    pub sent_loss: Option<f64>,
    /// How long nothing has got through in one of the directions, if that is longer than usual.
    pub silence: Option<Duration>,
    /// The length of the last silence and how long ago it ended, if it ended within the last minute.
    pub past_silence: Option<(Duration, Duration)>,
    /// Bytes sent to the peer since it connected.
    pub sent_bytes: u64,
    /// Bytes received from the peer since it connected.
    pub received_bytes: u64,
    /// The recent rate of sending to the peer.
    pub sent_bytes_per_s: f64,
    /// The recent rate of receiving from the peer.
    pub received_bytes_per_s: f64,
}

/// A connection's worst problem, if it has any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PeerCondition {
    Silent,
    Lossy,
    Jittery,
    Slow,
    Interrupted,
    Unmeasured,
    Good,
}

impl PeerSnapshot {
    /// Sorts peers so that the worst connections come first. Peers that do about equally well keep their order.
    pub fn sort_worst_first(peers: &mut [Self]) {
        peers.sort_by_key(|peer| {
            let (condition, [loss, jitter, round_trip]) = (peer.condition(), peer.severities());
            let is_troubled = !matches!(condition, PeerCondition::Unmeasured | PeerCondition::Good);
            let interruption = peer.past_silence.map_or(0.0, |(length, _)| length.as_secs_f64());
            // The steps are coarse, so that noise does not shuffle the list.
            let steps = (loss.max(jitter).max(round_trip).max(interruption) * 4.0) as u64;
            Reverse((peer.silence.map(|it| it.as_secs()), is_troubled, condition == PeerCondition::Unmeasured, steps))
        });
    }

    pub(crate) fn condition(&self) -> PeerCondition {
        let [loss, jitter, round_trip] = self.severities();
        if self.silence.is_some() {
            PeerCondition::Silent
        } else if loss >= jitter.max(round_trip).max(1.0) {
            PeerCondition::Lossy
        } else if jitter >= round_trip.max(1.0) {
            PeerCondition::Jittery
        } else if round_trip >= 1.0 {
            PeerCondition::Slow
        } else if self.past_silence.is_some() {
            PeerCondition::Interrupted
        } else if self.round_trip.is_none() || self.loss.is_none() || self.sent_loss.is_none() {
            PeerCondition::Unmeasured
        } else {
            PeerCondition::Good
        }
    }

    /// The worse direction's loss, the jitter and the round trip, each as a multiple of its threshold.
    fn severities(&self) -> [f64; 3] {
        let loss = self.loss.unwrap_or_default().max(self.sent_loss.unwrap_or_default());
        let jitter = self.jitter.unwrap_or_default().div_duration_f64(JITTER_THRESHOLD);
        [loss / LOSS_THRESHOLD, jitter, self.round_trip.unwrap_or_default().div_duration_f64(ROUND_TRIP_THRESHOLD)]
    }
}
