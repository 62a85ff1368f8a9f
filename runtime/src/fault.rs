use plugsync_cccm::Breakdown;
use plugsync_cccm::wire::Malformed;
use plugsync_workspace_model::CallError;

/// Why a node could not do what it was asked. The node stays usable: it stops a faulty actor, and drops a bad message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// A peer broke the protocol.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// An actor's loop returned an error.
    #[error("the actor {0} stopped, because {1}")]
    ActorFailed(String, CallError),
    /// An actor awaited a future that the node does not drive.
    #[error("the actor {0} awaits something other than its own frames, reads and writes")]
    ActorStuck(String),
    /// An actor made call after call without letting time pass.
    #[error("the actor {0} makes calls without end; its loop must await `frame()`")]
    ActorSpins(String),
    /// A module set more timers than a node keeps. The excess timers were dropped.
    #[error("a module sets timers without end")]
    TooManyTimers,
    /// The output that is held back until the disk finishes a write has outgrown its limit.
    #[error("the disk has not finished a write for too long")]
    DiskHangs,
    /// A store under rules cannot continue.
    #[error("a node stopped, because {0}")]
    Breakdown(Breakdown),
    /// The plan has no role for the node, or no such actor on the node.
    #[error("the plan has no such node or actor")]
    NotInPlan,
    /// The new plan differs from the old in more than can change while a game runs.
    #[error("the new plan is of another game")]
    NotASuccessor,
}
