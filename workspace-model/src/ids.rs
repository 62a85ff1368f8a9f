use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// One instance of a workspace: the server, or one player.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorkspaceId {
    /// The index of the workspace in the architecture.
    pub index: u16,
    /// Which of the workspace's instances, from 0.
    pub instance: u32,
}

impl WorkspaceId {
    /// The ids that this instance's nodes can have, for a look-up in a sorted collection.
    pub fn nodes(self) -> RangeInclusive<NodeId> {
        NodeId::new(self, 0)..=NodeId::new(self, u16::MAX)
    }
}

/// A running node: one part of one workspace instance.
///
/// The id is packed into one integer, so that the nodes of a workspace instance sort together and ids compare cheaply.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "(u16, u32, u16)", into = "(u16, u32, u16)")]
pub struct NodeId(u64);

impl NodeId {
    /// The address of the registry of a game's servers. The registry is not a node, and every driver runs one.
    pub const REGISTRY: Self = Self(u64::MAX);

    /// The node that runs `part` of a workspace. A workspace without `node` hints has only part 0.
    pub const fn new(workspace: WorkspaceId, part: u16) -> Self {
        Self((workspace.index as u64) << 48 | (workspace.instance as u64) << 16 | part as u64)
    }

    /// The workspace instance that the node belongs to.
    pub const fn workspace(self) -> WorkspaceId {
        WorkspaceId { index: (self.0 >> 48) as u16, instance: (self.0 >> 16) as u32 }
    }

    /// Which of its workspace's nodes this is.
    pub const fn part(self) -> u16 {
        self.0 as u16
    }

    pub(crate) const fn bits(self) -> u64 {
        self.0
    }
}

impl From<(u16, u32, u16)> for NodeId {
    fn from((index, instance, part): (u16, u32, u16)) -> Self {
        Self::new(WorkspaceId { index, instance }, part)
    }
}

impl From<NodeId> for (u16, u32, u16) {
    fn from(node: NodeId) -> Self {
        (node.workspace().index, node.workspace().instance, node.part())
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.workspace().index, self.workspace().instance, self.part())
    }
}

/// An entity's id. It is the same on every node, and is never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EntityId {
    /// The node whose actor spawned the entity.
    pub spawner: NodeId,
    /// How many entities that node had spawned before.
    pub counter: u64,
}

impl EntityId {
    /// The workspace that may write the entity.
    pub const fn owner(self) -> WorkspaceId {
        self.spawner.workspace()
    }

    /// Whether the player's own actors or operations spawned the entity. Entities that rules spawn by themselves belong
    /// to no player.
    pub fn is_of(self, player: WorkspaceId) -> bool {
        self.owner() == player && usize::from(self.spawner.part()) < crate::limits::PARTS
    }

    /// The id that the same spawner assigns `spawns` spawns later.
    #[inline]
    pub const fn later(self, spawns: usize) -> Self {
        Self { spawner: self.spawner, counter: self.counter.wrapping_add(spawns as u64) }
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}#{}", self.spawner, self.counter)
    }
}

/// The node whose copy of an entity is authoritative.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Master {
    /// The node.
    pub node: NodeId,
    /// Increases with each hand-over of the entity, so that the later of two claims wins.
    pub epoch: u32,
}

impl Master {
    /// An entity's first master.
    pub const fn first(node: NodeId) -> Self {
        Self { node, epoch: 0 }
    }
}
