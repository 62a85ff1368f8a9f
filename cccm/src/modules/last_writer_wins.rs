//! Unsafe on purpose: it shows what the other modules prevent.

mod claimant;
mod relay;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{FieldKind, Positive, Problem};
use serde::{Deserialize, Serialize};

use crate::module::require_stillness;
use crate::{Cccm, Guarantee, Replica, Seat};
use claimant::Claimant;
use relay::Relay;

/// Each player runs its operations on its own copy, and the authority takes what they wrote, in order of arrival.
///
/// Two players who take the same item at once both get it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct LastWriterWins {
    /// If given, a player is sent only what is this near to one of its own entities, as in the RING system.
    sight: Option<Positive>,
}

#[typetag::serde]
impl Cccm for LastWriterWins {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        require_stillness(terms, "LastWriterWins")?;
        self.sight.map_or(Ok(()), |_| terms.schema.require(&FieldKind::Position, "`sight`").map(drop))
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        match terms.schema.rules().filter(|_| seat.is_authority()) {
            Some(rules) => Box::new(Relay::new(rules, terms.interval, self.sight.map(Positive::get))),
            None => Box::new(Claimant::default()),
        }
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Nothing
    }
}
