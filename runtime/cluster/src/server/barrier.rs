//! In a divided world, tells when all peers have acted on a new shard map or plan.

use std::collections::BTreeSet;

use crate::messages::Topic;

#[derive(Default)]
pub(super) struct Barrier {
    number: u64,
    is_pending: bool,
    /// The server's zones whose entities or borders may not all be here until the barrier is complete.
    arriving_zones: BTreeSet<usize>,
}

impl Barrier {
    /// Starts a barrier in place of any that is pending, and returns the topic to subscribe to.
    pub(super) fn start(&mut self, arriving_zones: impl IntoIterator<Item = usize>) -> Topic {
        self.arriving_zones.extend(arriving_zones);
        (self.number, self.is_pending) = (self.number + 1, true);
        Topic::Barrier(self.number)
    }

    pub(super) fn pending(&self) -> Option<Topic> {
        self.is_pending.then_some(Topic::Barrier(self.number))
    }

    pub(super) fn complete(&mut self) {
        self.is_pending = false;
        self.arriving_zones.clear();
    }

    pub(super) fn is_arriving(&self, zone: usize) -> bool {
        self.arriving_zones.contains(&zone)
    }
}
