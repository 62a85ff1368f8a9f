//! Runs one trial, and measures it.

use std::fs::File;
use std::path::Path;

use plugsync_metrics::{Frame, Measurements, Observer, ReaderId, SampleSink, Setup, Warp};
use plugsync_runtime::Probe;
use plugsync_testbed::{Trial, TrialError};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{EntityId, Time};
use serde::{Deserialize, Serialize};

use super::Retention;
use super::record_file::storage_error;
use crate::frames::FrameWriter;
use crate::grid::{GridCase, GridPoint, STRESS_TRIAL, agrees, without_axes_of};
use crate::results::ResultCell;
use crate::trace::ReaderTrace;
use crate::trace::format_1::StoredTrace;
use crate::{GameLogs, Study};

/// Runs one trial under a probe.
pub type Driver<'a> = dyn Fn(&Trial, &mut dyn Probe) -> Result<(), TrialError> + Sync + 'a;

pub(super) struct FinishedTrial {
    pub(super) outcome: TrialOutcome,
    pub(super) frames: Option<File>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TrialOutcome {
    pub(super) measures: Measurements,
    pub(super) traces: Vec<ReaderTrace>,
}

pub(super) struct TrialRunner<'a> {
    pub(super) study: &'a Study,
    pub(super) driver: &'a Driver<'a>,
    pub(super) retention: Retention,
    /// The folder for the temporary files that frames are written to.
    pub(super) scratch: &'a Path,
}

impl TrialRunner<'_> {
    pub(super) fn trial(&self, case: &GridCase<'_>, replication: usize) -> Result<FinishedTrial, Diagnostic> {
        let (Study { experiment, schemes, grid, .. }, GridCase { params, point, .. }) = (self.study, case);
        let (name, network) = (schemes[case.scheme.of].name.as_str(), self.study.networks()[case.network.of]);
        let (mut trial, connectors) = (case.trial(replication), self.study.connectors());
        // A measured game's first scheme is its logs, and the others replay the movement of the same run.
        let game = self.study.measured.as_ref();
        let mut logs = game.and_then(|game| game.logs(case.network.of, replication));
        if let Some((alternatives, module)) = game.and_then(|it| it.alternatives).zip(case.scheme.of.checked_sub(1))
            && let Some(logs) = logs.take()
        {
            trial = alternatives.trial(logs, module, trial)?;
        }
        let warmup = Time::from_secs(params.warmup_s);
        let setup = Setup { metrics: experiment.all_metrics(), warmup, warp_threshold: params.warp_threshold };
        let traces =
            (0..traces_of(self.study, point, replication, self.retention)).map(|_| ReaderTrace::new(self.study));
        let traces = Vec::from_iter(traces);
        let spool =
            (self.retention.frames && replication == 0).then(|| tempfile::tempfile_in(self.scratch)).transpose();
        let rows =
            spool.map_err(storage_error)?.map(|file| FrameWriter::new(file, [name, network], grid.labels(point)));

        let is_recorded = !traces.is_empty() || rows.is_some();
        let mut recorder = SampleRecorder { connectors, traces, rows, marks_jumps: game.is_some() };
        let sink = is_recorded.then_some(&mut recorder as &mut dyn SampleSink);
        let stays = logs.map_or_else(|| trial.measured_stays(), GameLogs::stays);
        let mut observer = Observer::new(&trial.plan, stays, &setup, sink);
        let played = logs.map(|logs| logs.play(&trial.plan, &mut observer));
        played.map_or_else(|| (self.driver)(&trial, &mut observer), Ok).map_err(|error| {
            let trial = match replication {
                STRESS_TRIAL => "replication 1 with its worst bursts".into(),
                _ => format!("replication {}", replication + 1),
            };
            let which = format!("`{name}` on `{network}`{}, {trial}", grid.describe(point));
            let help = match error {
                TrialError::Flooded(_) => "improve the network, lower the number of entities, or raise `interval_ms`",
                TrialError::Disconnected(_) => "improve the network, lower `--jobs`, or run without `--live`",
                TrialError::Unfit(..) => "change the experiment's `events`",
                _ => "correct that plug-in; the same file and seed give the same trial again",
            };
            Diagnostic::new(format!("{which} failed: {error}"), help)
        })?;
        let (mut measures, SampleRecorder { traces, rows, .. }) = (observer.finish(), recorder);
        if let Some(logs) = logs {
            logs.undefine_the_unknown(&mut measures, &self.study.definitions());
        }
        let outcome = TrialOutcome { measures, traces: traces.into_iter().map(ReaderTrace::finished).collect() };
        Ok(FinishedTrial { outcome, frames: rows.map(FrameWriter::finish).transpose().map_err(storage_error)? })
    }
}

