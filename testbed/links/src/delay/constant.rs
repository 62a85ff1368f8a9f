use plugsync_workspace_model::{NonNegative, Problem};
use serde::{Deserialize, Serialize};

use super::{Delay, Draw, check_ms};
use crate::Level;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Constant {
    ms: NonNegative,
}

impl Constant {
    pub(crate) const ZERO: Self = Self { ms: NonNegative::clamped(0.0) };
}

#[typetag::serde]
impl Delay for Constant {
    fn check(&self) -> Result<(), Problem> {
        check_ms("ms", self.ms.get())
    }

    fn draw_ms(&self, _: &mut Draw) -> f64 {
        self.ms.get()
    }

    fn at_level_ms(&self, _: Level, _: &mut Draw) -> f64 {
        self.ms.get()
    }
}
