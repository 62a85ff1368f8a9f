//! The connection to another node, and whether its player suffers from it.

use std::cmp::Reverse;
use std::time::Duration;

use serde::Serialize;

/// From this loss in either direction, a connection is lossy.
const NOTABLE_LOSS: f64 = 0.02;
/// From this round trip, a connection is slow.
const NOTABLE_ROUND_TRIP: Duration = Duration::from_millis(200);

/// The connection to another node.
#[derive(Debug, Clone)]
pub struct PeerSnapshot {
    /// The other node's name.
    pub name: String,
    /// The round trip, once it has been measured.
    pub round_trip: Option<Duration>,
    /// The share of its datagrams that did not arrive, once that has been measured.
    pub loss: Option<f64>,
    /// The same share of the datagrams that were sent to it.
    pub sent_loss: Option<f64>,
    /// How long nothing has got through in one of the directions, if that is longer than usual.
    pub silence: Option<Duration>,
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
    Slow,
    Unmeasured,
    Good,
}

impl PeerSnapshot {
    /// Sorts peers so that those who suffer most come first. Peers that do about equally well keep their order.
    pub fn sort_worst_first(peers: &mut [Self]) {
        peers.sort_by_key(|peer| {
            let (condition, [loss, round_trip]) = (peer.condition(), peer.severities());
            let is_troubled = matches!(condition, Condition::Lossy | Condition::Slow);
            // The steps are coarse, so that noise does not shuffle the list.
            let steps = (loss.max(round_trip) * 4.0) as u64;
            Reverse((peer.silence.map(|it| it.as_secs()), is_troubled, condition == Condition::Unmeasured, steps))
        });
    }

    pub(crate) fn condition(&self) -> Condition {
        let [loss, round_trip] = self.severities();
        if self.silence.is_some() {
            Condition::Silent
        } else if loss >= round_trip.max(1.0) {
            Condition::Lossy
        } else if round_trip >= 1.0 {
            Condition::Slow
        } else if self.round_trip.is_none() || self.loss.is_none() || self.sent_loss.is_none() {
            Condition::Unmeasured
        } else {
            Condition::Good
        }
    }

    /// The worse direction's loss, and the round trip, each as a multiple of what is notable.
    fn severities(&self) -> [f64; 2] {
        let loss = self.loss.unwrap_or_default().max(self.sent_loss.unwrap_or_default());
        [loss / NOTABLE_LOSS, self.round_trip.unwrap_or_default().div_duration_f64(NOTABLE_ROUND_TRIP)]
    }
}
