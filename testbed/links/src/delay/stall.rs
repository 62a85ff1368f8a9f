use plugsync_workspace_model::NonNegative;
use serde::{Deserialize, Serialize};

use crate::{Delay, Draw};

/// A constant delay with one stall: packets that are sent during the stall are held, and arrive in a burst after it.
#[derive(Debug, Serialize, Deserialize)]
struct Stall {
    ms: NonNegative,
    at_s: NonNegative,
    for_s: NonNegative,
}

#[typetag::serde]
impl Delay for Stall {
    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        let (sent_s, stalled) = (draw.sent.secs(), self.at_s.get()..self.at_s.get() + self.for_s.get());
        self.ms.get() + if stalled.contains(&sent_s) { (stalled.end - sent_s) * 1e3 } else { 0.0 }
    }
}
