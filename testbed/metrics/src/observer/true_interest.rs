//! The ground truth for interest management.

use plugsync_workspace_model::{EntityId, Matcher, MatcherFactory, Store, WorkspaceId};

use crate::truth::Truth;

/// Finds the entities that each player can really see, on a connector with interest management.
pub(super) struct TrueInterest {
    matcher: Box<dyn Matcher>,
    rows: Vec<usize>,
    /// The connector whose entities are the players' eyes, if that is another one.
    pub(super) eyes: Option<usize>,
}

impl TrueInterest {
    pub(super) fn new(scope: &dyn MatcherFactory, eyes: Option<usize>) -> Self {
        Self { matcher: scope.true_sight(), rows: Vec::new(), eyes }
    }

    /// Takes a player's eyes from the true state of the connector that they are on.
    pub(super) fn set_eyes(&mut self, player: WorkspaceId, store: &Store) {
        self.matcher.set_eyes(player, &mut store.own_eyes(player));
    }

    /// The entities that a player can see, in the order of their ids.
    pub(super) fn in_sight(&mut self, player: WorkspaceId, truth: &mut Truth) -> &[EntityId] {
        truth.take_changed(&mut self.rows);
        self.matcher.update(truth.store(), &self.rows);
        self.matcher.entities_for(player, truth.store())
    }
}
