use plugsync_workspace_model::Time;

use crate::{Context, Timer};

const PAUSE: Time = Time::from_ms(10.0);

/// Keeps the repairs of a prediction apart, so that a burst of messages costs two of them and not one each.
pub(crate) struct Throttle {
    timer: Timer,
    open_from: Time,
    has_alarm: bool,
}

impl Throttle {
    pub(crate) fn new(timer: Timer) -> Self {
        Self { timer, open_from: Time::MIN, has_alarm: false }
    }

    /// Whether a repair may run now. If not, the timer fires when it may.
    pub(crate) fn admits(&mut self, cx: &mut Context<'_>) -> bool {
        let is_open = cx.now() >= self.open_from;
        if is_open {
            (self.open_from, self.has_alarm) = (cx.now() + PAUSE, false);
        } else if !std::mem::replace(&mut self.has_alarm, true) {
            cx.set_timer(self.open_from, self.timer);
        }
        is_open
    }
}
