mod constant;
mod log_normal;
mod normal;
mod uniform;

use std::fmt::Debug;

use plugsync_workspace_model::{Problem, Random, Seed, Time};

/// A longer draw counts as this long: an hour.
pub(crate) const LONGEST_DELAY_MS: f64 = 3_600_000.0;

/// A model of one-way delay: the value of a network's `delay`.
#[typetag::serde]
pub trait Delay: Debug + Send + Sync {
    /// Checks the parameters against each other.
    fn check(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// The delay of one packet. A draw below zero counts as zero.
    fn draw_ms(&self, draw: &mut Draw) -> f64;
}

/// All that a delay may depend on.
///
/// It does not tell how many packets went before, or a scheme that sends less would meet another network.
#[derive(Debug)]
#[non_exhaustive]
pub struct Draw {
    /// When the packet is sent.
    pub sent: Time,
    /// The same for all packets in one direction of one link, and another in each replication.
    pub link: Seed,
    /// A stream for this packet alone.
    pub random: Random,
}

fn check_ms(parameter: &str, ms: f64) -> Result<(), Problem> {
    Problem::unless_within(parameter, ms, 0.0..=LONGEST_DELAY_MS)
}
