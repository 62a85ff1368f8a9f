//! A loaded and validated experiment.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use plugsync_metrics::Definition;
use plugsync_refinery::Plan;
use plugsync_testbed::Trial;
use plugsync_workspace_model::Time;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use crate::experiment::Experiment;
use crate::files::{InputFiles, relative_path, sha256};
use crate::folder::OutputFolder;
use crate::formatting::slug;
use crate::grid::SweepGrid;
use crate::measured::{MOVEMENT_FILE, MeasuredGame};
use crate::requirements::Requirement;
use crate::scheme::Scheme;
use crate::shard::Shard;

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// An experiment that is ready to run: every scheme, on every network, at every point of its sweep.
#[derive(Debug)]
pub struct Study {
    /// The file that was loaded.
    pub(crate) file: PathBuf,
    /// How many trials fit in memory at once.
    pub(crate) max_jobs: usize,
    pub(crate) experiment: Experiment,
    /// The schemes without any swept values applied. Never empty.
    pub(crate) schemes: Vec<Scheme>,
    /// The cases to run.
    pub(crate) grid: SweepGrid,
    /// The experiment with every default and override spelt out, and its architecture inside.
    pub(crate) resolved: Tree,
    pub(crate) inputs: InputFiles,
    pub(crate) requirements: Vec<Requirement>,
    /// A suffix that distinguishes this run from a plain run of the file, if anything was overridden.
    pub(crate) variant: Option<String>,
    pub(crate) is_live: bool,
    /// The logs that the first scheme is scored from, if it is a game that plugsync did not run.
    pub(crate) measured: Option<MeasuredGame>,
    pub(crate) warnings: Vec<String>,
}

impl Study {
    /// The experiment's name.
    pub fn name(&self) -> &str {
        &self.experiment.name
    }

    /// Whether its first scheme is a game's own logs.
    pub fn is_measured(&self) -> bool {
        self.measured.is_some()
    }

    /// Warnings to show to the user. They do not stop the run.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The plan that each scheme starts with, without any swept values applied.
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.schemes.iter().map(|scheme| &*scheme.plan)
    }

    /// How many trials a run takes, before any are added to tighten its intervals.
    pub fn trials(&self) -> usize {
        self.grid.cases().iter().map(|case| case.params.replications + usize::from(case.is_stressed())).sum()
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
        self.grid.param_sets.iter().map(|it| it.value.duration_s).fold(f64::INFINITY, f64::min)
    }

    /// The largest number of nodes in any trial.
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

    pub(crate) fn is_read_from(&self, file: &Path) -> bool {
        fs::canonicalize(file).is_ok_and(|file| fs::canonicalize(&self.file).is_ok_and(|input| input == file))
    }

    pub(crate) fn own_input_error(&self) -> Diagnostic {
        let message = format!("this run would rewrite its own input, {}", self.file.display());
        Diagnostic::new(message, "choose another folder with `--out DIR`, and keep your edits in a copy")
    }

    pub(crate) fn resolved_for(&self, folder: &OutputFolder) -> String {
        // A measured game's movement is written to the folder with the results.
        let is_written = |file: &Path| self.measured.is_some() && file.ends_with(MOVEMENT_FILE);
        self.resolved
            .pretty(&|file| if is_written(file) { MOVEMENT_FILE.into() } else { relative_path(folder.path(), file) })
    }

    /// The names of the sync connectors. Every scheme has the same connectors in the same order.
    pub(crate) fn connectors(&self) -> Vec<&str> {
        self.schemes[0].plan.architecture().syncs.iter().map(|sync| sync.terms.name.as_str()).collect()
    }

    pub(crate) fn networks(&self) -> Vec<&str> {
        self.experiment.networks.keys().map(String::as_str).collect()
    }

    pub(crate) fn definitions(&self) -> Vec<Definition> {
        self.experiment.definitions()
    }

    /// A hash of the resolved experiment and of the contents of the files that it names. It does not depend on their
    /// paths.
    pub(crate) fn fingerprint(&self) -> String {
        self.hash(&self.resolved)
    }

    /// The fingerprint without the fields that the `stored` experiment lacks, which a later plugsync version has added.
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

    /// The facts that someone needs to repeat the run, and to check that they have the same inputs.
    pub(crate) fn provenance(&self, resolved: &str) -> Vec<(String, String)> {
        let seeds = IndexSet::<_>::from_iter(self.grid.param_sets.iter().map(|it| it.value.seed.to_string()));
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
    for (index, child) in tree.children_mut().iter_mut().enumerate() {
        if let Some(twin) = child.key().map_or(stored.children().get(index), |key| stored.get(&[key])) {
            keep_fields_of(twin, child);
        }
    }
}
