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
        /// Takes the outcome. An error is a message for people.
        reply: oneshot::Sender<Result<(), String>>,
    },
    /// Asks for one more instance of a cluster's workspace, or of the gateways'.
    AddServer {
        /// The workspace's name.
        workspace: String,
        /// Takes the outcome, as for a swap.
        reply: oneshot::Sender<Result<(), String>>,
    },
    /// Asks a server of a cluster to give up all that it has.
    Drain {
        /// Its name, such as `server[1]`.
        server: String,
        /// Takes the outcome, as for a swap.
        reply: oneshot::Sender<Result<(), String>>,
    },
}

impl Request {
    /// Whether the viewer has stopped waiting for the answer.
    pub(crate) fn is_abandoned(&self) -> bool {
        match self {
            Self::Look(reply) => reply.is_closed(),
            Self::Swap { reply, .. } | Self::AddServer { reply, .. } | Self::Drain { reply, .. } => reply.is_closed(),
        }
    }
}
