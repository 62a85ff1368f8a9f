//! Runs a study's trials in parallel, and gathers them in a fixed order, so that the number of jobs changes no byte.

mod trial;

use std::io::{self, Seek};
use std::num::NonZeroUsize;
use std::path::Path;

use plugsync_runtime::Probe;
use plugsync_testbed::{Trial, TrialError};
use plugsync_workspace_model::document::Diagnostic;
use rayon::prelude::*;

use crate::{Results, Study};
use trial::{Finished, Runner, spool_error};

/// Trials are gathered in rounds of this many for each job, which bounds the memory that waits to be gathered.
const ROUND: usize = 32;

/// Runs one trial under a probe.
pub type Driver<'a> = dyn Fn(&Trial, &mut dyn Probe) -> Result<(), TrialError> + Sync + 'a;

/// How to run a study. None of it changes a number.
pub struct RunOptions<'a> {
    /// How many trials run at once.
    pub jobs: NonZeroUsize,
    /// Whether to keep what the plots of path and error need.
    pub traces: bool,
    /// Where to spool the first replication's frames, if they are wanted.
    pub frames_in: Option<&'a Path>,
    /// Called after each trial.
    pub progress: &'a (dyn Fn() + Sync),
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self { jobs: NonZeroUsize::MIN, traces: false, frames_in: None, progress: &|| {} }
    }
}

/// Runs every scheme on every network, at every point of the sweep.
pub fn run<'s>(study: &'s Study, driver: &Driver<'_>, options: &RunOptions<'_>) -> Result<Results<'s>, Diagnostic> {
    if study.connectors().is_empty() {
        let message = format!("`{}` has no sync connector, so there is nothing to measure", study.name());
        return Err(Diagnostic::new(message, "join the stores of two workspaces with a `Sync`"));
    }
    let jobs = options.jobs.get().min(study.trials()).min(study.most_jobs);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build();
    let pool =
        pool.map_err(|error| Diagnostic::new(format!("cannot start {jobs} threads: {error}"), "lower `--jobs`"))?;
    let runner = Runner { study, driver, options };
    let cases = study.grid.cases();
    let replications = |cell: usize| (0..cases[cell].protocol.replications).map(move |replication| (cell, replication));
    let trials = Vec::from_iter((0..cases.len()).flat_map(replications));

    let mut results = Results::empty(study, &cases);
    results.frames = options.frames_in.map(tempfile::tempfile_in).transpose().map_err(spool_error)?;
    for round in trials.chunks(ROUND * jobs) {
        let trial = |&(cell, replication): &(usize, usize)| runner.trial(&cases[cell], replication);
        let finished: Vec<_> = pool.install(|| round.par_iter().with_max_len(1).map(trial).collect());
        for ((cell, _), finished) in round.iter().zip(finished) {
            let Finished { measures, traces, frames } = finished?;
            let cell = &mut results.cells[*cell];
            cell.add(measures);
            cell.traces.extend(traces);
            if let Some((mut rows, all)) = frames.zip(results.frames.as_mut()) {
                rows.rewind().and_then(|()| io::copy(&mut rows, all)).map_err(spool_error)?;
            }
        }
    }
    Ok(results)
}
