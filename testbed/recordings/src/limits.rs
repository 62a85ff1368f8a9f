//! The sizes past which a file is refused.

/// The size of the largest file that is read: 2 GiB.
pub const MAX_FILE_BYTES: u64 = 2 << 30;

pub(crate) const MAX_LINE_BYTES: usize = 256 << 10;
pub(crate) const MAX_COLUMNS: usize = 4096;

/// The most entities in a movement file.
pub const MAX_TRACKS: usize = 1_000_000;

/// The most samples in a latency file, answered or lost.
pub(crate) const MAX_PROBES: usize = 10_000_000;
pub(crate) const MAX_DELAY_MS: f64 = 3_600_000.0;

/// The header and the first row of data must lie within this many lines that are not blank.
pub(crate) const MAX_OPENING_LINES: usize = 500;

/// Keeps squares and sums of values far from overflow.
pub(crate) const MAX_MAGNITUDE: f64 = 1e12;
