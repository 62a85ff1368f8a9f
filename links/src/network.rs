use plugsync_workspace_model::{Fraction, PlugIn, Problem};
use serde::{Deserialize, Serialize};

use crate::Delay;

/// The networks that can be asked for by name, each with its RON. They are those of Fletcher, Graham and Wolfe.
pub const PRESETS: [(&str, &str); 3] = [
    ("none", "Network(delay: Constant(ms: 0))"),
    ("low", "Network(delay: Normal(mean_ms: 100, sd_ms: 10))"),
    ("medium", "Network(delay: Normal(mean_ms: 500, sd_ms: 100))"),
];

/// The conditions between any two nodes, in each direction.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Network {
    /// One way, drawn for each message.
    pub(crate) delay: PlugIn<dyn Delay>,
    /// The chance that a packet is lost.
    #[serde(default = "no_loss")]
    pub(crate) loss: Fraction,
}

fn no_loss() -> Fraction {
    Fraction::clamped(0.0)
}

impl Network {
    /// Checks what decoding cannot.
    pub fn check(&self) -> Result<(), Problem> {
        self.delay.check().map_err(|problem| problem.at("delay"))
    }
}
