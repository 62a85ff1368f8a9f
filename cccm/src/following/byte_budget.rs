//! What is left of one client's bandwidth budget.

use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::Budget;

/// A token bucket that fills at the budget's rate, up to one interval's worth. The entity that empties it is still
/// sent, and leaves a debt, so that an entity larger than one interval's worth does not wait for ever.
pub(super) struct ByteBudget {
    bytes_per_s: f64,
    capacity: f64,
    left: f64,
    filled: Time,
}

impl ByteBudget {
    pub(super) fn new(budget: Budget, interval: Time, now: Time) -> Self {
        let capacity = budget.bytes_per_s * interval.secs();
        Self { bytes_per_s: budget.bytes_per_s, capacity, left: capacity, filled: now }
    }

    pub(super) fn fill(&mut self, now: Time) {
        let elapsed = now - std::mem::replace(&mut self.filled, now);
        self.left = (self.left + self.bytes_per_s * elapsed.secs()).min(self.capacity);
    }

    pub(super) fn exceeds(&self, bytes: usize) -> bool {
        self.left > bytes as f64
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.left -= bytes as f64;
    }
}
