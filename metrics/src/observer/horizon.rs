use plugsync_workspace_model::{EntityId, Matcher, Scope, Store, WorkspaceId};

/// What each player can really see, on a connector with interest management.
pub(super) struct Horizon {
    matcher: Box<dyn Matcher>,
    rows: Vec<usize>,
}

impl Horizon {
    pub(super) fn new(scope: &dyn Scope) -> Self {
        Self { matcher: scope.true_sight(), rows: Vec::new() }
    }

    /// In the order of their ids.
    pub(super) fn in_sight(&mut self, player: WorkspaceId, truth: &mut Store) -> &[EntityId] {
        truth.changed().clone_into(&mut self.rows);
        self.rows.iter().for_each(|row| truth.settle(*row));
        self.matcher.update(truth, &self.rows);
        self.matcher.look(player, truth)
    }
}
