//! A workload: values for some paths, under one name.

use plugsync_workspace_model::document::Tree;

use super::Swept;
use crate::grid::{Axis, Label, WORKLOAD};

pub(super) struct Workload {
    /// As the file has it, under its name.
    pub(super) listed: Tree,
    pub(super) changes: Vec<Swept>,
}

impl Workload {
    pub(super) fn read(listed: Tree) -> Self {
        let by = format!("the workload `{}`", listed.key().unwrap_or_default());
        let with_one_value = |change: &Tree| {
            let mut entry = change.clone();
            entry.replace(Tree::map([(Tree::string("", ""), change.clone())]));
            Swept::new(entry, &by)
        };
        Self { changes: listed.children().iter().map(with_one_value).collect(), listed }
    }

    fn name(&self) -> &str {
        self.listed.key().unwrap_or_default()
    }

    pub(super) fn axis(all: &[Self]) -> Option<Axis> {
        let label = |it: &Self| Label { full: it.name().into(), brief: it.name().into(), number: None };
        (!all.is_empty()).then(|| Axis { path: WORKLOAD.into(), values: all.iter().map(label).collect() })
    }

    /// Its entry in a resolved experiment.
    pub(super) fn resolved(&self) -> (Tree, Tree) {
        let change = |it: &Swept| Some((Tree::string("", &it.path), it.list().children().first()?.clone()));
        (Tree::string("", self.name()), Tree::map(self.changes.iter().filter_map(change)))
    }
}
