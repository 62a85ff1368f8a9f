//! The operations and reads on one store, as their callers saw them. It holds nothing of the authority's order.

mod search;

use std::collections::BTreeMap;

use plugsync_refinery::PartId;
use plugsync_runtime::{Caller, Observation, Probe};
use plugsync_workspace_model::{CallError, NodeId, Store, Time, Turn, Verdict, WorkspaceId};

pub use search::Linearizability;

/// Counts the beginnings and ends of calls. Unlike time, it tells apart those of one instant.
type Moment = u64;
const NEVER: Moment = Moment::MAX;

/// A probe that records one connector, whose rules do not step.
#[derive(Debug, Clone)]
pub struct History {
    first: Store,
    connector: usize,
    /// The calls that must take effect in the order in which they began.
    lines: BTreeMap<Line, Vec<Call>>,
    /// When each read that is put off began.
    waiting: BTreeMap<Line, Moment>,
    moment: Moment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Operations(WorkspaceId),
    Reads(NodeId, PartId),
}

#[derive(Debug, Clone)]
struct Call {
    began: Moment,
    /// `NEVER` for one with no answer, which may take effect at any later moment, or not at all.
    ended: Moment,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    Turn(Turn, Option<Verdict>),
    /// The checksum of what it returned, and when it did.
    Read(u64, Time),
}

impl History {
    /// An empty history of the sync connector with that place in the architecture, whose store starts as `first`.
    pub fn new(first: Store, connector: usize) -> Self {
        Self { first, connector, lines: BTreeMap::new(), waiting: BTreeMap::new(), moment: 0 }
    }

    /// Records that a player is gone, which the rules may learn at any later moment.
    pub(crate) fn depart(&mut self, player: WorkspaceId) {
        self.moment += 1;
        self.begin_turn(player, Turn::Leave(player));
    }

    /// Searches for an order in which one store under its rules gives every verdict and every read.
    ///
    /// Each call must take effect between its beginning and its end, and a player's operations in their order.
    pub fn check(&self) -> Linearizability {
        search::search(&self.first, &Vec::from_iter(self.lines.values().map(Vec::as_slice)))
    }

    fn begin_turn(&mut self, player: WorkspaceId, turn: Turn) {
        let call = Call { began: self.moment, ended: NEVER, kind: Kind::Turn(turn, None) };
        self.lines.entry(Line::Operations(player)).or_default().push(call);
    }
}

impl Probe for History {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let reads = |caller: Caller| Line::Reads(node, caller.actor);
        self.moment += 1;
        match observation {
            _ if connector != self.connector => {}
            Observation::Submitted(operation) => self.begin_turn(operation.id.player, Turn::Act(operation.clone())),
            // It may have taken effect all the same.
            Observation::Settled { verdict: Err(CallError::Unreachable), .. } => {}
            Observation::Settled { id, verdict } => {
                for Call { ended, kind, .. } in
                    self.lines.entry(Line::Operations(id.player)).or_default().iter_mut().rev()
                {
                    if let Kind::Turn(turn, told) = kind
                        && turn.decides() == Some(id)
                    {
                        if let Err(why @ (CallError::TooFast | CallError::TimedOut)) = verdict {
                            *turn = Turn::Refusal(id, why);
                        }
                        (*ended, *told) = (self.moment, Some(verdict));
                        break;
                    }
                }
            }
            Observation::Waiting(caller) => _ = self.waiting.entry(reads(caller)).or_insert(self.moment),
            // A copy that has not been filled yet would fail any module that lets it be read, and tell nothing more.
            Observation::Read { caller, view, .. } if view.is_empty() && !self.lines.contains_key(&reads(caller)) => {
                self.waiting.remove(&reads(caller));
            }
            Observation::Read { caller, view, .. } => {
                let (began, mut read) =
                    (self.waiting.remove(&reads(caller)).unwrap_or(self.moment), self.first.emptied());
                read.overwrite(view, now);
                let call = Call { began, ended: self.moment, kind: Kind::Read(read.checksum(), now) };
                self.lines.entry(reads(caller)).or_default().push(call);
            }
            _ => {}
        }
    }

    fn wants_shifts(&self, _: Time) -> bool {
        false
    }
}
