//! The parts of the user's experiment that every candidate's experiment keeps.

use indexmap::IndexSet;
use plugsync_workspace_model::document::Tree;
use plugsync_workspace_model::limits;

use crate::Study;
use crate::formatting::listed;
use crate::scope::is_netcode_setting;

/// The search sets these paths itself.
const OWN_PATHS: [&str; 3] = ["seed", "replications", "precision"];
const SUFFIX: &str = "-tuned";

pub(super) struct ExperimentTemplate {
    /// The resolved experiment, without anything that would override a candidate's values or vary its settings.
    pub(super) experiment: Tree,
    /// The changes that all the experiment's schemes have in common, apart from the paths that are searched.
    pub(super) scheme: Tree,
    /// Warnings about what was left out.
    pub(super) warnings: Vec<String>,
}

impl ExperimentTemplate {
    pub(super) fn of(study: &Study, connector: &str) -> Self {
        let mut filter = PathFilter { connector, left_out: IndexSet::new() };
        let mut experiment = study.resolved.clone();
        let mut scheme = Tree::map([]);
        for list in experiment.children_mut() {
            match list.key() {
                Some("schemes") => scheme = filter.shared_by(list.children()),
                Some("sweep") => filter.sweep(list),
                Some("workloads") => {
                    for workload in list.children_mut() {
                        filter.workload(workload);
                    }
                }
                Some("events") => filter.events(list),
                Some("reference") => list.retain(|_| false),
                _ => {}
            }
        }
        let stem = study.name().strip_suffix(SUFFIX).unwrap_or(study.name());
        let stem = String::from_iter(stem.chars().take(limits::NAME_CHARS - SUFFIX.len()));
        experiment.insert("name", Tree::string("", &(stem + SUFFIX)));
        let left_out = Vec::from_iter(filter.left_out);
        let warning = format!("the search leaves out {}; `--set` gives a path one value", listed(&left_out));
        Self { experiment, scheme, warnings: Vec::from_iter((!left_out.is_empty()).then_some(warning)) }
    }
}

struct PathFilter<'c> {
    connector: &'c str,
    left_out: IndexSet<String>,
}

impl PathFilter<'_> {
    /// Whether a path leads to the connector's module, interval or packing, in all schemes or in one.
    fn is_searched(&self, path: &str) -> bool {
        let leads_to = |field| format!(".{path}.").contains(&format!(".{}.{field}.", self.connector));
        path == self.connector || ["cccm", "interval_ms", "quantize", "deltas"].into_iter().any(leads_to)
    }

    fn keeps(&mut self, is_kept: bool, what: impl FnOnce() -> String) -> bool {
        self.left_out.extend((!is_kept).then(what));
        is_kept
    }

    fn shared_by(&mut self, schemes: &[Tree]) -> Tree {
        let mut shared = Tree::map([]);
        for change in schemes.iter().flat_map(Tree::children) {
            let path = path_of(change);
            let is_alike = |scheme: &Tree| scheme.get(&[path]).is_some_and(|it| it.to_string() == change.to_string());
            if !self.is_searched(path)
                && self.keeps(schemes.iter().all(is_alike), || format!("the schemes' own `{path}`"))
            {
                shared.insert(path, change.clone());
            }
        }
        shared
    }

    fn sweep(&mut self, sweep: &mut Tree) {
        sweep.retain(|entry| {
            let path = path_of(entry);
            let is_kept = !OWN_PATHS.contains(&path) && !is_netcode_setting(path);
            !self.is_searched(path) && self.keeps(is_kept, || format!("the sweep of `{path}`"))
        });
    }

    fn workload(&mut self, workload: &mut Tree) {
        workload.retain(|entry| {
            let path = path_of(entry);
            let is_kept = !OWN_PATHS.contains(&path) && !path.starts_with("schemes.") && !self.is_searched(path);
            self.keeps(is_kept, || format!("a workload's `{path}`"))
        });
    }

    fn events(&mut self, events: &mut Tree) {
        let sets = events.children_mut().iter_mut().flat_map(Tree::children_mut).filter(|it| it.key() == Some("set"));
        for set in sets {
            set.retain(|entry| {
                let (path, is_kept) = (path_of(entry), !self.is_searched(path_of(entry)));
                self.keeps(is_kept, || format!("an event's `{path}`"))
            });
        }
        events.retain(|event| event.children().iter().any(|it| it.text().is_some() || !it.children().is_empty()));
    }
}

fn path_of(entry: &Tree) -> &str {
    entry.key().unwrap_or_default()
}
