//! The figures of a new study that follow from its movement and its network.

/// The architecture's `interval_ms`, in seconds.
pub(super) const INTERVAL_S: f64 = 0.1;
/// One frame at the sender and one at the receiver, at the architecture's `rate_hz`.
const FRAMES_S: f64 = 2.0 / 60.0;
/// The share of the time for which the newest update may be older than [`oldest_update_s`].
const RARE_SHARE: f64 = 0.01;

/// The age that the newest update rarely exceeds, on a network with that `loss` where few delays exceed `delay_ms`.
pub(super) fn oldest_update_s(delay_ms: f64, loss: f64) -> f64 {
    let losses_in_a_row = (1..1000).take_while(|&count| loss.powi(count) > RARE_SHARE).count();
    (1 + losses_in_a_row) as f64 * INTERVAL_S + delay_ms / 1e3 + FRAMES_S
}
