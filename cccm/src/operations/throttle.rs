use plugsync_workspace_model::Time;

use crate::{Context, Timer};

const MIN_GAP: Time = Time::from_ms(10.0);

/// Spaces out the repairs of a prediction, so that a burst of messages costs two repairs and not one for each message.
pub(crate) struct RepairThrottle {
    timer: Timer,
    allowed_from: Time,
    is_timer_set: bool,
}

impl RepairThrottle {
    pub(crate) fn new(timer: Timer) -> Self {
        Self { timer, allowed_from: Time::MIN, is_timer_set: false }
    }

    /// Whether a repair may run now. If it may not, the timer is set for when it may.
    pub(crate) fn admits(&mut self, cx: &mut Context<'_>) -> bool {
        let is_allowed = cx.now() >= self.allowed_from;
        if is_allowed {
            self.allowed_from = cx.now() + MIN_GAP;
            self.is_timer_set = false;
        } else if !std::mem::replace(&mut self.is_timer_set, true) {
            cx.set_timer(self.allowed_from, self.timer);
        }
        is_allowed
    }
}
