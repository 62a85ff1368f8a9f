use std::collections::BTreeMap;

use tokio::sync::oneshot;

use crate::NodeSnapshot;

/// What a viewer wants of the node. Dropping it unanswered gives the viewer a 503.
#[derive(Debug)]
pub enum Request {
    /// Asks for a snapshot of the node.
    GetSnapshot {
        /// Whether a viewer has asked, since the last snapshot, for the entities of a cluster's other servers too.
        wants_whole_world: bool,
        /// Receives the snapshot.
        reply: oneshot::Sender<NodeSnapshot>,
    },
    /// Asks to swap a sync connector's module. None of the fields has been validated.
    Swap {
        /// The connector's name.
        connector: String,
        /// RON, such as `DeadReckoning` or `Damped(half_life_ms: 50)`.
        module: String,
        /// The connector's new interval, unless it keeps its present one.
        interval_ms: Option<f64>,
        /// Receives the outcome. An error is a message for the viewer.
        reply: oneshot::Sender<Result<(), String>>,
    },
    /// Asks to change some of a sync connector's attributes. None of the fields has been validated.
    SetAttributes {
        /// The connector's name.
        connector: String,
        /// The new values in RON, by the attributes' names.
        attributes: BTreeMap<String, String>,
        /// Receives the outcome. An error is a message for the viewer.
        reply: oneshot::Sender<Result<(), String>>,
    },
    /// Asks for one more instance of a cluster's workspace, or of the gateways' workspace.
    AddServer {
        /// The workspace's name.
        workspace: String,
        /// Receives the outcome. An error is a message for the viewer.
        reply: oneshot::Sender<Result<(), String>>,
    },
    /// Asks a server of a cluster to hand over all its zones, entities and players.
    Drain {
        /// The server's name, such as `server[1]`.
        server: String,
        /// Receives the outcome. An error is a message for the viewer.
        reply: oneshot::Sender<Result<(), String>>,
    },
}

impl Request {
    /// Whether the viewer has stopped waiting for the answer.
    pub(crate) fn is_abandoned(&self) -> bool {
        match self {
            Self::GetSnapshot { reply, .. } => reply.is_closed(),
            Self::Swap { reply, .. }
            | Self::SetAttributes { reply, .. }
            | Self::AddServer { reply, .. }
            | Self::Drain { reply, .. } => reply.is_closed(),
        }
    }
}
