//! Times as distances from the first, across midnight too.

use super::{STEPS_PER_DAY, Time, TimeFormat};
use crate::warnings::{Oddity, Warnings};

/// A clock that jumps this far between two rows has passed midnight.
const MIDNIGHT_JUMP: i128 = STEPS_PER_DAY / 24 * 20;

/// Puts the times of a file, in its order, on one line that starts at the first of them.
#[derive(Default)]
pub(crate) struct Timeline {
    first: Option<i128>,
    previous_clock_time: Option<i128>,
    day: i128,
}

impl Timeline {
    /// The steps since the first time. Counting from there keeps the digits that an `f64` would drop from an epoch.
    #[inline]
    pub(crate) fn place(&mut self, time: Time, line: usize, warnings: &mut Warnings) -> f64 {
        let steps =
            if time.format == TimeFormat::Clock { self.on_its_day(time.steps, line, warnings) } else { time.steps };
        let since_first = steps - *self.first.get_or_insert(steps);
        // The processor converts only the narrower type by itself.
        i64::try_from(since_first).map_or_else(|_| widely(since_first), |steps| steps as f64)
    }

    /// Midnight is crossed backwards too, where a file grouped by entity starts on the next one.
    fn on_its_day(&mut self, clock_time: i128, line: usize, warnings: &mut Warnings) -> i128 {
        if let Some(previous) = self.previous_clock_time.replace(clock_time)
            && previous.max(clock_time) < STEPS_PER_DAY
            && (previous - clock_time).abs() > MIDNIGHT_JUMP
        {
            self.day += (previous - clock_time).signum();
            warnings.count(Oddity::Midnight, line);
        }
        clock_time + self.day * STEPS_PER_DAY
    }
}

#[inline(never)]
fn widely(steps: i128) -> f64 {
    steps as f64
}
