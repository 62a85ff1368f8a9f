//! Lock and commit.
//!
//! The authority is the master of every entity. To write, it locks every other copy, waits until all have said so,
//! applies the writes, and sends them with the unlocking. A locked copy holds its reads back. So no read completes
//! between a change at the master and the same change at the reader's copy.
//!
//! Under rules, a round plays the operations and the steps that have become due, and sends what they changed.
//!
//! A copy that joins a large store would hold up a round for as long as that store takes to arrive. So it starts
//! *suspended*: it gets every commit, but no round waits for it, and it answers no read until it has caught up.

mod coordinator;
mod participant;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{CallError, NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::{Cccm, Guarantee, Replica, Seat};
use coordinator::Coordinator;
use participant::Participant;

/// Every completed read equals the authority's store, and a writer waits for every copy. It ignores `interval_ms`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
struct Pessimistic {}

#[typetag::serde]
impl Cccm for Pessimistic {
    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        if seat.is_authority() { Box::new(Coordinator::of(&terms.schema)) } else { Box::new(Participant::default()) }
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::AlwaysEqual
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}

/// From the coordinator.
#[derive(Serialize, Deserialize)]
enum Order {
    /// The whole store, for a copy that has joined.
    Snapshot,
    Lock,
    /// That many rulings, each followed by its writes if it accepts them. It also unlocks.
    Commit(usize),
    /// Followed by a patch, and the verdicts on the receiver's operations. It also unlocks.
    Played,
    /// Nothing unlocks the copy until it is resumed.
    Suspend,
    /// The copy takes part in every round from now on. It also unlocks.
    Resume,
}

/// To the coordinator.
#[derive(Serialize, Deserialize)]
enum Plea {
    /// Followed by the writes.
    Write,
    Locked,
    /// Followed by an intent.
    Operation,
}

/// The fate of one batch of writes.
#[derive(Serialize, Deserialize)]
struct TurnDecision {
    /// The copy that waits to hear it, if any.
    asker: Option<NodeId>,
    outcome: Result<(), CallError>,
}
