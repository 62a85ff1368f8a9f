use plugsync_workspace_model::{NonNegative, Positive, Problem};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::{Delay, Draw, check_ms};
use crate::Level;

#[derive(Debug, Serialize, Deserialize)]
struct LogNormal {
    median_ms: Positive,
    /// The standard deviation of the delay's logarithm.
    sigma: NonNegative,
}

#[typetag::serde]
impl Delay for LogNormal {
    fn check(&self) -> Result<(), Problem> {
        check_ms("median_ms", self.median_ms.get()).and(Problem::unless_within("sigma", self.sigma.get(), 0.0..=10.0))
    }

    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        self.median_ms.get() * libm::exp(self.sigma.get() * draw.random.sample::<f64, _>(StandardNormal))
    }

    fn at_level_ms(&self, level: Level, _: &mut Draw) -> f64 {
        self.median_ms.get() * libm::exp(self.sigma.get() * level.score())
    }
}
