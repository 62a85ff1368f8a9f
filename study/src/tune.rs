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
use laboratory::{Laboratory, Stage};
use outcome::Finalist;
pub use outcome::Tuning;
use search::{Search, Settled};

/// The winner and its runners-up.
const FINALISTS: usize = 3;
/// How many margins of room a finalist gets, so that fresh seeds are likely to pass it. The second is for one that fails.
const GUARDS: [f64; 2] = [2.0, 4.0];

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
    let finalists = pool.install(|| {
        let best = search.best_of_each_module(FINALISTS);
        Vec::from_par_iter(best.par_iter().filter_map(|settled| confirm(&laboratory, &search, settled)))
    });
    if finalists.is_empty() {
        let message = "no candidate gave a value of the goal's metric, and of each required one, on every network";
        let unmeasured = || Diagnostic::new(message, "see which metrics have values with `plugsync run`").into();
        return Err(laboratory.first_failure().unwrap_or_else(unmeasured));
    }
    Ok(Tuning::new(&laboratory, finalists, &defaults))
}

fn confirm(laboratory: &Laboratory<'_>, search: &Search<'_>, screened: &Settled) -> Option<Finalist> {
    let (mut settled, mut finalist) = (screened.clone(), None::<Finalist>);
    for (attempt, guard) in GUARDS.into_iter().enumerate() {
        let Some(next) = search.settle(&settled, Stage::Settling { guard }) else { break };
        // To measure the same candidate until it passes would prove nothing.
        if finalist.as_ref().is_some_and(|it| it.candidate.interval_ms == next.candidate.interval_ms) {
            break;
        }
        settled = next;
        finalist = Finalist::measure(laboratory, &settled.candidate, Stage::Confirming { attempt }).or(finalist);
        if finalist.as_ref().is_some_and(Finalist::meets_all) {
            break;
        }
    }
    finalist
}
