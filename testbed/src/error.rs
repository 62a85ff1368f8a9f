use plugsync_runtime::Fault;
use plugsync_workspace_model::Time;

use crate::messages::MAX_BYTES_IN_FLIGHT;

/// Why a trial could not finish.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TrialError {
    /// A plug-in misbehaved.
    #[error("at {:.3} s, {fault}", at.secs())]
    Node {
        /// When.
        at: Time,
        /// How.
        fault: Fault,
    },
    /// Messages pile up faster than they arrive.
    #[error("at {:.3} s, more than {} MiB of messages are on their way", .0.secs(), MAX_BYTES_IN_FLIGHT >> 20)]
    Flooded(Time),
    /// Events cause each other without time passing.
    #[error("at {:.3} s, modules answer each other without end", .0.secs())]
    Frozen(Time),
    /// A change does not fit the game as it is by then.
    #[error("at {:.3} s, {}", .0.secs(), .1)]
    Unfit(Time, String),
    /// A driver with real sockets could not connect the nodes of the trial.
    #[error("{0}")]
    Disconnected(String),
}
