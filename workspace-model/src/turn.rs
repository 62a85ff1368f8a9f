//! The steps of a store's history, and what comes of each.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{CallError, EntityId, NodeId, Tick, WorkspaceId, Write, limits};

/// How an operation that was accepted turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// Nothing was at stake, as when a player turns.
    Done,
    /// It got what it was after. The number is the game's own, and says what: who was hit, or which item was taken.
    Won(u32),
    /// It did not, as a shot that misses.
    Lost,
}

/// An operation's outcome, or why it had no effect.
pub type Verdict = Result<Outcome, CallError>;

/// An operation's name: the same on every node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OperationId {
    /// The workspace that submitted it.
    pub player: WorkspaceId,
    /// How many that workspace had submitted to the store before.
    pub number: u64,
}

impl OperationId {
    /// The ids of what it spawns. They do not depend on when it runs, so a prediction gives the right ones.
    pub fn spawns(self) -> RangeInclusive<EntityId> {
        let counter = self.number.wrapping_mul(limits::SPAWNS_BY_OPERATION as u64);
        let first = EntityId { spawner: NodeId::new(self.player, 0), counter };
        first..=first.later(limits::SPAWNS_BY_OPERATION - 1)
    }
}

/// What an actor has submitted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation {
    /// Its name.
    pub id: OperationId,
    /// The tick of the world that the actor last read.
    pub seen: Tick,
    /// The rules' own operation, encoded.
    pub bytes: Vec<u8>,
}

/// One step of a store's history. The same turns in the same order give the same store.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Turn {
    /// The world moves on, and is then at that tick.
    Step(Tick),
    /// An operation is put to the rules.
    Act(Operation),
    /// An operation is refused before it gets to them.
    Refusal(OperationId, CallError),
    /// A player is gone.
    Leave(WorkspaceId),
    /// A player is gone, and can return.
    Pause(WorkspaceId),
}

impl Turn {
    /// Whether a player needs to hear of it. Nobody needs to hear of another's refusal, of which there can be a flood.
    pub fn concerns(&self, player: WorkspaceId) -> bool {
        !matches!(self, Self::Refusal(id, _) if id.player != player)
    }

    /// The operation that it decides, if any.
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
    /// An error here means that nothing is written.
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
