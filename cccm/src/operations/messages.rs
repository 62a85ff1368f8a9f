//! What a player sends the authority, and what the authority answers.

use plugsync_workspace_model::{NodeId, Operation, Tick};
use serde::{Deserialize, Serialize};

use crate::Context;
use crate::wire::Malformed;

/// An operation on its way to the authority. It has no id, because the authority knows the sender and numbers its
/// operations.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct OperationRequest<'a> {
    /// The tick after which the sender wants the operation to run. A past tick means at once.
    pub(crate) tick: Tick,
    seen: Tick,
    bytes: &'a [u8],
}

impl<'a> OperationRequest<'a> {
    pub(crate) fn of(operation: &'a Operation, tick: Tick) -> Self {
        Self { tick, seen: operation.seen, bytes: &operation.bytes }
    }

    pub(crate) fn enrol(self, from: NodeId, cx: &mut Context<'_>) -> Result<Operation, Malformed> {
        cx.enrol(from, self.seen, self.bytes)
    }
}

/// The messages between an [`OperationSender`](super::OperationSender) and an
/// [`OperationAuthority`](super::OperationAuthority).
#[derive(Serialize, Deserialize)]
pub(super) enum OperationMessage {
    /// Followed by a channel's header and items.
    Channel,
    /// Followed by a [`Correction`](super::Correction).
    Correction,
}
