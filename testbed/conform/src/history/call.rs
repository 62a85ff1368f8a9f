//! One call in a history.

use plugsync_workspace_model::{Time, Turn, Verdict};

/// A counter of the beginnings and ends of calls. Unlike time, it orders events that happen in the same instant.
pub(super) type LogicalTime = u64;
pub(super) const NEVER: LogicalTime = LogicalTime::MAX;

#[derive(Debug, Clone)]
pub(super) struct RecordedCall {
    pub(super) began: LogicalTime,
    /// `NEVER` for a call with no answer, which may take effect at any later time, or not at all.
    pub(super) ended: LogicalTime,
    pub(super) kind: CallKind,
}

#[derive(Debug, Clone)]
pub(super) enum CallKind {
    Turn(Turn, Option<Verdict>),
    /// A read, with the checksum of what it returned and the time at which it returned.
    Read(u64, Time),
}
