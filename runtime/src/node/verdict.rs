//! A verdict on its way from a replica to the actor that submitted the operation.

use plugsync_workspace_model::{CallError, NodeId, Verdict};
use serde::{Deserialize, Serialize};

/// What a replica says about one of this workspace's operations.
#[derive(Clone, Copy)]
pub(super) struct ReplicaVerdict {
    /// The index of the replica's copy on this node.
    pub(super) copy: usize,
    /// The operation's number.
    pub(super) number: u64,
    pub(super) verdict: Verdict,
    /// `false` for a prediction.
    pub(super) is_final: bool,
}

/// Identifies the ticket that an actor holds for an operation.
#[derive(Clone, Copy)]
pub(super) struct TicketId {
    /// The actor's node.
    pub(super) node: NodeId,
    /// The actor's part in the plan.
    pub(super) actor: u32,
    /// How many operations the actor had submitted before this one.
    pub(super) serial: u64,
}

/// News for a ticket. This is also its encoding on the wire, if the actor is on another node than the store.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct TicketUpdate {
    /// The operation's number, or `None` if the operation was refused before it got one.
    pub(super) number: Option<u64>,
    pub(super) verdict: Verdict,
    /// `false` for a prediction.
    pub(super) is_final: bool,
}

impl TicketUpdate {
    /// The final refusal of an operation that has no number yet.
    pub(super) fn refusal(reason: CallError) -> Self {
        Self { number: None, verdict: Err(reason), is_final: true }
    }
}

/// A replica's verdict, matched with the ticket that it is for.
#[derive(Clone, Copy)]
pub(super) struct AddressedVerdict {
    /// The index of the replica's copy on this node.
    pub(super) copy: usize,
    pub(super) ticket: TicketId,
    pub(super) update: TicketUpdate,
}
