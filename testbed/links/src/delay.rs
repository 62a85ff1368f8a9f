pub(crate) mod constant;
mod log_normal;
mod normal;
mod pareto;
mod stall;
mod trace;
mod uniform;

use std::fmt::Debug;

use plugsync_workspace_model::{Assets, Problem, Random, Seed, Time};

use crate::{Level, RecordedOutages};

/// An hour. Longer delays are clamped to it.
pub(crate) const MAX_DELAY_MS: f64 = 3_600_000.0;
/// How many draws approximate the distribution of a model that cannot compute its quantiles.
const RANKED_DRAWS: usize = 32;

/// A model of one-way delay: the value of a network's `delay`.
#[typetag::serde]
pub trait Delay: Debug + Send + Sync {
    /// Checks the parameters against each other.
    fn check(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// Reads the files that the model needs, if any, and returns a loaded model to replace this one.
    fn load(&self, _assets: &mut Assets) -> Result<Option<Box<dyn Delay>>, Problem> {
        Ok(None)
    }

    /// The fraction of packets that the model itself loses, from 0 to 1. The network's `loss` applies to the rest.
    fn loss(&self) -> f64 {
        0.0
    }

    /// The periods in which the model itself loses every packet.
    fn outages(&self) -> Option<RecordedOutages> {
        None
    }

    /// The delay of one packet. A draw below zero counts as zero.
    fn draw_ms(&self, draw: &mut Draw) -> f64;

    /// The delay of one packet under `correlation_ms`: the quantile of the model's distribution at [`Level::share`].
    ///
    /// By default, this ranks several draws and picks one. That keeps any distribution exactly, but leaves some jitter
    /// between packets. A model that knows its quantiles should give them instead.
    fn at_level_ms(&self, level: Level, draw: &mut Draw) -> f64 {
        let mut draws: [f64; RANKED_DRAWS] = std::array::from_fn(|_| self.draw_ms(draw));
        let rank = ((level.share() * RANKED_DRAWS as f64) as usize).min(RANKED_DRAWS - 1);
        *draws.select_nth_unstable_by(rank, f64::total_cmp).1
    }
}

/// Everything that a packet's delay may depend on.
///
/// It leaves out how many packets were sent before, so that a scheme that sends less still meets the same network.
#[derive(Debug)]
#[non_exhaustive]
pub struct Draw {
    /// When the packet is sent.
    pub sent: Time,
    /// A seed that all packets in one direction of one link share. Each replication has a different one.
    pub link: Seed,
    /// A random stream for this packet alone.
    pub random: Random,
}

pub(crate) fn check_ms(parameter: &str, ms: f64) -> Result<(), Problem> {
    Problem::unless_within(parameter, ms, 0.0..=MAX_DELAY_MS)
}
