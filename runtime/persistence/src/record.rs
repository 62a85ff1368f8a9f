use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, Time, View, WorkspaceId};

/// What a stored world knows a player by: a hash of their public key or, in a world of format 1, of their secret.
pub type Key = [u8; 32];

/// Something for a [`Disk`](crate::Disk) to keep.
#[derive(Debug, Clone)]
pub enum Record {
    /// Changes to a store.
    Batch(Batch),
    /// A workspace instance has been given out, and is never given to another.
    Player {
        /// The instance.
        id: WorkspaceId,
        /// What its player can return with, if anything.
        key: Option<Key>,
    },
}

/// Changes to one store, which are kept all or not at all.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// The store.
    pub store: ComponentId,
    /// The game's time.
    pub time: Time,
    /// The entities to write, whole, with the store's tick.
    pub entities: View,
    /// Those to remove.
    pub gone: Vec<EntityId>,
    /// Players who have begun to play in it, or have stopped.
    pub attendance: Vec<(WorkspaceId, bool)>,
}

impl Batch {
    /// How many entities it writes or removes.
    pub fn writes(&self) -> usize {
        self.entities.len() + self.gone.len()
    }
}
