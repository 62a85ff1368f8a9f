//! Whether a guest still reads what the host sends it.

use plugsync_workspace_model::Time;

pub(super) struct Heartbeat {
    /// When the guest last showed that it reads.
    answered: Time,
    /// The same, but later by as long as the guest's own backlog may be holding its next answer up.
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

    /// Whether that is the time of the open challenge.
    pub(super) fn awaits(&self, sent: Time) -> bool {
        self.challenge == Some(sent)
    }

    /// Learns that the guest is reading a backlog, behind which the open challenge may still wait.
    pub(super) fn hear_progress(&mut self, now: Time) {
        (self.answered, self.silent_since) = (now, now);
    }

    /// Learns how long a reliable message from the guest has been under way. An answer would take as long.
    ///
    /// So a long upload excuses a late answer, but a guest that only keeps sending gains nothing.
    pub(super) fn hear_delay(&mut self, delay: Time, now: Time) {
        self.silent_since = self.silent_since.max(now.min(self.answered + delay));
    }
}
