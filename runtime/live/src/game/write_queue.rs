//! The writes that wait for one store.
//!
//! Where a call takes a round trip, one call for each frame's writes would fall ever further behind. So they go as one.

use std::collections::VecDeque;

use plugsync_workspace_model::{CallError, Promise, Ticket, Writes};

/// Single writes that may wait at once, besides one batch of any size: ten seconds of 150 entities at 60 frames.
const MOST_WAITING: usize = 100_000;
/// Batches are merged only up to this many writes, which keeps a call of moves well within a player's message.
const MOST_IN_ONE_CALL: usize = 4096;

#[derive(Default)]
pub(super) struct Orders {
    batches: VecDeque<(Writes, Promise)>,
    /// The single writes in all batches.
    waiting: usize,
    /// How many batches go into each of the calls that repeat a refused one. The next is last.
    retries: Vec<usize>,
}

impl Orders {
    pub(super) fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub(super) fn add(&mut self, writes: Writes) -> Ticket {
        let (promise, ticket) = Promise::with_ticket();
        if writes.is_empty() {
            promise.settle(Ok(()));
        } else if self.waiting > MOST_WAITING {
            promise.settle(Err(CallError::Backlog));
        } else {
            self.waiting += writes.len();
            self.batches.push_back((writes, promise));
        }
        ticket
    }

    /// The oldest batches as one, and how many they are. They stay until they are [settled](Self::settle).
    pub(super) fn next_call(&mut self) -> Option<(Writes, usize)> {
        let (mut merged, mut count) = (Writes::new(), 0);
        for (writes, _) in self.batches.iter().take(self.retries.pop().unwrap_or(usize::MAX)) {
            if count > 0 && merged.len() + writes.len() > MOST_IN_ONE_CALL {
                break;
            }
            merged.extend_from(writes);
            count += 1;
        }
        (count > 0).then_some((merged, count))
    }

    pub(super) fn settle(&mut self, count: usize, outcome: Result<(), CallError>) {
        // A refusal changes nothing, and is halved until it falls only on those that earn it.
        if count > 1 && outcome.is_err_and(|error| error != CallError::Unreachable) {
            return self.retries.extend([count - count / 2, count / 2]);
        }
        for (writes, promise) in self.batches.drain(..count) {
            self.waiting -= writes.len();
            promise.settle(outcome);
        }
    }
}
