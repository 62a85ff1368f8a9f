//! The messages between the coordinator and the participants.

use serde::{Deserialize, Serialize};

/// A message from the coordinator to a participant.
#[derive(Serialize, Deserialize)]
pub(super) enum CoordinatorMessage {
    Lock,
    /// Followed by the outcomes of the receiver's writes or, under rules, the verdicts on its operations, and then by an
    /// update of its copy. Also unlocks.
    Commit,
    /// Followed by the first update of a copy that has joined. Nothing unlocks the copy until it is resumed.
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
