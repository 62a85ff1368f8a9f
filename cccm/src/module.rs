use std::fmt::Debug;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::{CallError, NodeId, Problem, Seed, WorkspaceId, Write};

use crate::Replica;

/// A scheme and its parameters: the value of a sync connector's `cccm` attribute.
#[typetag::serde]
pub trait Cccm: Debug + Send + Sync {
    /// Whether the scheme can keep this store, and what the store lacks if not.
    fn check(&self, _terms: &Terms) -> Result<(), Problem> {
        Ok(())
    }

    /// Whether each workspace gets a copy. If not, the authority's is the only one, and the others call it remotely.
    fn replicates(&self) -> bool {
        true
    }

    /// Starts the scheme in front of one copy.
    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica>;
}

/// The place of one copy on its connector.
#[derive(Debug, Clone, Copy)]
pub struct Seat {
    /// The node that holds this copy.
    pub node: NodeId,
    /// The node that holds the authority's copy. Every other copy is its peer, and no one else's.
    pub authority: NodeId,
    /// Who may write.
    pub ownership: Ownership,
    /// The root of this copy's random streams.
    pub seed: Seed,
}

impl Seat {
    /// The peer through which news from `master` arrives, or `None` if that is this node.
    #[inline]
    pub fn towards(&self, master: NodeId) -> Option<NodeId> {
        (master != self.node).then_some(if self.node == self.authority { master } else { self.authority })
    }

    /// Whether a workspace may own entities here.
    pub fn admits(&self, owner: WorkspaceId) -> bool {
        self.ownership == Ownership::Spawner || owner == self.authority.workspace()
    }

    /// Checks that `writer` owns every entity that it writes.
    pub fn permit(&self, writer: WorkspaceId, writes: &[Write]) -> Result<(), CallError> {
        let owns_all = self.admits(writer) && writes.iter().all(|write| write.entity().owner() == writer);
        if owns_all || writes.is_empty() { Ok(()) } else { Err(CallError::NotOwner) }
    }
}
