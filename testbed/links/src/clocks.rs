//! Node clocks with an offset and a drift.

use plugsync_workspace_model::{NonNegative, Problem, Seed, Time};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// A day.
const MAX_OFFSET_MS: f64 = 86_400_000.0;
/// 1%, which the clock estimate can easily correct.
const MAX_DRIFT_PPM: f64 = 10_000.0;

/// The bounds on a node's clock error, in either direction. It is the value of a network's `clocks`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Clocks {
    #[serde(skip_serializing_if = "Option::is_none")]
    offset_ms: Option<NonNegative>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drift_ppm: Option<NonNegative>,
}

impl Clocks {
    pub(crate) fn check(&self) -> Result<(), Problem> {
        let (offset_ms, drift_ppm) = self.bounds();
        Problem::unless_within("offset_ms", offset_ms, 0.0..=MAX_OFFSET_MS)?;
        Problem::unless_within("drift_ppm", drift_ppm, 0.0..=MAX_DRIFT_PPM)
    }

    pub(crate) fn overlaid_with(self, top: Self) -> Self {
        Self { offset_ms: top.offset_ms.or(self.offset_ms), drift_ppm: top.drift_ppm.or(self.drift_ppm) }
    }

    /// Draws a clock whose offset and drift are uniform within the bounds.
    pub fn draw(self, seed: Seed) -> LocalClock {
        let ((offset_ms, drift_ppm), mut random) = (self.bounds(), seed.random());
        let mut within = |bound: f64| bound * (2.0 * random.random::<f64>() - 1.0);
        LocalClock { offset: Time::from_ms(within(offset_ms)), drift: within(drift_ppm) / 1e6 }
    }

    fn bounds(&self) -> (f64, f64) {
        (self.offset_ms.map_or(0.0, NonNegative::get), self.drift_ppm.map_or(0.0, NonNegative::get))
    }
}

/// One node's own clock. The default tells the true time.
#[derive(Debug, Clone, Copy, Default)]
pub struct LocalClock {
    offset: Time,
    /// The seconds that the clock gains per second.
    drift: f64,
}

impl LocalClock {
    /// What the clock reads at the true time `at`.
    pub fn reading(self, at: Time) -> Time {
        at + self.offset + scaled(at, self.drift)
    }

    /// The true time at which the clock reaches `reading`. It may be a few nanoseconds late, and is never early.
    pub fn reaches(self, reading: Time) -> Time {
        let elapsed = reading - self.offset;
        let guess = elapsed - scaled(elapsed, self.drift / (1.0 + self.drift));
        // Rounding must not make a timer early.
        let shortfall = (reading - self.reading(guess)).max(Time::ZERO);
        guess + shortfall + shortfall
    }
}

fn scaled(time: Time, factor: f64) -> Time {
    Time::from_nanos((time.nanos() as f64 * factor).round() as i64)
}
