use plugsync_workspace_model::{NonNegative, Problem};
use serde::{Deserialize, Serialize};

use super::{Delay, Draw, check_ms};

#[derive(Debug, Serialize, Deserialize)]
struct Constant {
    ms: NonNegative,
}

#[typetag::serde]
impl Delay for Constant {
    fn check(&self) -> Result<(), Problem> {
        check_ms("ms", self.ms.get())
    }

    fn draw_ms(&self, _: &mut Draw) -> f64 {
        self.ms.get()
    }
}
