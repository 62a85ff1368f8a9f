use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{Positive, Problem, Tick, Time};
use serde::{Deserialize, Serialize};

use crate::module::obstacle_to_replaying;
use crate::ticked::TickSettings;
use crate::{Cccm, Replica, Seat, Tunable};

/// Sends only operations, and shows a tick only once every player's operations for it are known. It ignores
/// `interval_ms`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct Lockstep {
    /// The least number of ticks from an operation to its effect. On a slower network, a copy waits longer by itself.
    input_delay: Tick,
    /// How long a tick waits for a silent player. Operations that the player sends later run at a later tick.
    timeout_ms: Positive,
}

impl Default for Lockstep {
    fn default() -> Self {
        Self { input_delay: 0, timeout_ms: Positive::clamped(10_000.0) }
    }
}

#[typetag::serde]
impl Cccm for Lockstep {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        TickSettings::check(terms, "Lockstep", self.input_delay, self.timeout_ms)
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![("input_delay", Tunable::Whole(0..=16))]
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        true
    }

    fn obstacle_to(&self, attribute: SendingAttribute, _: &Terms) -> Option<&'static str> {
        obstacle_to_replaying(attribute)
    }

    fn shows_whole_ticks(&self) -> bool {
        true
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let timeout = Time::from_ms(self.timeout_ms.get());
        TickSettings { input_delay: self.input_delay, max_ticks: 0, timeout, is_peer_to_peer: false }.start(terms, seat)
    }
}
