//! What is left of one client's bandwidth budget.

use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::Budget;

/// The size of the runtime's header on a message, once a game has run for some minutes.
pub(super) const ENVELOPE_BYTES: usize = 7;

/// A token bucket that fills at the budget's rate. It holds two intervals' worth, so that what one interval leaves unused
/// is not lost. The packet that empties it is still sent, and leaves a debt, so that a large entity does not wait for ever.
pub(super) struct ByteBudget {
    bytes_per_s: f64,
    capacity: f64,
    left: f64,
    filled: Time,
}

impl ByteBudget {
    /// `None` unless the connector's budget has a rate.
    pub(super) fn of(budget: Option<Budget>, interval: Time, now: Time) -> Option<Self> {
        let bytes_per_s = budget?.bytes_per_s?;
        let left = bytes_per_s * interval.secs();
        Some(Self { bytes_per_s, capacity: 2.0 * left, left, filled: now })
    }

    /// How many bytes may be sent now.
    pub(super) fn left_at(&mut self, now: Time) -> usize {
        let elapsed = now - std::mem::replace(&mut self.filled, now);
        self.left = (self.left + self.bytes_per_s * elapsed.secs()).min(self.capacity);
        self.left.ceil() as usize
    }

    /// Counts a message, and the runtime's header on it.
    pub(super) fn spend(&mut self, bytes: usize) {
        self.left -= (ENVELOPE_BYTES + bytes) as f64;
    }
}
