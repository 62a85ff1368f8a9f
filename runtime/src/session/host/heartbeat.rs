//! Whether a client still reads what the host sends it.

use plugsync_workspace_model::Time;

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
