use std::path::PathBuf;
use std::sync::Arc;

use plugsync_metrics::Definition;
use plugsync_refinery::Plan;
use plugsync_testbed::Change;
use plugsync_workspace_model::Time;
use plugsync_workspace_model::document::Tree;

use crate::experiment::Experiment;
use crate::output::slug;

/// An experiment that is ready to run: every scheme, on every network.
#[derive(Debug)]
pub struct Study {
    /// The file that was loaded.
    pub(crate) file: PathBuf,
    /// How many trials memory allows at once.
    pub(crate) most_jobs: usize,
    pub(crate) experiment: Experiment,
    /// At least one.
    pub(crate) schemes: Vec<Scheme>,
    /// The experiment with every default and override spelt out, and its architecture inside.
    pub(crate) resolved: Tree,
    /// Tells this run from the file's own, if anything was overridden.
    pub(crate) variant: Option<String>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Scheme {
    pub(crate) name: String,
    pub(crate) plan: Arc<Plan>,
    pub(crate) changes: Vec<(Time, Change)>,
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

    /// How many trials a run takes.
    pub fn trials(&self) -> usize {
        self.schemes.len() * self.experiment.networks.len() * self.experiment.replications.get() as usize
    }

    /// Where the results go unless the user says otherwise.
    pub fn default_folder(&self) -> PathBuf {
        let name = slug(self.name());
        PathBuf::from("results").join(self.variant.as_ref().map_or(name.clone(), |variant| format!("{name}-{variant}")))
    }

    /// The sync connectors, which every scheme has in the same order.
    pub(crate) fn connectors(&self) -> Vec<&str> {
        self.schemes[0].plan.architecture().syncs.iter().map(|sync| sync.terms.name.as_str()).collect()
    }

    pub(crate) fn networks(&self) -> Vec<&str> {
        self.experiment.networks.keys().map(String::as_str).collect()
    }

    pub(crate) fn definitions(&self) -> Vec<Definition> {
        self.experiment.all_metrics().iter().map(|metric| metric.definition()).collect()
    }

    /// How the numbers were got, in a sentence.
    pub(crate) fn method(&self) -> String {
        let Experiment { replications, duration_s, warmup_s, seed, .. } = &self.experiment;
        let runs = format!("{} s (the first {} s left out), seed {seed}", duration_s.get(), warmup_s.get());
        match replications.get() {
            1 => format!("One replication of {runs}. An interval needs at least two."),
            count => format!("Mean ± 95% interval over {count} replications of {runs}."),
        }
    }
}
