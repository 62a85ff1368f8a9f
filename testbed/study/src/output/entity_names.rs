//! The display names of a scene's entities, for the replay and the plots.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use plugsync_refinery::Plan;
use plugsync_workspace_model::{EntityId, WorkspaceId};

use crate::sorting::sort_by_key;
use crate::trace::ReaderTrace;

/// Identifies an entity across traces, by its label if it has one. Ids are not stable: a recording's track gets a new
/// id after each gap, and different ids under a scheme that makes its actor wait.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum EntityIdentity<'r> {
    Label(WorkspaceId, &'r str),
    Id(EntityId),
}

/// The entities of several traces, with one numbering for all the traces.
pub(crate) struct EntityNames<'r> {
    identities: IndexSet<EntityIdentity<'r>>,
    /// The display names, indexed by entity number.
    pub(crate) texts: Vec<String>,
}

impl<'r> EntityNames<'r> {
    pub(super) fn new(plan: &Plan, traces: impl Iterator<Item = &'r ReaderTrace>) -> Self {
        let mut all = Vec::new();
        for trace in traces {
            all.extend(trace.ids().into_iter().map(|id| (id, EntityIdentity::of(trace, id))));
        }
        sort_by_key(&mut all, |(id, _)| *id);
        let identities = IndexSet::from_iter(all.into_iter().map(|(_, identity)| identity));

        let mut uses = BTreeMap::<&str, usize>::new();
        for identity in &identities {
            if let EntityIdentity::Label(_, label) = identity {
                *uses.entry(label).or_default() += 1;
            }
        }
        // A trace read from a journal may hold any id, including one of no known workspace.
        let is_known = |id: WorkspaceId| usize::from(id.index) < plan.architecture().workspaces.len();
        let workspace = |id: WorkspaceId| if is_known(id) { plan.workspace_name(id) } else { "world".into() };
        let mut counts = BTreeMap::<WorkspaceId, usize>::new();
        let text = |identity: &EntityIdentity<'_>| match *identity {
            EntityIdentity::Label(_, label) if uses[label] == 1 => label.into(),
            EntityIdentity::Label(owner, label) => format!("{label} of {}", workspace(owner)),
            EntityIdentity::Id(id) => {
                let count = counts.entry(id.owner()).or_default();
                *count += 1;
                format!("{} #{count}", workspace(id.owner()))
            }
        };
        Self { texts: identities.iter().map(text).collect(), identities }
    }

    /// The number of an entity of one of the traces.
    pub(crate) fn number(&self, trace: &'r ReaderTrace, id: EntityId) -> usize {
        self.identities.get_index_of(&EntityIdentity::of(trace, id)).unwrap_or_default()
    }
}

impl<'r> EntityIdentity<'r> {
    fn of(trace: &'r ReaderTrace, id: EntityId) -> Self {
        trace.labels.get(&id).map_or(Self::Id(id), |label| Self::Label(id.owner(), label))
    }
}
