mod constant;
mod log_normal;
mod normal;
mod pareto;
mod stall;
mod trace;
mod uniform;

use std::fmt::Debug;

use plugsync_workspace_model::{Assets, Problem, Random, Seed, Time};

use crate::{Level, RecordedOutages};
pub(crate) use constant::Constant;

/// A longer draw counts as this long: an hour.
pub(crate) const LONGEST_DELAY_MS: f64 = 3_600_000.0;
/// How many draws stand in for a model's distribution, if it cannot be asked for a level directly.
const RANKED_DRAWS: usize = 32;

/// A model of one-way delay: the value of a network's `delay`.
#[typetag::serde]
pub trait Delay: Debug + Send + Sync {
    /// Checks the parameters against each other.
    fn check(&self) -> Result<(), Problem> {
        Ok(())
    }

    /// For a model that needs a file: the model with that file read, which takes this one's place.
    fn load(&self, _assets: &mut Assets) -> Result<Option<Box<dyn Delay>>, Problem> {
        Ok(None)
    }

    /// The share of packets that the model itself loses, from 0 to 1. The network's `loss` takes its share of the rest.
    fn loss(&self) -> f64 {
        0.0
    }

    /// The stretches in which the model itself loses every packet.
    fn outages(&self) -> Option<RecordedOutages> {
        None
    }

    /// The delay of one packet. A draw below zero counts as zero.
    fn draw_ms(&self, draw: &mut Draw) -> f64;

    /// The delay of one packet under `correlation_ms`: the one that [`Level::share`] of all draws are below.
    ///
    /// By default, this ranks several draws and picks one. That keeps any distribution exactly, but leaves some jitter
    /// between packets. A model that knows its quantiles should give them instead.
    fn at_level_ms(&self, level: Level, draw: &mut Draw) -> f64 {
        let mut draws: [f64; RANKED_DRAWS] = std::array::from_fn(|_| self.draw_ms(draw));
        let rank = ((level.share() * RANKED_DRAWS as f64) as usize).min(RANKED_DRAWS - 1);
        *draws.select_nth_unstable_by(rank, f64::total_cmp).1
    }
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

pub(crate) fn check_ms(parameter: &str, ms: f64) -> Result<(), Problem> {
    Problem::unless_within(parameter, ms, 0.0..=LONGEST_DELAY_MS)
}
