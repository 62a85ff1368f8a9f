//! Searches the modules, their parameters, the interval and the packing for the best configuration that meets the
//! requirements.
//!
//! The search screens each candidate on one replication. The best candidate of each module then has its interval fitted
//! on all the replications, and is measured once more on seeds that the search never used.

mod curve;
mod defaults;
mod evaluator;
mod goal;
mod moves;
mod outcome;
mod packing;
mod search;
mod template;

use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use rayon::prelude::*;

use crate::run::thread_pool;
use crate::{Driver, RunOptions, Study};
use defaults::{bounded, default_bounds};
use evaluator::{CandidateEvaluator, ConfirmAttempt, SearchStage};
pub use goal::Goal;
pub use outcome::Tuning;
use outcome::{FINALISTS, Finalist};
use search::{FittedCandidate, ParameterSearch};

/// Finds the best module, parameters and interval for one connector, on all the study's networks and workloads.
pub fn tune(study: &Study, goal: &Goal, driver: &Driver<'_>, options: &RunOptions<'_>) -> Result<Tuning, Diagnostics> {
    let (pool, objective) = (thread_pool(study, options.jobs.get())?, goal.resolve(study)?);
    let unbounded = CandidateEvaluator::new(study, objective, driver, options.progress, 0);
    // Report a mistake in the goal before any trial runs.
    ParameterSearch::new(&unbounded, goal)?;
    let defaults = pool.install(|| default_bounds(&unbounded));
    let study = &bounded(study, unbounded.connector(), &defaults)?;
    let evaluator = CandidateEvaluator::new(study, goal.resolve(study)?, driver, options.progress, unbounded.trials());
    let search = ParameterSearch::new(&evaluator, goal)?;
    let finalists = pool.install(|| confirm(&evaluator, &search, search.best_of_each_module(FINALISTS)));
    if finalists.is_empty() {
        let message = "no candidate gave a value of the goal's metric, and of each required one, on every network";
        let unmeasured = || Diagnostic::new(message, "see which metrics have values with `plugsync run`").into();
        return Err(evaluator.first_failure().unwrap_or_else(unmeasured));
    }
    Ok(Tuning::new(&evaluator, finalists, &defaults))
}

/// Measures the leading candidates on fresh seeds. A leader that fails gets further attempts for as long as it could
/// still win.
fn confirm(
    evaluator: &CandidateEvaluator<'_>,
    search: &ParameterSearch<'_>,
    leaders: Vec<FittedCandidate>,
) -> Vec<Finalist> {
    let mut leaders = Vec::from_iter(leaders.into_iter().map(|fitted| (fitted, None::<Finalist>)));
    for attempt in ConfirmAttempt::ALL {
        let passed = leaders.iter().filter_map(|(_, finalist)| finalist.as_ref()).filter(|it| it.meets_all());
        let best_cost = passed.map(|it| it.cost).fold(f64::INFINITY, f64::min);
        leaders.par_iter_mut().for_each(|(fitted, finalist)| {
            let could_win = finalist.as_ref().is_none_or(|it| it.cost < best_cost);
            if could_win && attempt.is_first_retry() {
                *fitted = search.revise(fitted.clone(), SearchStage::Fitting(ConfirmAttempt::FIRST));
            }
            if could_win && let Some(next) = search.refit(fitted, SearchStage::Fitting(attempt)) {
                let measured = Finalist::measure(evaluator, &next.candidate, SearchStage::Confirming(attempt));
                *fitted = next;
                *finalist = measured.or(finalist.take());
            }
        });
    }
    let mut finalists = Vec::from_iter(leaders.into_iter().filter_map(|(_, finalist)| finalist));
    if !finalists.iter().any(Finalist::meets_all) {
        let starts = search.fallbacks.par_iter();
        let measured =
            starts.filter_map(|it| Finalist::measure(evaluator, it, SearchStage::Confirming(ConfirmAttempt::LAST)));
        finalists.par_extend(measured.filter(Finalist::meets_all));
    }
    finalists
}
