use std::fmt::Debug;

use plugsync_workspace_model::architecture::{Ownership, Terms};
use plugsync_workspace_model::{CallError, NodeId, PlugIn, Problem, Seed, Time, WorkspaceId, Write};

use crate::operations::{Arbiter, Petitioner};
use crate::{Following, Replica, Tracks, Tunable};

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

    /// Whether it can keep a store whose type has rules. By default, a follower can.
    fn takes_operations(&self, terms: &Terms) -> bool {
        self.follower(terms).is_some()
    }

    /// Whether every state that it sends goes through a [`Following`], which honours the connector's `deltas`,
    /// `quantize`, `visibility`, `budget` and `interest`. By default, a follower's does.
    fn sends_by_following(&self, terms: &Terms) -> bool {
        self.follower(terms).is_some()
    }

    /// Starts the scheme in front of one copy. By default that is its follower, or else one that shows what arrives.
    ///
    /// A scheme that does not replicate is started elsewhere than at the authority only to carry operations there.
    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        let following = Following::of(self, terms, seat);
        match terms.schema.rules() {
            None => Box::new(following),
            Some(rules) if seat.is_authority() => Box::new(Arbiter::new(rules, following)),
            Some(rules) => Box::new(Petitioner::new(rules, following)),
        }
    }

    /// What the scheme promises, and `plugsync conform` holds it to.
    fn guarantee(&self) -> Guarantee {
        Guarantee::Converges
    }

    /// How long a shown entity may go on moving after its last update has arrived. `None` promises nothing.
    fn stops_within(&self, _terms: &Terms) -> Option<Time> {
        None
    }

    /// The parameters that are worth varying from these values, by name. `plugsync tune` skips what `check` refuses.
    fn tunables(&self) -> Vec<(&'static str, Tunable)> {
        Vec::new()
    }
}

/// Checks a module that another one shows entities through.
pub(crate) fn require_follower(module: &PlugIn<dyn Cccm>, terms: &Terms) -> Result<(), Problem> {
    module.check(terms)?;
    let message = format!("{} is no follower, so no other module can wrap it", module.typetag_name());
    module
        .follower(terms)
        .map(drop)
        .ok_or(Problem::new(message, "use it by itself, or name one such as `Interpolation`"))
}

/// Checks that the world changes only by operations.
pub(crate) fn require_stillness(terms: &Terms, module: &str) -> Result<(), Problem> {
    if terms.schema.require_rules(module)?.steps() {
        let message =
            format!("the rules of `{}` step, and {module} has no node to run their steps", terms.schema.name());
        return Err(Problem::new(message, format!("make every change an operation, or replace {module}")));
    }
    Ok(())
}

/// What a scheme promises of the copies. Under rules, the truth is a serial run of the turns in the authority's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Guarantee {
    /// Every read that completes equals the master's store.
    AlwaysEqual,
    /// Once writes stop, the copies become equal, and an entity that was left with no velocity is shown where it is.
    Converges,
    /// Calls and operations are answered, but the copies may come to hold what no serial run leads to.
    Nothing,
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
    /// Whether this is the authority's copy.
    pub fn is_authority(&self) -> bool {
        self.node == self.authority
    }

    /// The peer through which news from `master` arrives, or `None` if that is this node.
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
