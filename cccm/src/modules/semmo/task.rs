use std::collections::BTreeSet;

use plugsync_workspace_model::{CallError, Effect, EntityId, Store, Turn};
use serde::{Deserialize, Serialize};

use crate::Context;
use crate::operations::OperationRequest;
use crate::wire::{Decoder, Malformed, Message, Patch};

/// Identifies one evaluation of a move. A move whose closure changes is evaluated again, and the old result is void.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct EvaluationId {
    /// The move's sequence number in the authority's order.
    pub(super) sequence: u64,
    pub(super) version: u32,
}

/// A message from a client to the authority.
#[derive(Serialize, Deserialize)]
pub(super) enum SemmoMessage<'a> {
    #[serde(borrow)]
    Move(OperationRequest<'a>),
    /// Followed by the effect.
    Result(EvaluationId),
}

/// A move with its closure.
pub(super) struct EvaluationTask {
    pub(super) evaluation: EvaluationId,
    /// The closure's turns, in order. The move itself is last.
    turns: Vec<Turn>,
    committed: Patch,
}

impl EvaluationTask {
    /// Adds a task to a message. `reads` is `None` for the whole store.
    pub(super) fn write(
        message: &mut Message,
        evaluation: EvaluationId,
        turns: &[&Turn],
        reads: Option<BTreeSet<EntityId>>,
        store: &Store,
    ) {
        message.put(&(evaluation, turns));
        match reads {
            Some(reads) => message.put_patch(store, reads, Vec::new()),
            None => message.put_snapshot(store.view()),
        };
    }

    pub(super) fn read(mut decoder: Decoder<'_>, store: &Store) -> Result<Self, Malformed> {
        let (evaluation, turns) = decoder.take()?;
        let committed = decoder.take_patch(store)?;
        decoder.finish().map(|()| Self { evaluation, turns, committed })
    }

    pub(super) fn work_out(&self, cx: &mut Context<'_>) -> Effect {
        let mut scratch = cx.store().emptied();
        self.committed.apply(&mut scratch, cx.now());
        let nothing = Effect::refusal(CallError::BadOperation);
        self.turns.iter().fold(nothing, |_, turn| cx.work_out(&mut scratch, turn))
    }
}
