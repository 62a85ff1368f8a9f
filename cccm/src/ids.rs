//! The identifiers that a replica and its node share.

use plugsync_workspace_model::NodeId;

/// Identifies a call, so that it can be answered later.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CallId {
    /// The caller's node.
    pub node: NodeId,
    /// The caller's number on that node. Each caller makes one call at a time.
    pub caller: u32,
}

/// Identifies one of a module's timers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer(pub u32);
