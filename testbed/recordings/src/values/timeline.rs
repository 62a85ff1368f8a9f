//! Converts times to offsets from a file's first time, across midnight and for any order of day and month. It also
//! finds where a clock restarts.

use super::{ParsedTime, STEPS_PER_DAY, TimeFormat};
use crate::warnings::{Anomaly, Warnings};

/// A clock that jumps this far between two rows has passed midnight.
const MIDNIGHT_JUMP: i128 = STEPS_PER_DAY / 24 * 20;
/// A step back in time is a restart only if this many samples are in order on each side. Otherwise the rows are just
/// out of order.
const MIN_SAMPLES_IN_ROUND: usize = 5;

/// Converts the times of a file, taken in its order, to offsets from the first time.
#[derive(Default)]
pub(crate) struct TimeOffsets {
    first: Option<i128>,
    previous_clock_time: Option<i128>,
    day: i128,
    /// The day of the first regional date, under each date order that all dates so far allow.
    first_days: Option<[Option<i32>; 3]>,
}

impl TimeOffsets {
    /// The steps since the first time. Subtracting the first time keeps the digits that an `f64` would drop from an
    /// epoch timestamp.
    #[inline]
    pub(crate) fn offset(&mut self, time: ParsedTime, line: usize, warnings: &mut Warnings) -> f64 {
        let steps = match time.format {
            TimeFormat::Clock => self.add_day(time.steps, line, warnings),
            TimeFormat::RegionalDate => self.days_since_first(time) * STEPS_PER_DAY + time.steps,
            _ => time.steps,
        };
        let since_first = steps - *self.first.get_or_insert(steps);
        // The processor converts an `i64` to a float in one instruction, while an `i128` needs a slow call.
        i64::try_from(since_first).map_or_else(|_| convert_slowly(since_first), |steps| steps as f64)
    }

    /// The first time itself, in steps. For a regional date, it is in the first order that all dates allow.
    pub(crate) fn origin(&self) -> i128 {
        let day = self.first_days.iter().flatten().flatten().next().copied().unwrap_or(0);
        self.first.unwrap_or(0) + i128::from(day) * STEPS_PER_DAY
    }

    /// The days since the first date. A log covers hours or days, so of the possible date orders this picks the one
    /// that gives the fewest days.
    fn days_since_first(&mut self, time: ParsedTime) -> i128 {
        let first_days = self.first_days.get_or_insert(time.days);
        for (first, day) in first_days.iter_mut().zip(time.days) {
            *first = first.filter(|_| day.is_some());
        }
        let spans = first_days.iter().zip(time.days).filter_map(|(first, day)| Some(day? - (*first)?));
        spans.min_by_key(|days| days.abs()).unwrap_or(0).into()
    }

    /// Adds the day to a clock time. Midnight can be crossed backwards too, where a file that is grouped by entity
    /// starts on the next entity.
    fn add_day(&mut self, clock_time: i128, line: usize, warnings: &mut Warnings) -> i128 {
        if let Some(previous) = self.previous_clock_time.replace(clock_time)
            && previous.max(clock_time) < STEPS_PER_DAY
            && (previous - clock_time).abs() > MIDNIGHT_JUMP
        {
            self.day += (previous - clock_time).signum();
            warnings.count(Anomaly::Midnight, line);
        }
        clock_time + self.day * STEPS_PER_DAY
    }
}

#[inline(never)]
fn convert_slowly(steps: i128) -> f64 {
    steps as f64
}

/// The indices at which a clock restarts: it jumps back over most of a long run, and then passes through those times
/// again.
pub(crate) fn restarts(count: usize, time: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut starts = vec![0];
    starts.extend((1..count).filter(|&index| time(index) < time(index - 1)));
    if starts.len() * MIN_SAMPLES_IN_ROUND > count {
        return Vec::new();
    }
    starts.push(count);
    let is_restart = |&[before, index, after]: &[usize; 3]| {
        let (first, last) = (time(before), time(index - 1));
        (index - before).min(after - index) >= MIN_SAMPLES_IN_ROUND
            && time(index) <= first.midpoint(last)
            && time(index + MIN_SAMPLES_IN_ROUND - 1) <= last
            && time(after - 1) > first
    };
    starts.array_windows().filter(|runs| is_restart(runs)).map(|[_, index, _]| *index).collect()
}
