use plugsync_persistence::Key;
use plugsync_workspace_model::{Time, WorkspaceId};

/// A workspace instance that is about to enter a stored world.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Visit {
    /// The instance.
    pub workspace: WorkspaceId,
    /// The key with which its player can return to the stored world later, if the player has one.
    pub key: Option<Key>,
    /// The number of the instance's first operation, and the counter of its first spawn.
    pub first: u64,
}

impl Visit {
    /// The value of `first` for an instance that has been in the world before: the time in microseconds.
    ///
    /// Entity ids are derived from `first`. No player makes a million operations or spawns a second, so no id repeats.
    pub fn first_at(now: Time) -> u64 {
        (now.nanos() / 1000).unsigned_abs()
    }
}
