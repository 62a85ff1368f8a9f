//! The times at which an entity has changed, in bounded memory.

use plugsync_workspace_model::Time;

/// Beyond this many series, the oldest two are merged, and their changes then count as evenly spaced.
const MAX_SERIES: usize = 16;
/// Gaps that differ by no more than this count as equal. This allows for the jitter of real timers.
const TOLERANCE: Time = Time::from_ms(1.0);

/// The times of an entity's changes, by its master's clock. Games write at a steady rate, so the times form a few
/// evenly spaced series.
#[derive(Clone)]
pub(crate) struct ChangeTimes {
    earlier: Vec<ChangeSeries>,
    latest: ChangeSeries,
    /// How far the true time was ahead of the master's clock at the last change.
    clock_error: Time,
}

/// Evenly spaced changes.
#[derive(Clone, Copy)]
struct ChangeSeries {
    first: Time,
    last: Time,
    count: i64,
    /// The gap between the last two changes.
    gap: Time,
}

impl Default for ChangeTimes {
    fn default() -> Self {
        let latest = ChangeSeries { first: Time::MIN, last: Time::MIN, count: 0, gap: Time::ZERO };
        Self { earlier: Vec::new(), latest, clock_error: Time::ZERO }
    }
}

impl ChangeTimes {
    /// Records a change. A stamp that is no later than the previous one is ignored.
    #[inline]
    pub(super) fn add(&mut self, stamp: Time, clock_error: Time) {
        let ChangeSeries { last, count, gap, .. } = self.latest;
        if stamp <= last {
            return;
        }
        self.clock_error = clock_error;
        if count == 1 || (count > 1 && stamp - last <= gap + TOLERANCE && stamp - last >= gap - TOLERANCE) {
            self.latest = ChangeSeries { last: stamp, count: count + 1, gap: stamp - last, ..self.latest };
        } else {
            self.start_series(stamp);
        }
    }

    #[cold]
    fn start_series(&mut self, stamp: Time) {
        if self.earlier.len() == MAX_SERIES {
            let oldest = self.earlier.remove(0);
            self.earlier[0] =
                ChangeSeries { first: oldest.first, count: oldest.count + self.earlier[0].count, ..self.earlier[0] };
        }
        self.earlier.extend(Some(self.latest).filter(|series| series.count > 0));
        self.latest = ChangeSeries { first: stamp, last: stamp, count: 1, gap: Time::ZERO };
    }

    /// Whether there is a change later than `stamp`.
    #[inline]
    pub(crate) fn has_any_after(&self, stamp: Time) -> bool {
        self.latest.last > stamp
    }

    /// Converts a stamp from the master's clock to true time.
    #[inline]
    pub(crate) fn true_time(&self, stamp: Time) -> Time {
        stamp + self.clock_error
    }

    /// The true time of the first change later than `stamp`.
    pub(crate) fn first_after(&self, stamp: Time) -> Option<Time> {
        let series = self.earlier.iter().chain([&self.latest]).find(|series| series.last > stamp)?;
        if series.first > stamp {
            return Some(self.true_time(series.first));
        }
        let gap = (series.last - series.first).nanos() as f64 / (series.count - 1) as f64;
        // Add 0.01, so that a stamp slightly before its evenly spaced slot is not taken for the previous change.
        let passed = ((stamp - series.first).nanos() as f64 / gap + 0.01).floor() + 1.0;
        Some(self.true_time(series.last.min(series.first + Time::from_nanos((passed * gap) as i64))))
    }
}
