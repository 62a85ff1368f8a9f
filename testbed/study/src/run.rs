//! Runs a study's trials in parallel. Results are collected from a journal in a fixed order, so no byte of the output
//! depends on the number of jobs, on an interruption or on the split into shards.

mod collector;
mod header;
mod journal;
mod merge;
mod record_file;
mod trial;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use plugsync_workspace_model::document::Diagnostic;
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::{Results, Study};
use collector::TrialCollector;
pub use header::Retention;
pub use journal::Journal;
pub use merge::Shards;
pub use trial::Driver;
use trial::TrialRunner;

/// How to run a study. No option changes the results.
pub struct RunOptions<'a> {
    /// How many trials run at once.
    pub jobs: NonZeroUsize,
    /// Called after each trial with the number of trials done, and the number planned so far if that is known.
    pub progress: &'a (dyn Fn(usize, Option<usize>) + Sync),
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self { jobs: NonZeroUsize::MIN, progress: &|_, _| {} }
    }
}

/// Runs every scheme on every network, at every point of the sweep, and keeps only the numbers.
pub fn run<'s>(study: &'s Study, driver: &Driver<'_>, options: &RunOptions<'_>) -> Result<Results<'s>, Diagnostic> {
    let mut journal = Journal::temporary(study, false)?;
    journal.fill(driver, options)?;
    journal.results()
}

pub(crate) fn thread_pool(study: &Study, jobs: usize) -> Result<ThreadPool, Diagnostic> {
    let jobs = jobs.min(study.max_jobs).max(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build();
    pool.map_err(|error| Diagnostic::new(format!("cannot start {jobs} threads: {error}"), "lower `--jobs`"))
}

impl Journal<'_> {
    /// Runs the trials that the journal lacks.
    pub fn fill(&mut self, driver: &Driver<'_>, options: &RunOptions<'_>) -> Result<(), Diagnostic> {
        let max_trials = self.study.grid.cases().iter().map(|case| case.params.max_replications + 1).sum();
        thread_pool(self.study, options.jobs.get().min(max_trials))?
            .install(|| self.fill_here(driver, options.progress))
    }

    /// Like [`Self::fill`], on the current thread pool.
    pub(crate) fn fill_here(
        &mut self,
        driver: &Driver<'_>,
        progress: &(dyn Fn(usize, Option<usize>) + Sync),
    ) -> Result<(), Diagnostic> {
        let (study, retention, scratch) = (self.study, self.retention(), self.scratch());
        let (cases, runner) = (study.grid.cases(), TrialRunner { study, driver, retention, scratch: &scratch });
        let mut collector = TrialCollector::new(study, &cases);
        loop {
            let due = collector.advance(self)?;
            if due.is_empty() {
                return Ok(());
            }
            let (done, planned) = (AtomicUsize::new(self.trials()), self.trials() + due.len());
            let (journal, has_failed) = (Mutex::new(&mut *self), AtomicBool::new(false));
            // Trials start in order, and those in flight finish, so the first failure is the same for any number of
            // jobs.
            let queue = due.into_iter().take_while(|_| !has_failed.load(Ordering::Relaxed)).par_bridge();
            let failures = queue.filter_map(|key| {
                let outcome = runner
                    .trial(&cases[key.cell], key.replication)
                    .and_then(|finished| journal.lock().unwrap_or_else(PoisonError::into_inner).add(key, finished));
                has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
                progress(done.fetch_add(1, Ordering::Relaxed) + 1, Some(planned));
                outcome.err().map(|error| (key, error))
            });
            if let Some((_, error)) = failures.min_by_key(|(key, _)| *key) {
                return Err(error);
            }
        }
    }
}
