//! Shows a player's own operations at once.

mod predictor;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{Count, PlugIn, Problem};
use serde::{Deserialize, Serialize};

use super::interpolation::Interpolation;
use crate::module::{following_for, require_follower};
use crate::operations::{MAX_TICKS_AT_ONCE, OperationAuthority, OperationSender};
use crate::{Cccm, Replica, Seat, Tunable};
use predictor::PredictingClient;

/// Applies a player's operations at once, and replays those that are unacknowledged on each state from the authority.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct ClientPrediction {
    /// The follower that shows the entities of other players, and of the authority.
    others: PlugIn<dyn Cccm>,
    /// How many ticks it may predict beyond the authority's last state.
    max_ticks: Count<{ MAX_TICKS_AT_ONCE as u32 }>,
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

    fn shows_whole_ticks(&self) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let following = following_for(&*self.others, terms, seat);
        match terms.schema.rules() {
            None => Box::new(following),
            Some(rules) if seat.is_authority() => {
                Box::new(OperationAuthority::new(rules, following).with_corrections(terms))
            }
            Some(rules) => {
                let sender = OperationSender::new(rules, following);
                let max_ticks = self.max_ticks.get().into();
                Box::new(PredictingClient::new(rules, sender, seat.node.workspace(), max_ticks))
            }
        }
    }
}
