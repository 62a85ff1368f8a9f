use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{Positive, Problem, Tick, Time};
use serde::{Deserialize, Serialize};

use crate::module::obstacle_to_replaying;
use crate::operations::MAX_TICKS_AT_ONCE;
use crate::ticked::TickSettings;
use crate::{Cccm, Replica, Seat, Tunable};

/// Sends only operations, predicts that other players have not acted, and re-runs the ticks in which they have. It
/// ignores `interval_ms`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct Rollback {
    /// How many ticks after it is submitted an operation runs. Each tick of delay makes rollbacks a tick shorter.
    input_delay: Tick,
    /// How many ticks it predicts before it waits. By default, a third of a second's worth.
    max_ticks: Option<Tick>,
    /// Whether operations also go straight to the other players. The authority still has the last word.
    peer_to_peer: bool,
    /// How long the authority waits for a silent player. Operations that the player sends later run at a later tick.
    timeout_ms: Positive,
}

impl Default for Rollback {
    fn default() -> Self {
        Self { input_delay: 0, max_ticks: None, peer_to_peer: false, timeout_ms: Positive::clamped(2000.0) }
    }
}

#[typetag::serde]
impl Cccm for Rollback {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        TickSettings::check(terms, "Rollback", self.input_delay, self.timeout_ms)?;
        Problem::unless_within("max_ticks", self.max_ticks.unwrap_or_default(), 0..=MAX_TICKS_AT_ONCE)
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![("input_delay", Tunable::Whole(0..=16)), ("peer_to_peer", Tunable::SWITCH)]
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
        let Self { input_delay, max_ticks, peer_to_peer: is_peer_to_peer, timeout_ms } = *self;
        let max_ticks = max_ticks.unwrap_or_else(|| TickSettings::ticks_in(terms, Time::from_secs(1.0 / 3.0)));
        TickSettings { input_delay, max_ticks, timeout: Time::from_ms(timeout_ms.get()), is_peer_to_peer }
            .start(terms, seat)
    }
}
