use std::fmt::Debug;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::{CallError, NodeId, Problem, Seed, Time, WorkspaceId, Write};

use crate::{Following, NonPredictive, Replica, Tracks};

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

    /// The scheme, if it only follows. That is all that such a scheme needs to give, and it lets others wrap it.
    fn follower(&self, _terms: &Terms) -> Option<Tracks> {
        None
    }

    /// Starts the scheme in front of one copy. By default that is its follower, or else one that shows what arrives.
    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let tracks = self.follower(terms).unwrap_or_else(|| Tracks::new(NonPredictive {}));
        Box::new(Following::new(terms, seat, tracks))
    }

    /// What the scheme promises, and `plugsync conform` holds it to.
    fn guarantee(&self) -> Guarantee {
        Guarantee::Converges
    }

    /// How long a shown entity may go on moving after its last update has arrived. `None` promises nothing.
    fn stops_within(&self, _terms: &Terms) -> Option<Time> {
        None
    }
}

/// What a scheme promises of the copies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guarantee {
    /// Every read that completes equals the master's store.
    AlwaysEqual,
    /// Once writes stop, the copies become equal, and an entity that was left with no velocity is shown where it is.
    Converges,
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
