//! Turns, which make up the history of a store that has rules, and their results.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{CallError, EntityId, NodeId, Tick, WorkspaceId, Write, limits};

/// The result of an operation that the rules accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// The operation was not contested, as when a player changes direction.
    Done,
    /// The operation achieved its aim. The game defines the number, such as who was hit or which item was taken.
    Won(u32),
    /// The operation failed to achieve its aim, like a shot that misses.
    Lost,
}

/// An operation's outcome, or why it had no effect.
pub type Verdict = Result<Outcome, CallError>;

/// An operation's id, which is the same on every node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OperationId {
    /// The workspace that submitted the operation.
    pub player: WorkspaceId,
    /// How many operations the workspace had submitted to the store before this one.
    pub number: u64,
}

impl OperationId {
    /// The ids reserved for the entities that the operation spawns. They do not depend on when it runs, so a prediction
    /// assigns the same ids as the authority.
    pub fn spawns(self) -> RangeInclusive<EntityId> {
        let counter = self.number.wrapping_mul(limits::SPAWNS_BY_OPERATION as u64);
        let first = EntityId { spawner: NodeId::new(self.player, 0), counter };
        first..=first.later(limits::SPAWNS_BY_OPERATION - 1)
    }
}

/// An operation that an actor has submitted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation {
    /// The operation's id.
    pub id: OperationId,
    /// The tick of the world that the actor last read.
    pub seen: Tick,
    /// The game's [`Logic::Operation`](crate::Logic::Operation), encoded.
    pub bytes: Vec<u8>,
}

/// One step of a store's history. The same turns in the same order give the same store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Turn {
    /// The world advances to this tick.
    Step(Tick),
    /// The rules evaluate an operation.
    Act(Operation),
    /// An operation is refused before it reaches the rules.
    Refusal(OperationId, CallError),
    /// A player has left.
    Leave(WorkspaceId),
    /// A player has left, and can return.
    Pause(WorkspaceId),
}

impl Turn {
    /// Whether the turn must be sent to a player. Other players' refusals are not sent, because there can be a flood of
    /// them.
    pub fn concerns(&self, player: WorkspaceId) -> bool {
        !matches!(self, Self::Refusal(id, _) if id.player != player)
    }

    /// The operation that the turn decides, if any.
    pub fn decides(&self) -> Option<OperationId> {
        match self {
            Self::Act(Operation { id, .. }) | Self::Refusal(id, _) => Some(*id),
            Self::Step(_) | Self::Leave(_) | Self::Pause(_) => None,
        }
    }
}

/// What a turn does to a store.
#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    /// The turn's result. If it is an error, nothing is written.
    pub verdict: Verdict,
    /// The changes, in order.
    pub writes: Vec<Write>,
}

impl Effect {
    /// The effect of a turn that is refused.
    pub fn refusal(why: CallError) -> Self {
        Self { verdict: Err(why), writes: Vec::new() }
    }
}
