//! Whether a client is still there, and still reads what the host sends it.

use plugsync_workspace_model::Time;

use crate::clock::{USUAL_PAUSE, idle_pause};
use crate::session::peer_connection::PeerConnection;

/// The pause between pings is at least this for each client, so that heartbeats never cost more than the game.
const PAUSE_PER_CLIENT: Time = Time::from_ms(2.0);
/// Feedback shows whether a client reads for this many pauses between challenges. Later feedback may be waiting behind
/// the client's own upload.
const FEEDBACK_LIFETIME_PAUSES: i64 = 3;

/// The pause between pings that a host with this many clients asks for. It shrinks with a short time-out, and grows
/// with the number of clients.
pub fn ping_pause(clients: usize, timeout: Time) -> Time {
    let for_the_crowd = (PAUSE_PER_CLIENT.nanos() * clients as i64).min(timeout.nanos() / 3);
    Time::from_nanos(USUAL_PAUSE.nanos().min(timeout.nanos() / 10).max(for_the_crowd))
}

pub(super) struct ReadCheck {
    /// When the client connected or was admitted.
    since: Time,
    challenged: Time,
    /// When feedback last showed that the client has something to read and has not read it.
    found_stuck: Option<Time>,
}

impl ReadCheck {
    pub(super) fn new(now: Time) -> Self {
        Self { since: now, challenged: now, found_stuck: None }
    }

    /// Returns whether to give the client something to read now, so that its next feedback shows whether it does.
    pub(super) fn challenge(&mut self, pause: Time, timeout: Time, now: Time) -> bool {
        // Pings come a little early or late, and one that is early must not put the challenge off by a whole pause.
        let is_due = (now - self.challenged).secs() >= 0.75 * idle_pause(pause, timeout).secs();
        if is_due {
            self.challenged = now;
        }
        is_due
    }

    pub(super) fn on_feedback(&mut self, peer: &PeerConnection, now: Time) {
        self.found_stuck = peer.outgoing.waiting_since().filter(|since| *since < now).map(|_| now);
    }

    /// How long a client has been trying to be admitted.
    pub(super) fn age(&self, now: Time) -> Time {
        now - self.since
    }

    /// How long an admitted client has sent nothing, or has read nothing.
    pub(super) fn silence(&self, peer: &PeerConnection, pause: Time, timeout: Time, now: Time) -> Time {
        let between_challenges = idle_pause(pause, timeout);
        let lifetime = Time::from_nanos(between_challenges.nanos().saturating_mul(FEEDBACK_LIFETIME_PAUSES));
        let is_stuck = self.found_stuck.is_some_and(|found| now - found <= lifetime);
        // The client may have stopped reading at any time since the challenge before.
        let unread = peer.outgoing.waiting_since().filter(|_| is_stuck).map(|since| now - since + between_challenges);
        (now - peer.last_received).max(unread.unwrap_or_default())
    }
}
