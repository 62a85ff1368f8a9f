//! Whether a client still reads what the host sends it.

use plugsync_workspace_model::Time;

use crate::clock::USUAL_PAUSE;

/// How long after an answer the next challenge goes out, unless the time-out is short or the clients are many.
const CHALLENGE_PAUSE: Time = Time::from_secs(1.0);
/// The pause between heartbeats is at least this for each client, so that heartbeats never cost more than the game.
const PAUSE_PER_CLIENT: Time = Time::from_ms(2.0);

/// The pause between pings that a host with this many clients asks for.
pub fn ping_pause(clients: usize, timeout: Time) -> Time {
    adjusted(USUAL_PAUSE, clients, timeout)
}

pub(super) fn challenge_pause(clients: usize, timeout: Time) -> Time {
    adjusted(CHALLENGE_PAUSE, clients, timeout)
}

/// A pause shrinks with a short time-out, and grows with the number of clients.
fn adjusted(usual: Time, clients: usize, timeout: Time) -> Time {
    let for_the_crowd = (PAUSE_PER_CLIENT.nanos() * clients as i64).min(timeout.nanos() / 3);
    Time::from_nanos(usual.nanos().min(timeout.nanos() / 10).max(for_the_crowd))
}

pub(super) struct Heartbeat {
    /// When the client last showed that it reads.
    answered: Time,
    /// `answered`, plus the time for which the client's own backlog may be delaying its next answer.
    silent_since: Time,
    /// When the challenge was sent that it has yet to answer.
    challenge: Option<Time>,
}

impl Heartbeat {
    pub(super) fn new(now: Time) -> Self {
        Self { answered: now, silent_since: now, challenge: None }
    }

    pub(super) fn silence(&self, now: Time) -> Time {
        now - self.silent_since
    }

    /// Returns whether to send a challenge now.
    pub(super) fn challenge_after(&mut self, pause: Time, now: Time) -> bool {
        let is_due = self.challenge.is_none() && now - self.answered >= pause;
        if is_due {
            self.challenge = Some(now);
        }
        is_due
    }

    /// Whether `sent` is the time of the unanswered challenge.
    pub(super) fn awaits(&self, sent: Time) -> bool {
        self.challenge == Some(sent)
    }

    /// Learns that the client is reading a backlog, behind which the unanswered challenge may still wait.
    pub(super) fn on_progress(&mut self, now: Time) {
        (self.answered, self.silent_since) = (now, now);
    }

    /// Learns how long a reliable message from the client took to arrive. An answer would take as long.
    ///
    /// So a long upload excuses a late answer, but a client that only keeps sending gains nothing.
    pub(super) fn on_delay(&mut self, delay: Time, now: Time) {
        self.silent_since = self.silent_since.max(now.min(self.answered + delay));
    }
}
