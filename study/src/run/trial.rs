//! Runs one trial, and measures it.

use std::fs::File;
use std::io;

use plugsync_metrics::{Frame, Measures, Observer, ReaderId, Setup, Witness};
use plugsync_testbed::TrialError;
use plugsync_workspace_model::Time;
use plugsync_workspace_model::document::Diagnostic;

use super::{Driver, RunOptions};
use crate::Study;
use crate::grid::{Case, agrees};
use crate::output::FrameRows;
use crate::trace::Trace;

pub(super) struct Finished {
    pub(super) measures: Measures,
    pub(super) traces: Vec<Trace>,
    pub(super) frames: Option<File>,
}

pub(super) struct Runner<'a> {
    pub(super) study: &'a Study,
    pub(super) driver: &'a Driver<'a>,
    pub(super) options: &'a RunOptions<'a>,
}

impl Runner<'_> {
    pub(super) fn trial(&self, case: &Case<'_>, replication: usize) -> Result<Finished, Diagnostic> {
        let (Study { experiment, schemes, grid, .. }, Case { protocol, point, .. }) = (self.study, case);
        let (name, network) = (schemes[case.scheme.of].name.as_str(), self.study.networks()[case.network.of]);
        let (trial, connectors) = (case.trial(replication), self.study.connectors());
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

pub(super) fn spool_error(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write the frames: {error}"), "free some space, or run without `--frames`")
}
