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

/// Runs every scheme on every network.
pub fn run<'s>(study: &'s Study, driver: &Driver<'_>, options: &RunOptions<'_>) -> Result<Results<'s>, Diagnostic> {
    if study.connectors().is_empty() {
        let message = format!("`{}` has no sync connector, so there is nothing to measure", study.name());
        return Err(Diagnostic::new(message, "join the stores of two workspaces with a `Sync`"));
    }
    let jobs = options.jobs.get().min(study.trials()).min(study.most_jobs);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build();
    let pool =
        pool.map_err(|error| Diagnostic::new(format!("cannot start {jobs} threads: {error}"), "lower `--jobs`"))?;
    let experiment = &study.experiment;
    let warmup = Time::from_secs(experiment.warmup_s.get());
    let setup = Setup { metrics: experiment.all_metrics(), warmup, warp_threshold: experiment.warp_threshold.get() };
    let runner = Runner { study, driver, options, setup };

    let mut results = Results::empty(study);
    results.frames = options.frames_in.map(tempfile::tempfile_in).transpose().map_err(spool_error)?;
    let replications = experiment.replications.get() as usize;
    for first in (0..study.trials()).step_by(ROUND * jobs) {
        let round = first..study.trials().min(first + ROUND * jobs);
        let trial = |number: usize| runner.trial(number / replications, number % replications);
        let finished: Vec<_> = pool.install(|| round.clone().into_par_iter().with_max_len(1).map(trial).collect());
        for (number, finished) in round.zip(finished) {
            let Finished { measures, traces, frames } = finished?;
            let cell = &mut results.cells[number / replications];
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
    setup: Setup,
}

impl Runner<'_> {
    fn trial(&self, cell: usize, replication: usize) -> Result<Finished, Diagnostic> {
        let (experiment, networks, connectors) =
            (&self.study.experiment, self.study.networks(), self.study.connectors());
        let (scheme, network) = (&self.study.schemes[cell / networks.len()], cell % networks.len());
        let trial = Trial {
            plan: Arc::clone(&scheme.plan),
            changes: scheme.changes.clone(),
            network: experiment.networks[network].clone(),
            // Never keyed by scheme or network, so that all of them meet the same movement and the same phases.
            seed: Seed::new(experiment.seed).numbered(replication as u64),
            duration: self.study.duration(),
        };
        let is_first = replication == 0;
        let mut traces = vec![Trace::default(); if is_first && self.options.traces { connectors.len() } else { 0 }];
        let spool = self.options.frames_in.filter(|_| is_first).map(tempfile::tempfile_in).transpose();
        let mut rows = spool.map_err(spool_error)?.map(|file| FrameRows::new(file, &scheme.name, networks[network]));

        let is_witnessed = !traces.is_empty() || rows.is_some();
        let mut witness = |reader: &ReaderId, frame: &Frame<'_>| {
            traces.get_mut(reader.connector).into_iter().for_each(|trace| trace.see(reader, frame));
            rows.iter_mut().for_each(|rows| rows.add(connectors[reader.connector], &reader.name, frame));
        };
        let witness = is_witnessed.then_some(&mut witness as &mut Witness<'_>);
        let mut observer = Observer::new(&trial.plan, trial.stays(), &self.setup, witness);
        (self.driver)(&trial, &mut observer).map_err(|error| {
            let which = format!("`{}` on `{}`, replication {}", scheme.name, networks[network], replication + 1);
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
