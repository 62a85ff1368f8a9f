//! Runs a study's trials in parallel, and gathers them in a fixed order, so that the number of jobs changes no byte.

use std::fs::File;
use std::io::{self, Seek};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use plugsync_metrics::{Frame, Measures, Observer, ReaderId, Setup, Witness};
use plugsync_runtime::Probe;
use plugsync_testbed::{Trial, TrialError};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{Seed, Time};
use rayon::prelude::*;

use crate::grid::{Case, agrees};
use crate::output::FrameRows;
use crate::trace::Trace;
use crate::{Results, Study};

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

struct Finished {
    measures: Measures,
    traces: Vec<Trace>,
    frames: Option<File>,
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

struct Runner<'a> {
    study: &'a Study,
    driver: &'a Driver<'a>,
    options: &'a RunOptions<'a>,
}

impl Runner<'_> {
    fn trial(&self, case: &Case<'_>, replication: usize) -> Result<Finished, Diagnostic> {
        let (Study { experiment, schemes, grid, .. }, Case { protocol, point, .. }) = (self.study, case);
        let (name, network) = (schemes[case.scheme.of].name.as_str(), self.study.networks()[case.network.of]);
        let (scheme, connectors) = (&case.scheme.value, self.study.connectors());
        let trial = Trial {
            plan: Arc::clone(&scheme.plan),
            changes: scheme.changes.clone(),
            network: case.network.value.clone(),
            // Never keyed by scheme, network or point, so that all of them meet the same movement and the same phases.
            seed: Seed::new(protocol.seed).numbered(replication as u64),
            duration: Time::from_secs(protocol.duration_s),
        };
        let warmup = Time::from_secs(protocol.warmup_s);
        let setup = Setup { metrics: experiment.all_metrics(), warmup, warp_threshold: protocol.warp_threshold };
        let is_first = replication == 0;
        let is_plotted = is_first && self.options.traces && agrees(point, &grid.origin());
        let mut traces = vec![Trace::default(); if is_plotted { connectors.len() } else { 0 }];
        let spool = self.options.frames_in.filter(|_| is_first).map(tempfile::tempfile_in).transpose();
        let mut rows =
            spool.map_err(spool_error)?.map(|file| FrameRows::new(file, [name, network], grid.labels(point)));

        let is_witnessed = !traces.is_empty() || rows.is_some();
        let mut witness = |reader: &ReaderId, frame: &Frame<'_>| {
            traces.get_mut(reader.connector).into_iter().for_each(|trace| trace.see(reader, frame));
            rows.iter_mut().for_each(|rows| rows.add(connectors[reader.connector], &reader.name, frame));
        };
        let witness = is_witnessed.then_some(&mut witness as &mut Witness<'_>);
        let mut observer = Observer::new(&trial.plan, trial.stays(), &setup, witness);
        (self.driver)(&trial, &mut observer).map_err(|error| {
            let which = format!("`{name}` on `{network}`{}, replication {}", grid.describe(point), replication + 1);
            let help = match error {
                TrialError::Flooded(_) => "improve the network, lower the number of entities, or raise `interval_ms`",
                TrialError::Disconnected(_) => "improve the network, lower `--jobs`, or run without `--live`",
                _ => "correct that plug-in; the same file and seed give the same trial again",
            };
            Diagnostic::new(format!("{which} failed: {error}"), help)
        })?;
        let measures = observer.finish();
        (self.options.progress)();
        Ok(Finished { measures, traces, frames: rows.map(FrameRows::finish).transpose().map_err(spool_error)? })
    }
}

fn spool_error(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write the frames: {error}"), "free some space, or run without `--frames`")
}
