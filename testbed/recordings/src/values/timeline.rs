//! Times as distances from the first: across midnight, in any order of day and month, and where a clock restarts.

use super::{STEPS_PER_DAY, Time, TimeFormat};
use crate::warnings::{Oddity, Warnings};

/// A clock that jumps this far between two rows has passed midnight.
const MIDNIGHT_JUMP: i128 = STEPS_PER_DAY / 24 * 20;
/// Fewer samples in order, on either side of a step back in time, are only rows out of order.
const LEAST_SAMPLES_IN_ROUND: usize = 5;

/// Puts the times of a file, in its order, on one line that starts at the first of them.
#[derive(Default)]
pub(crate) struct Timeline {
    first: Option<i128>,
    previous_clock_time: Option<i128>,
    day: i128,
    /// The first regional date under each order that all so far have allowed.
    first_days: Option<[Option<i32>; 3]>,
}

impl Timeline {
    /// The steps since the first time. Counting from there keeps the digits that an `f64` would drop from an epoch.
    #[inline]
    pub(crate) fn place(&mut self, time: Time, line: usize, warnings: &mut Warnings) -> f64 {
        let steps = match time.format {
            TimeFormat::Clock => self.on_its_day(time.steps, line, warnings),
            TimeFormat::RegionalDate => self.days_since_first(time) * STEPS_PER_DAY + time.steps,
            _ => time.steps,
        };
        let since_first = steps - *self.first.get_or_insert(steps);
        // The processor converts only the narrower type by itself.
        i64::try_from(since_first).map_or_else(|_| widely(since_first), |steps| steps as f64)
    }

    /// A log runs for hours or days, so of the orders that fit, the one with the fewest days between two dates is right.
    fn days_since_first(&mut self, time: Time) -> i128 {
        let first_days = self.first_days.get_or_insert(time.days);
        for (first, day) in first_days.iter_mut().zip(time.days) {
            *first = first.filter(|_| day.is_some());
        }
        let spans = first_days.iter().zip(time.days).filter_map(|(first, day)| Some(day? - (*first)?));
        spans.min_by_key(|days| days.abs()).unwrap_or(0).into()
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

/// The places at which a clock starts anew: it goes back over most of a long run, and then runs through those times again.
pub(crate) fn restarts(count: usize, time: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut starts = vec![0];
    starts.extend((1..count).filter(|&place| time(place) < time(place - 1)));
    if starts.len() * LEAST_SAMPLES_IN_ROUND > count {
        return Vec::new();
    }
    starts.push(count);
    let is_restart = |&[before, place, after]: &[usize; 3]| {
        let (first, last) = (time(before), time(place - 1));
        (place - before).min(after - place) >= LEAST_SAMPLES_IN_ROUND
            && time(place) <= first.midpoint(last)
            && time(place + LEAST_SAMPLES_IN_ROUND - 1) <= last
            && time(after - 1) > first
    };
    starts.array_windows().filter(|runs| is_restart(runs)).map(|[_, place, _]| *place).collect()
}
