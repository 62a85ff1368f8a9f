//! The protocol of the modules that send only operations. Every copy runs the rules.
//!
//! - A player stamps each operation with a tick. At every tick it *seals* the earlier ticks: it will send no more
//!   operations for them.
//! - The authority relays each operation as it arrives, with its final tick. That is the stamped tick, unless the
//!   operation was late.
//! - The authority *confirms* a tick once every player has sealed it, and sends a checksum of the resulting world.
//! - A copy's store holds only confirmed ticks. What the copy shows may run ahead, on the prediction that nobody else
//!   has acted.

mod authority;
mod client;
mod divergence;
mod pacer;
mod prediction;
mod protocol;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{Positive, Problem, Tick, Time};

use crate::operations::MAX_TICKS_AT_ONCE;
use crate::{Replica, Seat, SoleCopy};
use authority::TickAuthority;
use client::TickClient;
pub(crate) use protocol::TickSettings;

impl TickSettings {
    pub(crate) fn check(terms: &Terms, module: &str, input_delay: Tick, timeout_ms: Positive) -> Result<(), Problem> {
        terms.schema.require_rules(module)?;
        let max_delay = Self::ticks_in(terms, Time::from_secs(2.0));
        Problem::unless_within("input_delay", input_delay, 0..=max_delay)?;
        Problem::unless_within("timeout_ms", timeout_ms.get(), 1.0..=60_000.0)
    }

    /// A length of time, to the nearest tick.
    pub(crate) fn ticks_in(terms: &Terms, time: Time) -> Tick {
        terms.schema.rules().map_or(0, |rules| (time.secs() / rules.period().secs()).round() as Tick)
    }

    pub(crate) fn start(self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let settings = Self { max_ticks: self.max_ticks.min(MAX_TICKS_AT_ONCE), ..self };
        match terms.schema.rules() {
            None => Box::new(SoleCopy::default()),
            Some(rules) if seat.is_authority() => Box::new(TickAuthority::new(settings, rules)),
            Some(rules) => Box::new(TickClient::new(settings, rules)),
        }
    }
}
