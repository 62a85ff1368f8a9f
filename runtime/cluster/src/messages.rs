//! The messages between zone servers, their clients and the zone allocator.

use plugsync_cccm::{CommitIndex, VerdictHistory};
use plugsync_workspace_model::{EntityId, NodeId, Time, Turn, WorkspaceId};
use serde::{Deserialize, Serialize};

/// The start of a message. `home_epoch` identifies a client's time with one server, and a message from another epoch is
/// dropped.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ClusterMessage {
    /// Followed by a message of the module.
    Module { home_epoch: u32 },
    /// A server admits a client. There is no verdict history if the client's last server died. `visit` is the number
    /// of the client's first operation, so that a returning client ignores an admission from before it left.
    /// Likewise, it ignores one by a module that has since been swapped.
    Admit { home_epoch: u32, module_epoch: u32, visit: u64, history: Option<VerdictHistory> },
    /// The server has sent every entity that the client should have.
    SnapshotComplete { home_epoch: u32 },
    /// The client gives the number of its next operation, and the entities that it is the master of. One that has
    /// returned to a stored world `awaits_own` entities until it has been sent them.
    Arrived { home_epoch: u32, next: u64, mastered: Vec<EntityId>, awaits_own: bool },
    /// The server has sent a client that awaits its own entities all of those.
    OwnEntitiesSent { home_epoch: u32 },
    /// The client has them.
    OwnEntitiesArrived { home_epoch: u32 },
    /// Followed by the states of entities that have only moved, or by their acknowledgement. It may be lost, and is
    /// dropped across a swap, which may change its encoding.
    Movement { module_epoch: u32 },
    /// Followed by states, and the rest of a replication batch.
    ReplicationBatch,
    /// The batch with this index in its sender's commit log has arrived.
    Confirm(CommitIndex),
    /// Asks for entities' masters to move.
    Fetch(Vec<EntityClaim>),
    /// Asks for entities beyond the sender's zones and their borders, or no longer does.
    Subscribe(SubscriptionChange),
    /// The server with the disk is about to stop, and asks for all that is unsaved.
    GatherUnsaved,
    /// Followed by entities from the disk, whose first master the receiver is.
    StoredEntities(PagePart),
}

/// What comes with one server's entities from a page of a stored world.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PagePart {
    /// The receiver must confirm this.
    pub(crate) index: CommitIndex,
    /// The players' departures that the receiver is to run.
    pub(crate) departures: Vec<(NodeId, Turn)>,
}

/// A set of entities that a server can subscribe to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Topic {
    Everything,
    /// A zone and its border.
    Zone(usize),
    /// The entities that a workspace has spawned.
    Owner(WorkspaceId),
    Entity(EntityId),
    /// No entity. Once it is complete, every peer has acted on the shard map and the plan that the subscriber had when it
    /// subscribed. The number only tells one barrier from the next.
    Barrier(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SubscriptionChange {
    pub(crate) added: Vec<Topic>,
    pub(crate) removed: Vec<Topic>,
    /// If this number has risen, the receiver answers at once with a batch.
    pub(crate) request: u64,
}

/// A server's request to become an entity's master. Of two claims, the one that has waited longer wins, so none waits
/// for ever.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct EntityClaim {
    pub(crate) since: Time,
    pub(crate) by: NodeId,
    pub(crate) entity: EntityId,
    /// The epoch of the entity's master, as the server that sent the claim knew it. The claim can overtake the
    /// hand-over of that epoch, and the receiver must then keep it until the hand-over arrives.
    pub(crate) epoch: u32,
    /// A step claims again in each tick, so its claim is dropped unless it can be granted at once. Otherwise it would take
    /// the entity away later, when the step no longer needs it.
    pub(crate) is_for_step: bool,
}

/// What a server of a cluster tells the zone allocator each second.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct LoadReport {
    /// The version of the server's shard map.
    pub(crate) version: u64,
    /// The server's work in the last second, for each zone in which it had any.
    pub(crate) loads: Vec<(usize, u32)>,
    pub(crate) progress: DrainProgress,
}

/// How far a server is from being able to stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum DrainProgress {
    Busy,
    /// It has no client, no other server needs it, and everything that it has handed over has arrived.
    Idle,
    /// It is idle, has no entity, and will get none. So the world does not depend on its backup either.
    Empty,
}
