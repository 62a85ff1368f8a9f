//! Unsafe on purpose: it shows what the other modules prevent.

mod authority;
mod client;

use plugsync_interest::within_distance;
use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{FieldKind, Positive, Problem};
use serde::{Deserialize, Serialize};

use crate::module::{PLAYERS_RUN_THE_RULES, following_for, require_no_steps};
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
        if self.sight.is_some() && terms.sending.interest.is_some() {
            let message = "`sight` and the connector's `interest` both say what a player is sent";
            return Err(Problem::new(message, "remove one of them").at("sight"));
        }
        self.sight.map_or(Ok(()), |_| terms.schema.require(&FieldKind::Position, "`sight`").map(drop))
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn obstacle_to(&self, attribute: SendingAttribute, _: &Terms) -> Option<&'static str> {
        matches!(attribute, SendingAttribute::Visibility | SendingAttribute::Quantize).then_some(PLAYERS_RUN_THE_RULES)
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let mut terms = terms.clone();
        if let Some(sight) = self.sight {
            terms.sending.interest = Some(within_distance(sight.get(), &terms));
        }
        let following = following_for(self, &terms, seat);
        match terms.schema.rules().filter(|_| seat.is_authority()) {
            Some(rules) => Box::new(TrustingAuthority::new(rules, following)),
            None => Box::new(WritingClient::new(following)),
        }
    }

    fn guarantee(&self) -> Guarantee {
        Guarantee::Nothing
    }
}