/// Records the traces and frames of a first replication.
struct SampleRecorder<'a> {
    connectors: Vec<&'a str>,
    traces: Vec<ReaderTrace>,
    rows: Option<FrameWriter>,
    /// Logs cannot show warps, so the replay of a measured game marks jumps instead, under every scheme.
    marks_jumps: bool,
}

impl SampleSink for SampleRecorder<'_> {
    fn frame(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        if let Some(trace) = self.traces.get_mut(reader.connector) {
            trace.add_frame(reader, frame);
        }
        if let Some(rows) = &mut self.rows {
            rows.add(self.connectors[reader.connector], &reader.name, frame);
        }
    }

    fn warp(&mut self, reader: &ReaderId, warp: Warp) {
        if let Some(trace) = self.traces.get_mut(reader.connector).filter(|_| !self.marks_jumps) {
            trace.add_warp(reader, warp);
        }
    }

    fn jump(&mut self, reader: &ReaderId, jump: Warp) {
        if let Some(trace) = self.traces.get_mut(reader.connector).filter(|_| self.marks_jumps) {
            trace.add_warp(reader, jump);
        }
    }

    fn label(&mut self, connector: usize, entity: EntityId, label: &str) {
        if let Some(trace) = self.traces.get_mut(connector) {
            trace.add_label(entity, label);
        }
    }
}

impl TrialOutcome {
    pub(super) fn decode(body: &[u8], is_of_format_1: bool) -> postcard::Result<Self> {
        if !is_of_format_1 {
            return postcard::from_bytes(body);
        }
        let (measures, traces): (Measurements, Vec<StoredTrace>) = postcard::from_bytes(body)?;
        Ok(Self { measures, traces: traces.into_iter().map(ReaderTrace::from).collect() })
    }

    /// Inserts an undefined value for each metric that the journal did not store.
    pub(super) fn with_missing_metrics(mut self, is_stored: &[bool]) -> Self {
        let Measurements { connectors, readers, .. } = &mut self.measures;
        for values in connectors.iter_mut().chain(readers.iter_mut().map(|(_, values)| values)) {
            for lacking in (0..is_stored.len()).filter(|metric| !is_stored[*metric]) {
                values.insert(lacking, None);
            }
        }
        self
    }

    /// Whether the trial has the shape that this cell expects. A trial read from a file may have any shape.
    pub(super) fn fits(
        &self,
        study: &Study,
        metrics: usize,
        cell: &ResultCell<'_>,
        replication: usize,
        retention: Retention,
    ) -> bool {
        let (Measurements { connectors, readers, .. }, count) = (&self.measures, study.connectors().len());
        connectors.len() == count
            && connectors.iter().all(|values| values.len() == metrics)
            && readers.iter().all(|(reader, values)| reader.connector < count && values.len() == metrics)
            // Format 1 has traces for fewer trials.
            && [0, traces_of(study, &cell.point, replication, retention)].contains(&self.traces.len())
    }
}

/// How many traces a trial has. The first replication has one for each connector at every netcode setting, since any
/// setting may be recommended. Other swept paths are traced only at their first values.
fn traces_of(study: &Study, point: &GridPoint, replication: usize, retention: Retention) -> usize {
    let conditions = without_axes_of(point, &study.grid.setting_at(point));
    let is_plotted = retention.traces && replication == 0 && agrees(&conditions, &study.grid.origin());
    if is_plotted { study.connectors().len() } else { 0 }
}
