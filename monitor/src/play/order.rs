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
    /// Another network, within the sliders' ranges.
    Network(Sliders),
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
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sliders {
    /// The mean delay.
    pub delay_ms: f64,
    /// Its standard deviation.
    pub jitter_ms: f64,
    /// The share of packets that are lost.
    pub loss: f64,
}

impl Sliders {
    /// The loss stops short of all, at which a reliable stream would break for good.
    pub(super) fn check(self) -> Result<(), Problem> {
        Problem::unless_within("delay_ms", self.delay_ms, 0.0..=500.0)?;
        Problem::unless_within("jitter_ms", self.jitter_ms, 0.0..=200.0)?;
        Problem::unless_within("loss", self.loss, 0.0..=0.5)
    }
}
