//! Unsafe on purpose: it shows what the other modules prevent.

mod authority;
mod client;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{FieldKind, Positive, Problem};
use serde::{Deserialize, Serialize};

use crate::module::require_no_steps;
use crate::{Cccm, Guarantee, Replica, Seat};
use authority::TrustingAuthority;
use client::WritingClient;

/// Each player runs its operations on its own copy, and the authority takes what they wrote, in order of arrival.
///
/// Two players who take the same item at once both get it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct LastWriterWins {
    /// If given, a player is sent only the entities within this distance of one of its own, as in the RING system.
    sight: Option<Positive>,
}

#[typetag::serde]
impl Cccm for LastWriterWins {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        require_no_steps(terms, "LastWriterWins")?;
        self.sight.map_or(Ok(()), |_| terms.schema.require(&FieldKind::Position, "`sight`").map(drop))
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        match terms.schema.rules().filter(|_| seat.is_authority()) {
            Some(rules) => Box::new(TrustingAuthority::new(rules, terms.interval, self.sight.map(Positive::get))),
            None => Box::new(WritingClient::default()),
        }
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Nothing
    }
}
