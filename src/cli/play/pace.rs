//! Keeps the virtual clock in step with the wall clock.

use std::time::{Duration, Instant};

use plugsync_workspace_model::Time;

const STEP: Time = Time::from_ms(2.0);
/// How long the game may keep the thread from the web server.
const MAX_BUSY_TIME: Duration = Duration::from_millis(20);
/// Lag behind the wall clock beyond this is dropped, so that a slow computer gets a slow game, and not one that races
/// to catch up.
const MAX_LAG: Time = Time::from_ms(100.0);
/// How long the game is reported as behind after time was dropped.
const BEHIND_REPORTED_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Pacer {
    now: Time,
    due: Time,
    last_catch_up: Option<Instant>,
    last_drop: Option<Instant>,
}

impl Pacer {
    pub(super) fn now(&self) -> Time {
        self.now
    }

    pub(super) fn is_behind(&self) -> bool {
        self.last_drop.is_some_and(|at| at.elapsed() < BEHIND_REPORTED_FOR)
    }

    /// Runs the game up to the present, or as far as it gets within [`MAX_BUSY_TIME`].
    pub(super) fn catch_up<E>(&mut self, mut run_until: impl FnMut(Time) -> Result<(), E>) -> Result<(), E> {
        let start = Instant::now();
        let passed = self.last_catch_up.replace(start).map_or(Duration::ZERO, |last| start - last);
        self.due = self.due + Time::from_secs(passed.as_secs_f64());
        if self.due - self.now > MAX_LAG {
            self.due = self.now + MAX_LAG;
            self.last_drop = Some(start);
        }
        while self.now < self.due && start.elapsed() < MAX_BUSY_TIME {
            self.now = self.due.min(self.now + STEP);
            run_until(self.now)?;
        }
        Ok(())
    }
}
