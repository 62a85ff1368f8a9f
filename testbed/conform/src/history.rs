//! Records the operations and reads on one store as their callers saw them. The record does not include the order in
//! which the authority ran them.

mod call;
mod search;

use std::collections::BTreeMap;

use plugsync_refinery::PartId;
use plugsync_runtime::{Caller, Observation, Probe};
use plugsync_workspace_model::{CallError, NodeId, Store, Time, Turn, WorkspaceId};

use call::{CallKind, LogicalTime, NEVER, RecordedCall};
pub use search::Linearizability;

/// A probe that records the calls on one connector, for a check of linearizability. The rules must not step.
#[derive(Debug, Clone)]
pub struct History {
    first: Store,
    connector: usize,
    /// The recorded calls. Those of one sequence must take effect in the order in which they began.
    sequences: BTreeMap<CallSequence, Vec<RecordedCall>>,
    /// When each read that is still waiting began.
    waiting: BTreeMap<CallSequence, LogicalTime>,
    clock: LogicalTime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CallSequence {
    Operations(WorkspaceId),
    Reads(NodeId, PartId),
}

impl History {
    /// An empty history of the sync connector at index `connector` in the architecture, whose store starts as `first`.
    pub fn new(first: Store, connector: usize) -> Self {
        Self { first, connector, sequences: BTreeMap::new(), waiting: BTreeMap::new(), clock: 0 }
    }

    /// Records that a player has left. The rules may learn of the departure at any later time.
    pub(crate) fn depart(&mut self, player: WorkspaceId) {
        self.clock += 1;
        self.begin_turn(player, Turn::Leave(player));
    }

    /// Searches for an order of the calls in which a single store would give every recorded verdict and read.
    ///
    /// Each call must take effect between its beginning and its end, and a player's operations must keep their order.
    pub fn check(&self) -> Linearizability {
        search::search(&self.first, &Vec::from_iter(self.sequences.values().map(Vec::as_slice)))
    }

    fn begin_turn(&mut self, player: WorkspaceId, turn: Turn) {
        let call = RecordedCall { began: self.clock, ended: NEVER, kind: CallKind::Turn(turn, None) };
        self.sequences.entry(CallSequence::Operations(player)).or_default().push(call);
    }
}

impl Probe for History {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let reads = |caller: Caller| CallSequence::Reads(node, caller.actor);
        self.clock += 1;
        match observation {
            _ if connector != self.connector => {}
            Observation::Submitted(operation) => self.begin_turn(operation.id.player, Turn::Act(operation.clone())),
            // The operation may still have taken effect, so it stays unanswered.
            Observation::Settled { verdict: Err(CallError::Unreachable), .. } => {}
            Observation::Settled { id, verdict } => {
                for RecordedCall { ended, kind, .. } in
                    self.sequences.entry(CallSequence::Operations(id.player)).or_default().iter_mut().rev()
                {
                    if let CallKind::Turn(turn, reported) = kind
                        && turn.decides() == Some(id)
                    {
                        if let Err(why @ (CallError::TooFast | CallError::TimedOut)) = verdict {
                            *turn = Turn::Refusal(id, why);
                        }
                        *ended = self.clock;
                        *reported = Some(verdict);
                        break;
                    }
                }
            }
            Observation::Waiting(caller) => {
                self.waiting.entry(reads(caller)).or_insert(self.clock);
            }
            // Ignore reads of a copy that has not been filled yet. They would fail every module that allows them, and
            // hide the faults that matter.
            Observation::Read { caller, view, .. }
                if view.is_empty() && !self.sequences.contains_key(&reads(caller)) =>
            {
                self.waiting.remove(&reads(caller));
            }
            Observation::Read { caller, view, .. } => {
                let (began, mut read) =
                    (self.waiting.remove(&reads(caller)).unwrap_or(self.clock), self.first.emptied());
                read.overwrite(view, now);
                let call = RecordedCall { began, ended: self.clock, kind: CallKind::Read(read.checksum(), now) };
                self.sequences.entry(reads(caller)).or_default().push(call);
            }
            _ => {}
        }
    }

    fn wants_shifts(&self, _: Time) -> bool {
        false
    }
}
