use plugsync_workspace_model::{NonNegative, Problem};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::{Delay, Draw, check_ms};
use crate::Level;

#[derive(Debug, Serialize, Deserialize)]
struct Normal {
    mean_ms: NonNegative,
    sd_ms: NonNegative,
}

#[typetag::serde]
impl Delay for Normal {
    fn check(&self) -> Result<(), Problem> {
        check_ms("mean_ms", self.mean_ms.get()).and(check_ms("sd_ms", self.sd_ms.get()))
    }

    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        self.mean_ms.get() + self.sd_ms.get() * draw.random.sample::<f64, _>(StandardNormal)
    }

    fn at_level_ms(&self, level: Level, _: &mut Draw) -> f64 {
        self.mean_ms.get() + self.sd_ms.get() * level.score()
    }
}
