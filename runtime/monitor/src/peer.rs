//! The connection to another node, and whether its player suffers from it.

use std::cmp::Reverse;
use std::time::Duration;

use serde::Serialize;

/// From this loss in either direction, a connection is lossy.
const NOTABLE_LOSS: f64 = 0.02;
/// From this round trip, a connection is slow.
const NOTABLE_ROUND_TRIP: Duration = Duration::from_millis(200);
/// From this spread of the round trips, a connection is jittery.
const NOTABLE_JITTER: Duration = Duration::from_millis(100);

/// The connection to another node.
#[derive(Debug, Clone)]
pub struct PeerSnapshot {
    /// The other node's name.
    pub name: String,
    /// The round trip, once it has been measured.
    pub round_trip: Option<Duration>,
    /// The spread of the round trips of the last minute, from their 5th percentile to their 95th.
    pub jitter: Option<Duration>,
    /// The share of its datagrams that did not arrive, once that has been measured.
    pub loss: Option<f64>,
    /// The same share of the datagrams that were sent to it.
    pub sent_loss: Option<f64>,
    /// How long nothing has got through in one of the directions, if that is longer than usual.
    pub silence: Option<Duration>,
    /// How long its last silence lasted, and how long ago that ended, if within a minute.
    pub past_silence: Option<(Duration, Duration)>,
    /// Bytes sent to it since it connected.
    pub sent_bytes: u64,
    /// Bytes received from it since it connected.
    pub received_bytes: u64,
    /// The recent rate of sending to it.
    pub sent_bytes_per_s: f64,
    /// The recent rate of receiving from it.
    pub received_bytes_per_s: f64,
}

/// What is most wrong with a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Condition {
    Silent,
    Lossy,
    Jittery,
    Slow,
    Interrupted,
    Unmeasured,
    Good,
}

impl PeerSnapshot {
    /// Sorts peers so that those who suffer most come first. Peers that do about equally well keep their order.
    pub fn sort_worst_first(peers: &mut [Self]) {
        peers.sort_by_key(|peer| {
            let (condition, [loss, jitter, round_trip]) = (peer.condition(), peer.severities());
            let is_troubled = !matches!(condition, Condition::Unmeasured | Condition::Good);
            let interruption = peer.past_silence.map_or(0.0, |(length, _)| length.as_secs_f64());
            // The steps are coarse, so that noise does not shuffle the list.
            let steps = (loss.max(jitter).max(round_trip).max(interruption) * 4.0) as u64;
            Reverse((peer.silence.map(|it| it.as_secs()), is_troubled, condition == Condition::Unmeasured, steps))
        });
    }

    pub(crate) fn condition(&self) -> Condition {
        let [loss, jitter, round_trip] = self.severities();
        if self.silence.is_some() {
            Condition::Silent
        } else if loss >= jitter.max(round_trip).max(1.0) {
            Condition::Lossy
        } else if jitter >= round_trip.max(1.0) {
            Condition::Jittery
        } else if round_trip >= 1.0 {
            Condition::Slow
        } else if self.past_silence.is_some() {
            Condition::Interrupted
        } else if self.round_trip.is_none() || self.loss.is_none() || self.sent_loss.is_none() {
            Condition::Unmeasured
        } else {
            Condition::Good
        }
    }

    /// The worse direction's loss, the jitter and the round trip, each as a multiple of what is notable.
    fn severities(&self) -> [f64; 3] {
        let loss = self.loss.unwrap_or_default().max(self.sent_loss.unwrap_or_default());
        let jitter = self.jitter.unwrap_or_default().div_duration_f64(NOTABLE_JITTER);
        [loss / NOTABLE_LOSS, jitter, self.round_trip.unwrap_or_default().div_duration_f64(NOTABLE_ROUND_TRIP)]
    }
}
