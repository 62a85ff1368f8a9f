use std::rc::Rc;

use plugsync_runtime::Ending;
use plugsync_workspace_model::{EntityId, WorkspaceId};

/// Something that has happened since the last frame.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The game has joined, as this player. From now on it can read and write.
    Started(WorkspaceId),
    /// A player has joined, or was already there when this game joined. This game's own player is reported too.
    PlayerJoined(WorkspaceId),
    /// A player has left, and their entities are removed.
    PlayerLeft(WorkspaceId),
    /// An entity has entered a store's snapshot: it was spawned, or is now in this player's interest.
    EntityAppeared {
        /// The store's name.
        store: Rc<str>,
        /// The entity.
        entity: EntityId,
    },
    /// An entity is no longer in a store's snapshot.
    EntityGone {
        /// The store's name.
        store: Rc<str>,
        /// The entity.
        entity: EntityId,
    },
    /// The session has ended, or the game could not join. No event follows.
    Ended(Ending),
}
