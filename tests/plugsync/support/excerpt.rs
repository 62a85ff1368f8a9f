//! A part of a stock experiment, which is quick to run.

use std::collections::BTreeSet;

use plugsync_study::read_tree;
use plugsync_workspace_model::document::Tree;

use super::{CsvRow, Sandbox, project};

pub struct Excerpt {
    /// The experiment's path below `experiments/`, without `.ron`.
    path: &'static str,
    tree: Tree,
}

impl Excerpt {
    /// The whole experiment without its requirements, which one replication would leave undecided.
    pub fn of(path: &'static str) -> Self {
        let mut tree = read_tree(&project(&format!("experiments/{path}.ron")), None).unwrap();
        tree.retain(|field| field.key() != Some("requirements"));
        Self { path, tree }
    }

    /// Keeps only some schemes or workloads, by their names, or some values of a swept path.
    #[track_caller]
    pub fn with_only(mut self, list: &[&str], kept: &[&str]) -> Self {
        let mut items = self.tree.get(list).unwrap().clone();
        items.retain(|item| kept.contains(&item.key().or(item.text()).unwrap_or(&item.to_string())));
        assert_eq!(items.children().len(), kept.len(), "{list:?} lacks some of {kept:?}");
        let whole = self.tree.clone();
        self.tree.set(list, &items, &whole);
        self
    }

    /// Runs the first replication, into the folder `out`.
    #[track_caller]
    pub fn run(&self, flags: &str) -> Sandbox {
        let (sandbox, folder) = (Sandbox::new(), project("experiments").join(self.path).with_file_name(""));
        for (name, text) in sandbox.files(folder.to_str().unwrap()) {
            sandbox.write(&name, text);
        }
        sandbox.write("excerpt.ron", self.tree.to_string());
        sandbox.ok(&format!("run excerpt.ron {flags} --replications 1 --no-plots --out out"));
        sandbox
    }

    /// Asserts that `results/` has exactly the rows for these trials that a run gives now.
    #[track_caller]
    pub fn assert_is_committed(&self) {
        let (name, sandbox) = (self.path.split('/').next_back().unwrap(), self.run(""));
        let fresh = sandbox.records("out/replications.csv", &[]);
        let trial = |row: &CsvRow| row.without(&["metric", "value"]);
        let trials = BTreeSet::from_iter(fresh.iter().map(trial));
        let committed = sandbox.records(project(&format!("results/{name}/replications.csv")).to_str().unwrap(), &[]);
        let committed = Vec::from_iter(committed.into_iter().filter(|row| trials.contains(&trial(row))));
        assert!(!fresh.is_empty());
        assert_eq!(fresh, committed, "results/{name} is stale");
    }
}
