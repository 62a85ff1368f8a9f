use plugsync_workspace_model::{Keys, Problem};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

/// Receives the outcome of a command. An error is a message for the player.
pub type CommandReply = oneshot::Sender<Result<(), String>>;

/// A player's command, and the channel for its outcome. Dropping it unanswered gives the player a 503.
#[derive(Debug)]
pub struct PlayRequest(pub PlayerCommand, pub CommandReply);

/// Something that the player asks the game to do.
#[derive(Debug, PartialEq)]
pub enum PlayerCommand {
    /// These keys are down now.
    Press(Keys),
    /// A typed line for the actor, of at most 1,000 characters.
    Type(String),
    /// A change to the network, within the sliders' ranges.
    Network(SliderMove),
    /// A swap of a sync connector's module. None of its fields has been validated.
    Swap {
        /// The connector's name.
        connector: String,
        /// RON, such as `Rollback`.
        module: String,
        /// The connector's new interval, unless it keeps its present one.
        interval_ms: Option<f64>,
    },
}

/// A network as the page's three sliders. Each value is for one direction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Sliders {
    /// The mean delay.
    pub delay_ms: f64,
    /// The standard deviation of the delay.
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
    /// Checks the ranges. The loss must stay below 100%, at which a reliable stream would break for good.
    pub(super) fn check(self) -> Result<(), Problem> {
        Problem::unless_within("delay_ms", self.delay_ms.unwrap_or_default(), 0.0..=10_000.0)?;
        Problem::unless_within("jitter_ms", self.jitter_ms.unwrap_or_default(), 0.0..=10_000.0)?;
        Problem::unless_within("loss", self.loss.unwrap_or_default(), 0.0..=0.95)
    }
}
