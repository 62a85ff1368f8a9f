//! Burst loss: Gilbert's two-state Markov chain, in continuous time.
//!
//! The chain is equivalent to drawing the state afresh at each event of a Poisson process. Time is cut into cells, each
//! with its own random stream for its draws, so the state at any time is found without replaying the past.

use std::iter;

use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;

/// How many cells a search for a state draw visits. A cell holds one draw on average, so this many are never all empty.
const MAX_SEARCH_CELLS: i64 = 1000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct BurstLoss {
    loss: f64,
    /// The length of a cell, which is the mean time between two state draws.
    cell_ns: i64,
}

struct StateDraw {
    at: Time,
    is_bad: bool,
}

impl BurstLoss {
    /// Bursts that last `mean` on average and fill the fraction `loss` of the time. `None` if `loss` is 0 or 1, or
    /// `mean` is 0.
    pub(crate) fn new(loss: f64, mean: Time) -> Option<Self> {
        // A burst ends at the first draw of the good state, which takes 1 / (1 - loss) draws on average.
        let cell_ns = (mean.nanos() as f64 * (1.0 - loss)) as i64;
        (loss > 0.0 && cell_ns > 0).then_some(Self { loss, cell_ns })
    }

    pub(crate) fn covers(self, link: Seed, at: Time) -> bool {
        let last_in = |cell| self.state_draws(link, cell).take_while(|draw| draw.at <= at).last();
        (0..MAX_SEARCH_CELLS).find_map(|back| last_in(self.cell(at) - back)).is_some_and(|draw| draw.is_bad)
    }

    fn cell(self, at: Time) -> i64 {
        at.nanos().div_euclid(self.cell_ns)
    }

    fn start_of(self, cell: i64) -> Time {
        Time::from_nanos(cell.saturating_mul(self.cell_ns))
    }

    fn state_draws(self, link: Seed, cell: i64) -> impl Iterator<Item = StateDraw> {
        let (mut random, mut share) = (link.named("bursts").numbered(cell as u64).random(), 0.0);
        iter::from_fn(move || {
            share -= libm::log(1.0 - random.random::<f64>());
            let at = self.start_of(cell) + Time::from_nanos((share * self.cell_ns as f64) as i64);
            (share < 1.0).then(|| StateDraw { at, is_bad: random.random::<f64>() < self.loss })
        })
    }
}
