//! What is left of one client's budget.

use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::Budget;

/// It fills at the budget's rate, up to one interval's worth. The entity that empties it still goes, and is paid off
/// later, so one that is larger than an interval's worth does not wait for ever.
pub(super) struct Allowance {
    bytes_per_s: f64,
    most: f64,
    left: f64,
    filled: Time,
}

impl Allowance {
    pub(super) fn new(budget: Budget, interval: Time, now: Time) -> Self {
        let most = budget.bytes_per_s * interval.secs();
        Self { bytes_per_s: budget.bytes_per_s, most, left: most, filled: now }
    }

    pub(super) fn fill(&mut self, now: Time) {
        let elapsed = now - std::mem::replace(&mut self.filled, now);
        self.left = (self.left + self.bytes_per_s * elapsed.secs()).min(self.most);
    }

    pub(super) fn outlasts(&self, bytes: usize) -> bool {
        self.left > bytes as f64
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.left -= bytes as f64;
    }
}
