use plugsync::links::{Delay, Draw};
use plugsync::model::{Fraction, NonNegative};
use plugsync::rand::RngExt;
use serde::{Deserialize, Serialize};

/// A steady delay, with a spike in a share of all seconds.
#[derive(Debug, Serialize, Deserialize)]
struct Spiky {
    base_ms: NonNegative,
    spike_ms: NonNegative,
    share: Fraction,
}

#[typetag::serde]
impl Delay for Spiky {
    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        // The link and the second decide, so every scheme meets the same spikes, however much it sends.
        let luck: f64 = draw.link.named("spikes").numbered(draw.sent.secs() as u64).random().random();
        self.base_ms.get() + if luck < self.share.get() { self.spike_ms.get() } else { 0.0 }
    }
}
