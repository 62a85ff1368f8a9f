use plugsync_workspace_model::Time;
use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use serde::{Deserialize, Serialize};

use crate::module::READS_ARE_CURRENT;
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

    fn obstacle_to(&self, attribute: SendingAttribute, _: &Terms) -> Option<&'static str> {
        (attribute == SendingAttribute::Budget).then_some(READS_ARE_CURRENT)
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        if seat.is_authority() { Box::new(SoleCopy::on(terms)) } else { Box::new(OperationForwarder) }
    }

    fn stops_within(&self, _: &Terms) -> Option<Time> {
        Some(Time::ZERO)
    }
}
