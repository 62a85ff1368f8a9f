//! What the replay and the plots call the entities of a scene.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use plugsync_refinery::Plan;
use plugsync_workspace_model::{EntityId, WorkspaceId};

use super::Trace;

/// A recording's track gets a new id after each gap, and other ids under a scheme that makes its actor wait. So an
/// entity that has a label goes by that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity<'r> {
    Label(WorkspaceId, &'r str),
    Id(EntityId),
}

/// The entities of some traces, numbered alike in all of them.
pub(crate) struct Names<'r> {
    identities: IndexSet<Identity<'r>>,
    /// By number.
    pub(crate) texts: Vec<String>,
}

impl<'r> Names<'r> {
    pub(super) fn new(plan: &Plan, traces: impl Iterator<Item = &'r Trace>) -> Self {
        let mut all = Vec::new();
        for trace in traces {
            all.extend(trace.ids().into_iter().map(|id| (id, Identity::of(trace, id))));
        }
        all.sort_by_key(|(id, _)| *id);
        let identities = IndexSet::from_iter(all.into_iter().map(|(_, identity)| identity));

        let mut uses = BTreeMap::<&str, usize>::new();
        for identity in &identities {
            if let Identity::Label(_, label) = identity {
                *uses.entry(label).or_default() += 1;
            }
        }
        // A stored trace may hold any id.
        let is_known = |id: WorkspaceId| usize::from(id.index) < plan.architecture().workspaces.len();
        let workspace = |id: WorkspaceId| if is_known(id) { plan.workspace_name(id) } else { "world".into() };
        let mut counts = BTreeMap::<WorkspaceId, usize>::new();
        let text = |identity: &Identity<'_>| match *identity {
            Identity::Label(_, label) if uses[label] == 1 => label.into(),
            Identity::Label(owner, label) => format!("{label} of {}", workspace(owner)),
            Identity::Id(id) => {
                let count = counts.entry(id.owner()).or_default();
                *count += 1;
                format!("{} #{count}", workspace(id.owner()))
            }
        };
        Self { texts: identities.iter().map(text).collect(), identities }
    }

    /// The number of an entity of one of the traces.
    pub(crate) fn number(&self, trace: &'r Trace, id: EntityId) -> usize {
        self.identities.get_index_of(&Identity::of(trace, id)).unwrap_or_default()
    }
}

impl<'r> Identity<'r> {
    fn of(trace: &'r Trace, id: EntityId) -> Self {
        trace.labels.get(&id).map_or(Self::Id(id), |label| Self::Label(id.owner(), label))
    }
}
