use plugsync_workspace_model::architecture::{SendingAttribute, Terms};
use plugsync_workspace_model::{NonNegative, Positive, Problem, Time};
use serde::{Deserialize, Serialize};

use crate::module::obstacle_to_replaying;
use crate::ticked::TickSettings;
use crate::{Cccm, Replica, Seat, Tunable};

/// How far back a time warp may go. A copy that would need to go back further waits instead.
const MAX_TIME_WARP: Time = Time::from_secs(2.0);

/// Runs each operation everywhere a fixed time after it is submitted, and warps time for one that arrives later.
///
/// It sends only operations, and ignores `interval_ms`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
struct LocalLag {
    /// The time from an operation to its effect, rounded to whole ticks.
    lag_ms: NonNegative,
    /// How long the authority waits for a silent player. Operations that the player sends later run at a later tick.
    timeout_ms: Positive,
}

impl Default for LocalLag {
    fn default() -> Self {
        Self { lag_ms: NonNegative::clamped(150.0), timeout_ms: Positive::clamped(1500.0) }
    }
}

#[typetag::serde]
impl Cccm for LocalLag {
    fn check(&self, terms: &Terms) -> Result<(), Problem> {
        TickSettings::check(terms, "LocalLag", 0, self.timeout_ms)?;
        Problem::unless_within("lag_ms", self.lag_ms.get(), 0.0..=2000.0)
    }

    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        vec![("lag_ms", Tunable::Number(20.0..=500.0))]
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
        let [input_delay, max_ticks] =
            [Time::from_ms(self.lag_ms.get()), MAX_TIME_WARP].map(|it| TickSettings::ticks_in(terms, it));
        let timeout = Time::from_ms(self.timeout_ms.get());
        TickSettings { input_delay, max_ticks, timeout, is_peer_to_peer: false }.start(terms, seat)
    }
}
