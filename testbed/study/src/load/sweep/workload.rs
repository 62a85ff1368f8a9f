//! A workload: values for some paths, under one name.

use plugsync_workspace_model::document::Tree;

use super::swept_path::SweptPath;
use crate::grid::{AxisLabel, SweepAxis, WORKLOAD};

pub(super) struct SweepWorkload {
    /// The workload as written in the file, keyed by its name.
    pub(super) listed: Tree,
    pub(super) changes: Vec<SweptPath>,
}

impl SweepWorkload {
    pub(super) fn read(listed: Tree) -> Self {
        let by = format!("the workload `{}`", listed.key().unwrap_or_default());
        let with_one_value = |change: &Tree| {
            let mut entry = change.clone();
            entry.replace(Tree::map([(Tree::string("", ""), change.clone())]));
            SweptPath::new(entry, &by)
        };
        Self { changes: listed.children().iter().map(with_one_value).collect(), listed }
    }

    fn name(&self) -> &str {
        self.listed.key().unwrap_or_default()
    }

    pub(super) fn axis(all: &[Self]) -> Option<SweepAxis> {
        let label = |it: &Self| AxisLabel { full: it.name().into(), short: it.name().into(), number: None };
        (!all.is_empty()).then(|| SweepAxis { path: WORKLOAD.into(), values: all.iter().map(label).collect() })
    }

    /// The workload's key and value in a resolved experiment.
    pub(super) fn resolved(&self) -> (Tree, Tree) {
        let change = |it: &SweptPath| Some((Tree::string("", &it.path), it.list().children().first()?.clone()));
        (Tree::string("", self.name()), Tree::map(self.changes.iter().filter_map(change)))
    }
}
