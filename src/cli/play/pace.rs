//! Ties the virtual clock to the wall's.

use std::time::{Duration, Instant};

use plugsync_workspace_model::Time;

const STEP: Time = Time::from_ms(2.0);
/// How long the game may keep the thread from the web server.
const LONGEST_TURN: Duration = Duration::from_millis(20);
/// Time that is owed beyond this is dropped, so that a slow computer gets a slow game, and not one that races later.
const MOST_OWED: Time = Time::from_ms(100.0);
/// How long a drop is reported for.
const REMEMBERED: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Pace {
    now: Time,
    due: Time,
    last_turn: Option<Instant>,
    last_drop: Option<Instant>,
}

impl Pace {
    pub(super) fn now(&self) -> Time {
        self.now
    }

    pub(super) fn is_behind(&self) -> bool {
        self.last_drop.is_some_and(|at| at.elapsed() < REMEMBERED)
    }

    /// Runs the game up to the present, or as far as one turn allows.
    pub(super) fn catch_up<E>(&mut self, mut run_until: impl FnMut(Time) -> Result<(), E>) -> Result<(), E> {
        let start = Instant::now();
        let passed = self.last_turn.replace(start).map_or(Duration::ZERO, |last| start - last);
        self.due = self.due + Time::from_secs(passed.as_secs_f64());
        if self.due - self.now > MOST_OWED {
            (self.due, self.last_drop) = (self.now + MOST_OWED, Some(start));
        }
        while self.now < self.due && start.elapsed() < LONGEST_TURN {
            self.now = self.due.min(self.now + STEP);
            run_until(self.now)?;
        }
        Ok(())
    }
}
