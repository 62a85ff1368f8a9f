use plugsync_workspace_model::{Positive, Problem};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Delay, Draw, check_ms};
use crate::Level;

#[derive(Debug, Serialize, Deserialize)]
struct Pareto {
    min_ms: Positive,
    /// The tail index. A lower value gives a heavier tail.
    shape: Positive,
}

impl Pareto {
    fn quantile_ms(&self, share: f64) -> f64 {
        self.min_ms.get() * libm::pow(1.0 - share, -1.0 / self.shape.get())
    }
}

#[typetag::serde]
impl Delay for Pareto {
    fn check(&self) -> Result<(), Problem> {
        check_ms("min_ms", self.min_ms.get())
    }

    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        self.quantile_ms(draw.random.random())
    }

    fn at_level_ms(&self, level: Level, _: &mut Draw) -> f64 {
        self.quantile_ms(level.share())
    }
}
