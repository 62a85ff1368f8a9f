use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::Terms;
use serde::{Deserialize, Serialize};

use crate::sole_copy::OperationForwarder;
use crate::{Cccm, Replica, Seat, SoleCopy};

/// No replication: the authority has the only copy, and each remote call takes a round trip.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
struct Centralized {}

#[typetag::serde]
impl Cccm for Centralized {
    fn replicates(&self) -> bool {
        false
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        if seat.is_authority() { Box::new(SoleCopy::of(&terms.schema)) } else { Box::new(OperationForwarder) }
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}
