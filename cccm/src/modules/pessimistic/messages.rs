//! The messages between the coordinator and the participants.

use plugsync_workspace_model::{CallError, NodeId};
use serde::{Deserialize, Serialize};

/// A message from the coordinator to a participant.
#[derive(Serialize, Deserialize)]
pub(super) enum CoordinatorMessage {
    /// The whole store, for a copy that has joined.
    Snapshot,
    Lock,
    /// Followed by this many [`WriteOutcome`]s, each followed by its writes if they were accepted. Also unlocks.
    Commit(usize),
    /// Followed by a patch, and the verdicts on the receiver's operations. Also unlocks.
    Played,
    /// Nothing unlocks the copy until it is resumed.
    Suspend,
    /// The copy takes part in every round from now on. Also unlocks.
    Resume,
}

/// A message from a participant to the coordinator.
#[derive(Serialize, Deserialize)]
pub(super) enum ParticipantMessage {
    /// Followed by the writes.
    Write,
    Locked,
    /// Followed by an operation request.
    Operation,
}

/// Whether one batch of writes was accepted.
#[derive(Serialize, Deserialize)]
pub(super) struct WriteOutcome {
    /// The copy that is waiting for this outcome, if any.
    pub(super) requester: Option<NodeId>,
    pub(super) outcome: Result<(), CallError>,
}
