//! Whether a client is still there, and still reads what the host sends it.

use plugsync_workspace_model::Time;

use crate::clock::{USUAL_PAUSE, idle_pause};
use crate::session::peer_connection::{PeerConnection, Pings};

/// The pause between pings is at least this for each client, so that heartbeats never cost more than the game.
const PAUSE_PER_CLIENT: Time = Time::from_ms(2.0);
/// Pings that only refresh the host's figures of a link can be this much rarer.
const PAUSES_BEHIND_GATEWAY: usize = 10;
/// Feedback shows whether a client reads for this many pauses between challenges. Later feedback may be waiting behind
/// the client's own upload.
const FEEDBACK_LIFETIME_PAUSES: i64 = 3;

/// The pause between pings that a host with this many clients asks for. It shrinks with a short time-out, and grows
/// with the number of clients.
pub fn ping_pause(clients: usize, timeout: Time) -> Time {
    let for_the_crowd = crowd_pause(clients).min(max_ping_pause(timeout));
    USUAL_PAUSE.min(Time::from_nanos(timeout.nanos() / 10)).max(for_the_crowd)
}

/// With a longer pause, one lost ping could end a connection.
pub(in crate::session) fn max_ping_pause(timeout: Time) -> Time {
    Time::from_nanos(timeout.nanos() / 3)
}

/// The pause at which the host's heartbeats cost the same for any number of clients.
fn crowd_pause(clients: usize) -> Time {
    Time::from_nanos(PAUSE_PER_CLIENT.nanos() * clients as i64)
}

/// The pause between a player's pings to the host, if the crowd is so large that gateways must answer the others.
pub(super) fn pause_behind_gateway(clients: usize, timeout: Time) -> Option<Time> {
    (crowd_pause(clients) > max_ping_pause(timeout)).then(|| crowd_pause(clients * PAUSES_BEHIND_GATEWAY))
}

fn feedback_lifetime(pause: Time, timeout: Time) -> Time {
    Time::from_nanos(idle_pause(pause, timeout).nanos().saturating_mul(FEEDBACK_LIFETIME_PAUSES))
}

pub(super) struct ReadCheck {
    /// When the client connected or was admitted.
    since: Time,
    challenged: Time,
    /// When feedback last arrived, and since when it has kept arriving.
    last_feedback: Time,
    reporting_since: Time,
    /// Whether that feedback showed that the client has something to read, and has not read it.
    is_stuck: bool,
}

impl ReadCheck {
    pub(super) fn new(now: Time) -> Self {
        Self { since: now, challenged: now, last_feedback: now, reporting_since: now, is_stuck: false }
    }

    /// Returns whether the client is due something to read, so that its next feedback shows whether it does.
    pub(super) fn challenge(&mut self, pause: Time, timeout: Time, now: Time) -> bool {
        // Pings come a little early or late, and one that is early must not put the challenge off by a whole pause.
        let is_due = (now - self.challenged).secs() >= 0.75 * idle_pause(pause, timeout).secs();
        if is_due {
            self.challenged = now;
        }
        is_due
    }

    pub(super) fn on_feedback(&mut self, peer: &PeerConnection, pause: Time, timeout: Time, now: Time) {
        if now - std::mem::replace(&mut self.last_feedback, now) > feedback_lifetime(pause, timeout) {
            self.reporting_since = now;
        }
        self.is_stuck = peer.outgoing.waiting_since().is_some_and(|since| since < now);
    }

    /// How long a client has been trying to be admitted.
    pub(super) fn age(&self, now: Time) -> Time {
        now - self.since
    }

    /// How long an admitted client has sent nothing, or has read nothing.
    pub(super) fn silence(&self, peer: &PeerConnection, pause: Time, timeout: Time, now: Time) -> Time {
        let one_way = Time::from_nanos(peer.stats.least_round_trip().nanos() / 2).min(pause);
        let silent_since = match peer.outgoing.waiting_since() {
            _ if peer.pings == Pings::Always => peer.last_received,
            // The client's gateway finds out if it falls silent.
            unread_since => unread_since.unwrap_or(now).max(peer.last_received),
        };
        let quiet = now - silent_since + one_way;
        let is_stuck = self.is_stuck && now - self.last_feedback <= feedback_lifetime(pause, timeout);
        match peer.outgoing.waiting_since().filter(|_| is_stuck) {
            // The client may have stopped reading at any time since the challenge before.
            Some(since) => quiet.max(now - since.max(self.reporting_since) + idle_pause(pause, timeout)),
            None => quiet,
        }
    }
}
