use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;
use plugsync_metrics::Definition;
use plugsync_refinery::Plan;
use plugsync_testbed::{Change, Trial};
use plugsync_workspace_model::document::Tree;
use plugsync_workspace_model::{Time, WorkspaceId};

use crate::experiment::{Experiment, Protocol};
use crate::grid::Grid;
use crate::output::slug;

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

    /// How many trials a run takes.
    pub fn trials(&self) -> usize {
        self.grid.cases().iter().map(|case| case.protocol.replications).sum()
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
        let clock = if self.is_live { " in real time over QUIC" } else { "" };
        let values = |field: fn(&Protocol) -> String| {
            let distinct = IndexSet::<_>::from_iter(self.grid.protocols.iter().map(|variant| field(&variant.value)));
            Vec::from_iter(distinct).join(" or ")
        };
        let (duration, warmup) = (values(|it| it.duration_s.to_string()), values(|it| it.warmup_s.to_string()));
        let runs =
            format!("{duration} s{clock} (the first {warmup} s left out), seed {}", values(|it| it.seed.to_string()));
        match values(|it| it.replications.to_string()).as_str() {
            "1" => format!("One replication of {runs}. An interval needs at least two."),
            count => format!("Mean ± 95% interval over {count} replications of {runs}."),
        }
    }
}
