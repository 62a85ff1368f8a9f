//! Loss in bursts: Gilbert's chain of two states, in continuous time.
//!
//! That chain is the same as tossing a coin for the state at the events of a Poisson process. Time is cut into cells
//! that each have a random stream for their own tosses, so the state at any time is found without replaying the past.

use std::iter;

use plugsync_workspace_model::{Seed, Time};
use rand::RngExt;

/// How far a search goes. A cell holds one toss on average, so this many are never all empty.
const MOST_CELLS: i64 = 1000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Bursts {
    loss: f64,
    /// The mean time between two tosses.
    cell_ns: i64,
}

struct Toss {
    at: Time,
    is_bad: bool,
}

impl Bursts {
    /// Bursts that last `mean` on average and fill the share `loss` of the time. `None` if there can be no such.
    pub(crate) fn new(loss: f64, mean: Time) -> Option<Self> {
        // A burst ends at its first good toss, which takes 1 / (1 - loss) tosses on average.
        let cell_ns = (mean.nanos() as f64 * (1.0 - loss)) as i64;
        (loss > 0.0 && cell_ns > 0).then_some(Self { loss, cell_ns })
    }

    pub(crate) fn cover(self, link: Seed, at: Time) -> bool {
        let last_in = |cell| self.tosses(link, cell).take_while(|toss| toss.at <= at).last();
        (0..MOST_CELLS).find_map(|back| last_in(self.cell(at) - back)).is_some_and(|toss| toss.is_bad)
    }

    /// The end of the burst that covers `at`, or a time well into it if it is very long.
    pub(crate) fn end_after(self, link: Seed, at: Time) -> Time {
        let cells = self.cell(at)..self.cell(at).saturating_add(MOST_CELLS);
        let mut tosses = cells.clone().flat_map(|cell| self.tosses(link, cell));
        tosses.find(|toss| toss.at > at && !toss.is_bad).map_or(self.start_of(cells.end), |toss| toss.at)
    }

    fn cell(self, at: Time) -> i64 {
        at.nanos().div_euclid(self.cell_ns)
    }

    fn start_of(self, cell: i64) -> Time {
        Time::from_nanos(cell.saturating_mul(self.cell_ns))
    }

    fn tosses(self, link: Seed, cell: i64) -> impl Iterator<Item = Toss> {
        let (mut random, mut share) = (link.named("bursts").numbered(cell as u64).random(), 0.0);
        iter::from_fn(move || {
            share -= libm::log(1.0 - random.random::<f64>());
            let at = self.start_of(cell) + Time::from_nanos((share * self.cell_ns as f64) as i64);
            (share < 1.0).then(|| Toss { at, is_bad: random.random::<f64>() < self.loss })
        })
    }
}
