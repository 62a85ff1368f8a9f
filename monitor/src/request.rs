use tokio::sync::oneshot;

use crate::Snapshot;

/// What a viewer wants of the node. Dropping it unanswered gives the viewer a 503.
#[derive(Debug)]
pub enum Request {
    /// Asks how the node is now.
    Look(oneshot::Sender<Snapshot>),
    /// Asks for another module on a sync connector. Nothing in it has been checked.
    Swap {
        /// The connector's name.
        connector: String,
        /// RON, such as `DeadReckoning` or `Damped(half_life_ms: 50)`.
        module: String,
        /// The connector's new interval, unless it keeps its present one.
        interval_ms: Option<f64>,
        /// Takes the outcome. An error is a message for people, of any number of lines.
        reply: oneshot::Sender<Result<(), String>>,
    },
}

impl Request {
    /// Whether the viewer has stopped waiting for the answer.
    pub(crate) fn is_abandoned(&self) -> bool {
        match self {
            Self::Look(reply) => reply.is_closed(),
            Self::Swap { reply, .. } => reply.is_closed(),
        }
    }
}
