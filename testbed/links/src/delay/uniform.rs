use plugsync_workspace_model::{NonNegative, Problem};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Delay, Draw, check_ms};
use crate::Level;

#[derive(Debug, Serialize, Deserialize)]
struct Uniform {
    min_ms: NonNegative,
    max_ms: NonNegative,
}

#[typetag::serde]
impl Delay for Uniform {
    fn check(&self) -> Result<(), Problem> {
        if self.min_ms > self.max_ms {
            return Err(Problem::new("`max_ms` is below `min_ms`", "swap the two").at("max_ms"));
        }
        check_ms("max_ms", self.max_ms.get())
    }

    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        self.min_ms.get() + (self.max_ms.get() - self.min_ms.get()) * draw.random.random::<f64>()
    }

    fn at_level_ms(&self, level: Level, _: &mut Draw) -> f64 {
        self.min_ms.get() + (self.max_ms.get() - self.min_ms.get()) * level.share()
    }
}
