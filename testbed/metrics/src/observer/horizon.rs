use plugsync_workspace_model::{EntityId, Matcher, MatcherFactory, WorkspaceId};

use crate::truth::Truth;

/// What each player can really see, on a connector with interest management.
pub(super) struct Horizon {
    matcher: Box<dyn Matcher>,
    rows: Vec<usize>,
}

impl Horizon {
    pub(super) fn new(scope: &dyn MatcherFactory) -> Self {
        Self { matcher: scope.true_sight(), rows: Vec::new() }
    }

    /// In the order of their ids.
    pub(super) fn in_sight(&mut self, player: WorkspaceId, truth: &mut Truth) -> &[EntityId] {
        truth.take_changed(&mut self.rows);
        self.matcher.update(truth.store(), &self.rows);
        self.matcher.look(player, truth.store())
    }
}
