use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{CallError, NodeId, Seed, WorkspaceId, Write};

/// The place of one copy on its connector.
#[derive(Debug, Clone, Copy)]
pub struct Seat {
    /// The node that holds this copy.
    pub node: NodeId,
    /// The node that holds the authority's copy. Every other copy has the authority as its only peer.
    pub authority: NodeId,
    /// Who may write.
    pub ownership: Ownership,
    /// The root of this copy's random streams.
    pub seed: Seed,
}

impl Seat {
    /// Whether this is the authority's copy.
    pub fn is_authority(&self) -> bool {
        self.node == self.authority
    }

    /// The peer through which updates from `master` arrive, or `None` if `master` is this node.
    #[inline]
    pub fn towards(&self, master: NodeId) -> Option<NodeId> {
        (master != self.node).then_some(if self.node == self.authority { master } else { self.authority })
    }

    /// Whether a workspace may own entities here.
    pub fn admits(&self, owner: WorkspaceId) -> bool {
        self.ownership == Ownership::Spawner || owner.index == self.authority.workspace().index
    }

    /// Checks that `writer` owns every entity that it writes.
    pub fn permit(&self, writer: WorkspaceId, writes: &[Write]) -> Result<(), CallError> {
        let owns_all = self.admits(writer) && writes.iter().all(|write| write.entity().owner() == writer);
        match self.ownership {
            _ if writes.is_empty() => Ok(()),
            Ownership::Rules => Err(CallError::HasRules),
            _ if owns_all => Ok(()),
            _ => Err(CallError::NotOwner),
        }
    }
}
