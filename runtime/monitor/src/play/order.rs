use plugsync_workspace_model::{Keys, Problem};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

/// Takes the outcome of an order. An error is a message for people.
pub type Reply = oneshot::Sender<Result<(), String>>;

/// What the player wants, and where to say what came of it. Dropping it unanswered gives the player a 503.
#[derive(Debug)]
pub struct Order(pub Wish, pub Reply);

/// Something that the player wants.
#[derive(Debug, PartialEq)]
pub enum Wish {
    /// These keys are down now.
    Press(Keys),
    /// A line for the actor, of at most 1,000 characters.
    Type(String),
    /// A change to the network, within the sliders' ranges.
    Network(SliderMove),
    /// Another module on a sync connector. Nothing in it has been checked.
    Swap {
        /// The connector's name.
        connector: String,
        /// RON, such as `Rollback`.
        module: String,
        /// The connector's new interval, unless it keeps its present one.
        interval_ms: Option<f64>,
    },
}

/// A network in three numbers, each for one way.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Sliders {
    /// The mean delay.
    pub delay_ms: f64,
    /// Its standard deviation.
    pub jitter_ms: f64,
    /// The share of packets that are lost.
    pub loss: f64,
}

/// The new values of the [`Sliders`] that have moved.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "each is named after its slider")]
pub struct SliderMove {
    pub delay_ms: Option<f64>,
    pub jitter_ms: Option<f64>,
    pub loss: Option<f64>,
}

impl SliderMove {
    /// The loss stops short of all, at which a reliable stream would break for good.
    pub(super) fn check(self) -> Result<(), Problem> {
        Problem::unless_within("delay_ms", self.delay_ms.unwrap_or_default(), 0.0..=10_000.0)?;
        Problem::unless_within("jitter_ms", self.jitter_ms.unwrap_or_default(), 0.0..=10_000.0)?;
        Problem::unless_within("loss", self.loss.unwrap_or_default(), 0.0..=0.95)
    }
}
