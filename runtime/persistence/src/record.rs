use std::collections::BTreeSet;

use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, Time, View, WorkspaceId};

/// Identifies a player in a stored world: a hash of their public key or, in a world of format 1, of their secret.
pub type Key = [u8; 32];

/// Something for a [`Disk`](crate::Disk) to store.
#[derive(Debug, Clone)]
pub enum Record {
    /// Changes to a store.
    Batch(Batch),
    /// A workspace instance has been assigned to a player, and is never assigned to another.
    Player {
        /// The instance.
        id: WorkspaceId,
        /// The key with which the player can return, if they have one.
        key: Option<Key>,
    },
}

/// Changes to one store, which are stored atomically.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// The store.
    pub store: ComponentId,
    /// The game's time.
    pub time: Time,
    /// The full state of the entities to write, and the store's tick.
    pub entities: View,
    /// The entities to remove.
    pub gone: Vec<EntityId>,
    /// The players who have entered the store (`true`) or left it (`false`).
    pub attendance: Vec<(WorkspaceId, bool)>,
}

impl Batch {
    /// How many entities the batch writes or removes.
    pub fn writes(&self) -> usize {
        self.entities.len() + self.gone.len()
    }

    pub(crate) fn apply_attendance(&self, present: &mut BTreeSet<WorkspaceId>) {
        for (player, is_present) in &self.attendance {
            if *is_present {
                present.insert(*player);
            } else {
                present.remove(player);
            }
        }
    }
}
