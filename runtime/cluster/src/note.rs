//! What keepers, tenants and the registrar say to each other.

use plugsync_cccm::VerdictHistory;
use plugsync_workspace_model::{EntityId, NodeId, Time};
use serde::{Deserialize, Serialize};

/// The start of a message. A *stay* is a tenant's time with one keeper, and a message of another stay is dropped.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Note {
    /// Followed by a message of the module.
    Module { stay: u32 },
    /// Followed by a note that was written then, and held back. The ages of its states count from that time.
    Held(Time),
    /// A keeper takes a tenant in. It has no statement if the last one died.
    Admit { stay: u32, statement: Option<VerdictHistory> },
    /// It has sent all that the tenant is to have.
    Welcomed { stay: u32 },
    /// The tenant names its next operation, and the entities that it is the master of.
    Arrived { stay: u32, next: u64, mastered: Vec<EntityId> },
    /// Followed by the states of entities that have only moved. It may be lost.
    Glimpse,
    /// Followed by states, and the rest of a bulletin.
    Bulletin,
    /// The bulletin with that serial has arrived.
    Confirm(u64),
    /// Asks for entities' masters to move.
    Fetch(Vec<Claim>),
}

/// A keeper's wish for an entity. Of two, the one that has waited longer wins, so none waits for ever.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) since: Time,
    pub(crate) by: NodeId,
    pub(crate) entity: EntityId,
    /// The epoch of the entity's master, as the keeper that sent the claim knew it. The claim can overtake the
    /// hand-over of that epoch, and the receiver must then keep it until the hand-over arrives.
    pub(crate) epoch: u32,
}

/// What a server of a cluster tells the registrar each second.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    /// That of its chart.
    pub(crate) version: u64,
    /// Its work in a second, for each zone in which it had any.
    pub(crate) loads: Vec<(usize, u32)>,
    /// Whether it has no tenant, and all that it has handed over has arrived.
    pub(crate) is_idle: bool,
}
