//! Shows a player's own operations at once.

mod predictor;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{Count, PlugIn, Problem};
use serde::{Deserialize, Serialize};

use crate::module::require_follower;
use crate::operations::{Arbiter, MOST_TICKS_AT_ONCE, Petitioner};
use crate::{Cccm, Following, Interpolation, Replica, Seat, Tunable};
use predictor::Predictor;

/// Applies a player's operations at once, and replays those that are unacknowledged on each state from the authority.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct ClientPrediction {
    /// The follower that shows the entities of other players, and of the authority.
    others: PlugIn<dyn Cccm>,
    /// How far past the authority's last state it predicts.
    max_ticks: Count<{ MOST_TICKS_AT_ONCE as u32 }>,
}

impl Default for ClientPrediction {
    fn default() -> Self {
        Self { others: PlugIn::new(Box::new(Interpolation::default())), max_ticks: Count::clamped(120) }
    }
}

#[typetag::serde]
impl Cccm for ClientPrediction {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        terms.schema.require_rules("ClientPrediction")?;
        require_follower(&self.others, terms).map_err(|problem| problem.at("others"))
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![("others", Tunable::Module)]
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn sends_by_following(&self, _: &Terms) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let following = Following::of(&*self.others, terms, seat);
        match terms.schema.rules() {
            None => Box::new(following),
            Some(rules) if seat.is_authority() => Box::new(Arbiter::new(rules, following).briefing(terms)),
            Some(rules) => {
                let (petitioner, max_ticks) = (Petitioner::new(rules, following), self.max_ticks.get().into());
                Box::new(Predictor::new(rules, petitioner, seat.node.workspace(), max_ticks))
            }
        }
    }
}
