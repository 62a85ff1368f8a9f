//! One answered probe of a latency file.

/// A sample that was answered.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// Seconds since the start.
    pub time_s: f64,
    /// The delay as written in the file, from zero to an hour.
    pub delay_ms: f64,
    /// How many samples come before this one in the file, answered or lost.
    pub(super) index: usize,
}
