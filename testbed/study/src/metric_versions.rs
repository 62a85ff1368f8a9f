//! How the stock metrics differ between results of format 1 and format 2.

/// The stock metrics that a journal or a run of format 1 lacks.
pub(crate) const ADDED_IN_FORMAT_2: [&str; 9] = [
    "wire_bytes_per_s",
    "packets_per_s",
    "link_overflow",
    "deferred_updates",
    "stalest_ms",
    "unanswered",
    "disconnects",
    "own_warps_hz",
    "own_warp_magnitude",
];

/// The stock metrics that format 1 defined differently.
pub(crate) const REDEFINED_IN_FORMAT_2: [&str; 3] = ["stutter", "jumps_hz", "warps_hz"];
