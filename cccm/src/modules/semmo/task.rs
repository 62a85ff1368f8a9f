use std::collections::BTreeSet;

use plugsync_workspace_model::{CallError, Effect, EntityId, Store, Turn};
use serde::{Deserialize, Serialize};

use crate::Context;
use crate::wire::{Decoder, Malformed, Message, Patch};

/// Names one evaluation of a move. A move whose closure changes is evaluated again, and the old result is void.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Attempt {
    /// The move's place in the authority's order.
    pub(super) place: u64,
    pub(super) version: u32,
}

/// A move with its closure.
pub(super) struct Task {
    pub(super) attempt: Attempt,
    /// In order. The move itself is last.
    turns: Vec<Turn>,
    committed: Patch,
}

impl Task {
    /// Adds a task to a message. `reads` is `None` for the whole store.
    pub(super) fn write(
        message: &mut Message,
        attempt: Attempt,
        turns: &[&Turn],
        reads: Option<BTreeSet<EntityId>>,
        store: &Store,
    ) {
        message.put(&(attempt, turns));
        match reads {
            Some(reads) => message.put_patch(store, reads, Vec::new()),
            None => message.put_whole(store.view()),
        };
    }

    pub(super) fn read(mut decoder: Decoder<'_>, store: &Store) -> Result<Self, Malformed> {
        let ((attempt, turns), committed) = (decoder.take()?, decoder.take_patch(store)?);
        decoder.finish().map(|()| Self { attempt, turns, committed })
    }

    pub(super) fn work_out(&self, cx: &mut Context<'_>) -> Effect {
        let mut scratch = cx.store().emptied();
        self.committed.apply(&mut scratch, cx.now());
        let nothing = Effect::refusal(CallError::BadOperation);
        self.turns.iter().fold(nothing, |_, turn| cx.work_out(&mut scratch, turn))
    }
}
