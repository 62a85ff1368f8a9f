//! Searches the modules, their parameters, the interval and the packing for the best that meets the requirements.
//!
//! The search sees one replication of each candidate. The best of each module then has its interval settled on all
//! the replications, and is measured once more on seeds that the search never saw.

mod curve;
mod defaults;
mod goal;
mod laboratory;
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
pub use goal::Goal;
use laboratory::{Attempt, Laboratory, Stage};
use outcome::Finalist;
pub use outcome::Tuning;
use search::{Search, Settled};

/// The winner and its runners-up.
const FINALISTS: usize = 3;

/// Finds the best module, parameters and interval for one connector, on all the study's networks and workloads.
pub fn tune(study: &Study, goal: &Goal, driver: &Driver<'_>, options: &RunOptions<'_>) -> Result<Tuning, Diagnostics> {
    let (pool, objective) = (thread_pool(study, options.jobs.get())?, goal.resolve(study)?);
    let unbounded = Laboratory::new(study, objective, driver, options.progress, 0);
    // A mistake in the goal is reported before anything runs.
    Search::new(&unbounded, goal)?;
    let defaults = pool.install(|| default_bounds(&unbounded));
    let study = &bounded(study, unbounded.connector(), &defaults)?;
    let laboratory = Laboratory::new(study, goal.resolve(study)?, driver, options.progress, unbounded.trials());
    let search = Search::new(&laboratory, goal)?;
    let finalists = pool.install(|| confirm(&laboratory, &search, search.best_of_each_module(FINALISTS)));
    if finalists.is_empty() {
        let message = "no candidate gave a value of the goal's metric, and of each required one, on every network";
        let unmeasured = || Diagnostic::new(message, "see which metrics have values with `plugsync run`").into();
        return Err(laboratory.first_failure().unwrap_or_else(unmeasured));
    }
    Ok(Tuning::new(&laboratory, finalists, &defaults))
}

/// Measures the leaders on fresh seeds. One that fails gets further attempts, for as long as it could still win.
fn confirm(laboratory: &Laboratory<'_>, search: &Search<'_>, leaders: Vec<Settled>) -> Vec<Finalist> {
    let mut leaders = Vec::from_iter(leaders.into_iter().map(|settled| (settled, None::<Finalist>)));
    for attempt in Attempt::ALL {
        let passed = leaders.iter().filter_map(|(_, finalist)| finalist.as_ref()).filter(|it| it.meets_all());
        let best_cost = passed.map(|it| it.cost).fold(f64::INFINITY, f64::min);
        leaders.par_iter_mut().for_each(|(settled, finalist)| {
            let could_win = finalist.as_ref().is_none_or(|it| it.cost < best_cost);
            if could_win && attempt.is_first_retry() {
                *settled = search.revise(settled.clone(), Stage::Settling(Attempt::FIRST));
            }
            if could_win && let Some(next) = search.settle(settled, Stage::Settling(attempt)) {
                let measured = Finalist::measure(laboratory, &next.candidate, Stage::Confirming(attempt));
                (*settled, *finalist) = (next, measured.or(finalist.take()));
            }
        });
    }
    let mut finalists = Vec::from_iter(leaders.into_iter().filter_map(|(_, finalist)| finalist));
    if !finalists.iter().any(Finalist::meets_all) {
        let starts = search.fallbacks.par_iter();
        let measured = starts.filter_map(|it| Finalist::measure(laboratory, it, Stage::Confirming(Attempt::LAST)));
        finalists.par_extend(measured.filter(Finalist::meets_all));
    }
    finalists
}
