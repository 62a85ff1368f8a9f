//! Evaluates a candidate by making an experiment of it and running that experiment.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Tree};
use xxhash_rust::xxh3::xxh3_64;

use super::goal::{MetricValues, Objective};
use super::moves::CccmPlugIn;
use super::packing::Packing;
use super::template::ExperimentTemplate;
use crate::files::InputFiles;
use crate::load::load_tree;
use crate::{Driver, Journal, Overrides, Results, Study};

/// With two replications an interval is thirteen standard errors wide on each side, and almost no requirement is met.
const MIN_REPLICATIONS: usize = 3;

#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) module: CccmPlugIn,
    pub(super) interval_ms: f64,
    pub(super) packing: Packing,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum SearchStage {
    /// Runs only the first replication.
    Screening,
    /// Runs the attempt's replications, and keeps the attempt's safety margin at each bound.
    Fitting(ConfirmAttempt),
    /// Runs the attempt's replications on a seed that is fresh for each attempt.
    Confirming(ConfirmAttempt),
}

/// One attempt at confirming a candidate.
#[derive(Debug, Clone, Copy)]
pub(super) struct ConfirmAttempt {
    number: usize,
    /// The distance to keep from each bound, in interval half-widths, so that fresh seeds are likely to pass.
    guard: f64,
    /// The multiple of the experiment's replications that the attempt runs.
    effort: usize,
}

impl ConfirmAttempt {
    /// Each attempt has more replications than the one before, so a candidate is never simply measured again until it
    /// passes.
    pub(super) const ALL: [Self; 3] = [
        Self { number: 0, guard: 2.0, effort: 1 },
        Self { number: 1, guard: 3.0, effort: 3 },
        Self { number: 2, guard: 4.0, effort: 6 },
    ];
    pub(super) const FIRST: Self = Self::ALL[0];
    pub(super) const LAST: Self = Self::ALL[2];

    pub(super) fn is_first_retry(self) -> bool {
        self.number == 1
    }
}

pub(super) struct CandidateEvaluator<'a> {
    pub(super) study: &'a Study,
    pub(super) objective: Objective,
    pub(super) template: ExperimentTemplate,
    driver: &'a Driver<'a>,
    progress: &'a (dyn Fn(usize, Option<usize>) + Sync),
    trials: AtomicUsize,
    /// The errors of the candidates that could not run, keyed by the candidate's RON.
    failures: Mutex<BTreeMap<String, Diagnostics>>,
}

impl Candidate {
    /// The candidate's attributes as RON, to paste into a sync connector that has the `declared` packing.
    pub(super) fn attributes(&self, declared: &Packing) -> Vec<String> {
        let own = [format!("interval_ms: {}", self.interval_ms), format!("cccm: {}", self.module)];
        own.into_iter().chain(self.packing.attributes(declared)).collect()
    }

    /// Identifies the candidate's module and packing, whatever its interval.
    pub(super) fn coding(&self) -> String {
        format!("{} {}", self.module, self.packing.attributes(&Packing::default()).join(", "))
    }
}

impl<'a> CandidateEvaluator<'a> {
    pub(super) fn new(
        study: &'a Study,
        objective: Objective,
        driver: &'a Driver<'a>,
        progress: &'a (dyn Fn(usize, Option<usize>) + Sync),
        trials: usize,
    ) -> Self {
        let template = ExperimentTemplate::of(study, study.connectors()[objective.connector]);
        Self {
            study,
            objective,
            template,
            driver,
            progress,
            trials: AtomicUsize::new(trials),
            failures: Mutex::default(),
        }
    }

    /// One candidate for each scheme of the user's experiment.
    pub(super) fn candidates_of_the_file(&self) -> Vec<Candidate> {
        let syncs = self.study.plans().map(|plan| &plan.architecture().syncs[self.objective.connector]);
        let candidates = syncs.map(|sync| (sync.cccm.clone(), sync.terms.interval.ms(), Packing::of(&sync.terms)));
        candidates.map(|(module, interval_ms, packing)| Candidate { module, interval_ms, packing }).collect()
    }

    /// The terms of the tuned connector in the first scheme.
    pub(super) fn terms(&self) -> &Terms {
        &self.study.schemes[0].plan.architecture().syncs[self.objective.connector].terms
    }

