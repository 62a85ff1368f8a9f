//! The writes that wait for one store.
//!
//! Where a call takes a round trip, one call for each frame's writes would fall ever further behind. So the waiting
//! batches are merged into one call.

use std::collections::VecDeque;

use plugsync_workspace_model::{CallError, Promise, Ticket, Writes};

/// How many individual writes may wait, besides one batch of any size: ten seconds of 150 entities at 60 Hz.
const MAX_WAITING_WRITES: usize = 100_000;
/// Batches are merged only up to this many writes, which keeps a call of moves well within the size limit of a player's
/// message.
const MAX_WRITES_PER_CALL: usize = 4096;

#[derive(Default)]
pub(super) struct WriteQueue {
    batches: VecDeque<(Writes, Promise)>,
    /// The number of individual writes in all batches.
    waiting: usize,
    /// For each call that retries part of a refused call, how many batches it holds. The next retry is last.
    retries: Vec<usize>,
}

impl WriteQueue {
    pub(super) fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub(super) fn add(&mut self, writes: Writes) -> Ticket {
        let (promise, ticket) = Promise::with_ticket();
        if writes.is_empty() {
            promise.settle(Ok(()));
        } else if self.waiting > MAX_WAITING_WRITES {
            promise.settle(Err(CallError::Backlog));
        } else {
            self.waiting += writes.len();
            self.batches.push_back((writes, promise));
        }
        ticket
    }

    /// The oldest batches merged, and their number. They stay queued until they are [settled](Self::settle).
    pub(super) fn next_call(&mut self) -> Option<(Writes, usize)> {
        let mut merged = Writes::new();
        let mut count = 0;
        for (writes, _) in self.batches.iter().take(self.retries.pop().unwrap_or(usize::MAX)) {
            if count > 0 && merged.len() + writes.len() > MAX_WRITES_PER_CALL {
                break;
            }
            merged.extend_from(writes);
            count += 1;
        }
        (count > 0).then_some((merged, count))
    }

    pub(super) fn settle(&mut self, count: usize, outcome: Result<(), CallError>) {
        // A refused call changes nothing, so it is split in halves and retried until only the offending batches fail.
        if count > 1 && outcome.is_err_and(|error| error != CallError::Unreachable) {
            self.retries.extend([count - count / 2, count / 2]);
            return;
        }
        for (writes, promise) in self.batches.drain(..count) {
            self.waiting -= writes.len();
            promise.settle(outcome);
        }
    }
}
