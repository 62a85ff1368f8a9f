use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// The number of a tick. Tick n is due n periods after time zero.
pub type Tick = u64;

/// An instant since the start of a run, or a length of time, in nanoseconds.
///
/// Arithmetic saturates, so a time that a peer made up cannot overflow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(i64);

impl Time {
    /// The start of a run, or a duration of zero.
    pub const ZERO: Self = Self(0);
    /// Earlier than every other time.
    pub const MIN: Self = Self(i64::MIN);
    /// Later than every other time.
    pub const MAX: Self = Self(i64::MAX);

    /// Converts from nanoseconds.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// Converts from milliseconds, rounding to the nearest nanosecond.
    pub const fn from_ms(ms: f64) -> Self {
        Self((ms * 1e6).round() as i64)
    }

    /// Converts from seconds, rounding to the nearest nanosecond.
    pub const fn from_secs(secs: f64) -> Self {
        Self((secs * 1e9).round() as i64)
    }

    /// The time in nanoseconds.
    pub const fn nanos(self) -> i64 {
        self.0
    }

    /// The time in milliseconds.
    pub const fn ms(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// The time in seconds.
    pub const fn secs(self) -> f64 {
        self.0 as f64 * 1e-9
    }

    /// The first time after `now` at which a timer fires, if it fires at `self` and then every `period`.
    #[inline]
    pub fn next_tick_after(self, now: Self, period: Self) -> Self {
        if self > now {
            return self;
        }
        let behind = now - self;
        if behind < period {
            return self + period;
        }
        now + period - Self(behind.0 % period.0.max(1))
    }
}

impl Add for Time {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Time {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}