    /// Whether the connector accepts this combination of module, interval and packing.
    pub(super) fn accepts(&self, candidate: &Candidate) -> bool {
        self.study_of(candidate, SearchStage::Screening).is_ok()
    }

    pub(super) fn connector(&self) -> &str {
        self.study.connectors()[self.objective.connector]
    }

    pub(super) fn warp_threshold(&self) -> f64 {
        self.study.experiment.warp_threshold.get()
    }

    pub(super) fn check_fit(&self, module: &CccmPlugIn) -> Result<(), Problem> {
        self.study.schemes[0].plan.architecture().with_module(self.connector(), module.clone(), None).map(drop)
    }

    pub(super) fn trials(&self) -> usize {
        self.trials.load(Ordering::Relaxed)
    }

    pub(super) fn failures(&self) -> MutexGuard<'_, BTreeMap<String, Diagnostics>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn first_failure(&self) -> Option<Diagnostics> {
        self.failures().pop_first().map(|(_, errors)| errors)
    }

    pub(super) fn read(&self, candidate: &Candidate, stage: SearchStage) -> Option<MetricValues> {
        let guard = if let SearchStage::Fitting(attempt) = stage { attempt.guard } else { 0.0 };
        self.measure(candidate, stage, |results| self.objective.read(results, guard))
    }

    /// Runs a candidate and applies `digest` to its results. A candidate that cannot run, for example because it floods
    /// a narrow link, is recorded as a failure and gives `None`.
    pub(super) fn measure<T>(
        &self,
        candidate: &Candidate,
        stage: SearchStage,
        digest: impl FnOnce(&Results<'_>) -> Option<T>,
    ) -> Option<T> {
        let count = |_, _| (self.progress)(self.trials.fetch_add(1, Ordering::Relaxed) + 1, None);
        let measured = self.study_of(candidate, stage).and_then(|study| {
            let mut journal = Journal::temporary(&study, false)?;
            journal.fill_here(self.driver, &count)?;
            Ok(digest(&journal.results()?))
        });
        measured.unwrap_or_else(|errors| {
            self.failures().insert(candidate.attributes(&Packing::default()).join(", "), errors);
            None
        })
    }

    fn study_of(&self, candidate: &Candidate, stage: SearchStage) -> Result<Study, Diagnostics> {
        let tree = self.experiment_of(candidate, stage)?;
        load_tree(&self.study.file, tree, &Overrides::default(), InputFiles::clone(&self.study.inputs))
    }

    fn experiment_of(&self, candidate: &Candidate, stage: SearchStage) -> Result<Tree, Diagnostic> {
        let (mut tree, mut scheme) = (self.template.experiment.clone(), self.template.scheme.clone());
        let (params, connector) = (self.study.experiment.params(), self.connector());
        scheme.insert(connector, Tree::encode(&candidate.module)?);
        scheme.insert(&format!("{connector}.interval_ms"), Tree::encode(&candidate.interval_ms)?);
        scheme.insert(&format!("{connector}.quantize"), Tree::encode(&candidate.packing.quantize)?);
        scheme.insert(&format!("{connector}.deltas"), Tree::encode(&candidate.packing.deltas)?);
        tree.insert("schemes", Tree::map([(Tree::string("", "tuned"), scheme)]));
        let replications = match stage {
            SearchStage::Screening => 1,
            SearchStage::Fitting(attempt) | SearchStage::Confirming(attempt) => {
                params.replications.max(MIN_REPLICATIONS) * attempt.effort
            }
        };
        tree.insert("replications", Tree::encode(&replications)?);
        match stage {
            SearchStage::Confirming(attempt) => {
                tree.insert("seed", Tree::encode(&fresh_seed(params.seed, attempt.number))?)
            }
            _ => tree.retain(|field| field.key() != Some("precision")),
        }
        Ok(tree)
    }
}

/// A seed for confirming, which is short enough to read and always differs from the search's `seed`.
fn fresh_seed(seed: u64, attempt: usize) -> u64 {
    let step = 1 + xxh3_64(&seed.to_le_bytes()) % 100_000;
    (seed % 1_000_000 + step * (attempt as u64 + 1)) % 1_000_000
}
