//! Lock and commit.
//!
//! The authority is the master of every entity. To write, it locks every other copy, waits until all have confirmed the
//! lock, applies the writes, and sends what they changed with the unlock. A locked copy defers its reads. So no read completes
//! between a change at the master and the same change at the reader's copy.
//!
//! For a store with rules, a round plays the operations and the steps that are due, and sends what they changed.
//!
//! A copy that joins a large store would hold up a round for as long as the store takes to arrive. So it starts
//! *suspended*: it gets every commit, but no round waits for it, and it answers no read until it has caught up.

mod coordinator;
mod messages;
mod participant;

use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use serde::{Deserialize, Serialize};

use crate::module::READS_ARE_CURRENT;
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

    fn obstacle_to(&self, attribute: SendingAttribute, _: &Terms) -> Option<&'static str> {
        (attribute == SendingAttribute::Budget).then_some(READS_ARE_CURRENT)
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        if seat.is_authority() { Box::new(Coordinator::new(terms, seat)) } else { Box::new(Participant::default()) }
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::AlwaysEqual
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}
