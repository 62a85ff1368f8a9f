//! The figures of a new study that follow from its movement and its network.

/// The paper's threshold of 5, at its speed of 100, is the way covered in this time.
pub(super) const WARP_S: f64 = 0.05;
/// The architecture's `interval_ms`.
pub(super) const INTERVAL_S: f64 = 0.1;
/// A frame at each end, at the architecture's `rate_hz`.
const FRAMES_S: f64 = 2.0 / 60.0;
/// The share of the time for which an update may be older than is allowed for.
const RARELY: f64 = 0.01;

/// How old the newest update can be, except rarely, where few delays pass `delay_ms`.
pub(super) fn oldest_update_s(delay_ms: f64, loss: f64) -> f64 {
    let losses_in_a_row = (1..1000).take_while(|&count| loss.powi(count) > RARELY).count();
    (1 + losses_in_a_row) as f64 * INTERVAL_S + delay_ms / 1e3 + FRAMES_S
}

/// To two significant digits.
pub(super) fn rounded(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}
