use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use plugsync_metrics::Definition;
use plugsync_refinery::Plan;
use plugsync_testbed::{Change, Trial};
use plugsync_workspace_model::document::{Diagnostic, Tree};
use plugsync_workspace_model::{Time, WorkspaceId};

use crate::Shard;
use crate::experiment::Experiment;
use crate::files::{Inputs, sha256};
use crate::grid::Grid;
use crate::output::slug;
use crate::requirements::Requirement;

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// An experiment that is ready to run: every scheme, on every network, at every point of its sweep.
#[derive(Debug)]
pub struct Study {
    /// The file that was loaded.
    pub(crate) file: PathBuf,
    /// How many trials memory allows at once.
    pub(crate) most_jobs: usize,
    pub(crate) experiment: Experiment,
    /// At least one, as they are without the sweep.
    pub(crate) schemes: Vec<Scheme>,
    /// What runs.
    pub(crate) grid: Grid,
    /// The experiment with every default and override spelt out, and its architecture inside.
    pub(crate) resolved: Tree,
    pub(crate) inputs: Inputs,
    pub(crate) requirements: Vec<Requirement>,
    /// Tells this run from the file's own, if anything was overridden.
    pub(crate) variant: Option<String>,
    pub(crate) is_live: bool,
    pub(crate) warnings: Vec<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Scheme {
    pub(crate) name: String,
    pub(crate) plan: Arc<Plan>,
    pub(crate) changes: Vec<(Time, Change)>,
}

impl Scheme {
    /// The workspace instances at the start, and those that join.
    pub(crate) fn instances(&self) -> impl Iterator<Item = WorkspaceId> {
        let joiners = self.changes.iter().filter_map(|(_, change)| match change {
            Change::Join(workspace) => Some(*workspace),
            _ => None,
        });
        self.plan.instances().chain(joiners)
    }

    /// The plan at the start, and those that follow it.
    pub(crate) fn plans(&self) -> impl Iterator<Item = &Arc<Plan>> {
        [&self.plan].into_iter().chain(self.changes.iter().filter_map(|(_, change)| change.plan()))
    }
}

impl Study {
    /// The experiment's name.
    pub fn name(&self) -> &str {
        &self.experiment.name
    }

    /// What the user should know, though it does not stop the run.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The plan that each scheme starts with, as it is without the sweep.
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.schemes.iter().map(|scheme| &*scheme.plan)
    }

    /// How many trials a run takes, before any are added to tighten its intervals.
    pub fn trials(&self) -> usize {
        self.grid.cases().iter().map(|case| case.protocol.replications + usize::from(case.is_stressed())).sum()
    }

    /// The first replication of the first scheme on the first network, at the first value of each swept path.
    pub fn first_trial(&self) -> Trial {
        self.grid.cases()[0].trial(0)
    }

    /// How long the shortest trial lasts.
    pub fn duration(&self) -> Time {
        Time::from_secs(self.shortest_trial_s())
    }

    pub(crate) fn shortest_trial_s(&self) -> f64 {
        self.grid.protocols.iter().map(|it| it.value.duration_s).fold(f64::INFINITY, f64::min)
    }

    /// The most nodes that a trial runs.
    pub fn nodes(&self) -> usize {
        let nodes = |scheme: &Scheme| scheme.instances().flat_map(|workspace| scheme.plan.nodes_of(workspace)).count();
        self.grid.schemes.iter().map(|variant| nodes(&variant.value)).max().unwrap_or_default()
    }

    /// Where the results go unless the user says otherwise.
    pub fn default_folder(&self, shard: Option<Shard>) -> PathBuf {
        let words = [Some(slug(self.name())), self.variant.clone(), shard.map(Shard::folder_suffix)];
        PathBuf::from("results").join(Vec::from_iter(words.into_iter().flatten()).join("-"))
    }

    pub(crate) fn check_measurable(&self) -> Result<(), Diagnostic> {
        if self.connectors().is_empty() {
            let message = format!("`{}` has no sync connector, so there is nothing to measure", self.name());
            return Err(Diagnostic::new(message, "join the stores of two workspaces with a `Sync`"));
        }
        Ok(())
    }

    /// The sync connectors, which every scheme has in the same order.
    pub(crate) fn connectors(&self) -> Vec<&str> {
        self.schemes[0].plan.architecture().syncs.iter().map(|sync| sync.terms.name.as_str()).collect()
    }

    pub(crate) fn networks(&self) -> Vec<&str> {
        self.experiment.networks.keys().map(String::as_str).collect()
    }

    pub(crate) fn definitions(&self) -> Vec<Definition> {
        self.experiment.definitions()
    }

    /// A hash of the resolved experiment and of the files that it names, wherever those lie.
    pub(crate) fn fingerprint(&self) -> String {
        self.hash(&self.resolved)
    }

    /// The same without the fields that the `stored` experiment lacks, because a later plugsync has added them.
    pub(crate) fn fingerprint_as_stored_in(&self, stored: &Tree) -> String {
        let mut resolved = self.resolved.clone();
        keep_fields_of(stored, &mut resolved);
        self.hash(&resolved)
    }

    fn hash(&self, experiment: &Tree) -> String {
        let hashes = self.inputs.hashes();
        let hash_of = |file: &Path| hashes.get(file).cloned().unwrap_or_else(|| file_name(file));
        sha256(experiment.on_one_line(&hash_of).as_bytes())
    }

    /// What a reader needs to repeat the run, and to check that they have the same inputs.
    pub(crate) fn provenance(&self, resolved: &str) -> Vec<(String, String)> {
        let seeds = IndexSet::<_>::from_iter(self.grid.protocols.iter().map(|it| it.value.seed.to_string()));
        let files =
            self.inputs.hashes().into_iter().map(|(file, hash)| (format!("SHA-256 of {}", file_name(&file)), hash));
        let facts = [
            ("Version".into(), format!("plugsync {VERSION}")),
            ("Seed".into(), Vec::from_iter(seeds).join(", ")),
            ("SHA-256 of experiment.ron".into(), sha256(resolved.as_bytes())),
        ];
        facts.into_iter().chain(BTreeSet::from_iter(files)).collect()
    }
}

fn file_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into()
}

fn keep_fields_of(stored: &Tree, tree: &mut Tree) {
    tree.retain(|child| child.key().is_none_or(|key| stored.get(&[key]).is_some()));
    for (place, child) in tree.children_mut().iter_mut().enumerate() {
        if let Some(twin) = child.key().map_or(stored.children().get(place), |key| stored.get(&[key])) {
            keep_fields_of(twin, child);
        }
    }
}
