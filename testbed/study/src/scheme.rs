//! A scheme, refined and ready to run.

use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_testbed::Change;
use plugsync_workspace_model::{Time, WorkspaceId};

/// One netcode configuration under test: the plan that it starts with, and the changes that events make to it.
#[derive(Debug, Clone)]
pub(crate) struct Scheme {
    pub(crate) name: String,
    pub(crate) plan: Arc<Plan>,
    pub(crate) changes: Vec<(Time, Change)>,
}

impl Scheme {
    /// The workspace instances present at the start, followed by those that join later.
    pub(crate) fn instances(&self) -> impl Iterator<Item = WorkspaceId> {
        let joiners = self.changes.iter().filter_map(|(_, change)| match change {
            Change::Join(workspace) => Some(*workspace),
            _ => None,
        });
        self.plan.instances().chain(joiners)
    }

    /// The initial plan, followed by the plans that events swap in.
    pub(crate) fn plans(&self) -> impl Iterator<Item = &Arc<Plan>> {
        [&self.plan].into_iter().chain(self.changes.iter().filter_map(|(_, change)| change.plan()))
    }
}
