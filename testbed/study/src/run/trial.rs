//! Runs one trial, and measures it.

use std::fs::File;
use std::path::Path;

use plugsync_cccm::Breakdown;
use plugsync_metrics::{Frame, Measurements, Observer, ReaderId, SampleSink, Setup, Warp};
use plugsync_runtime::Fault;
use plugsync_testbed::TrialError;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{EntityId, Time};
use serde::{Deserialize, Serialize};

use super::journal::storage_error;
use super::{Driver, Retention};
use crate::Study;
use crate::grid::{Case, Point, STRESS_TRIAL, agrees, apart_from};
use crate::output::FrameRows;
use crate::results::Cell;
use crate::trace::Trace;
use crate::trace::format_1::StoredTrace;

pub(super) struct Finished {
    pub(super) outcome: Outcome,
    pub(super) frames: Option<File>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) measures: Measurements,
    pub(super) traces: Vec<Trace>,
}

pub(super) struct Runner<'a> {
    pub(super) study: &'a Study,
    pub(super) driver: &'a Driver<'a>,
    pub(super) keeping: Retention,
    /// Where frames are spooled.
    pub(super) scratch: &'a Path,
}

impl Runner<'_> {
    pub(super) fn trial(&self, case: &Case<'_>, replication: usize) -> Result<Finished, Diagnostic> {
        let (Study { experiment, schemes, grid, .. }, Case { protocol, point, .. }) = (self.study, case);
        let (name, network) = (schemes[case.scheme.of].name.as_str(), self.study.networks()[case.network.of]);
        let (trial, connectors) = (case.trial(replication), self.study.connectors());
        let warmup = Time::from_secs(protocol.warmup_s);
        let setup = Setup { metrics: experiment.all_metrics(), warmup, warp_threshold: protocol.warp_threshold };
        let traces = (0..traces_of(self.study, point, replication, self.keeping)).map(|_| Trace::new(self.study));
        let traces = Vec::from_iter(traces);
        let spool = (self.keeping.frames && replication == 0).then(|| tempfile::tempfile_in(self.scratch)).transpose();
        let rows = spool.map_err(storage_error)?.map(|file| FrameRows::new(file, [name, network], grid.labels(point)));

        let is_witnessed = !traces.is_empty() || rows.is_some();
        let mut keeper = Keeper { connectors, traces, rows };
        let witness = is_witnessed.then_some(&mut keeper as &mut dyn SampleSink);
        let mut observer = Observer::new(&trial.plan, trial.measured_stays(), &setup, witness);
        (self.driver)(&trial, &mut observer).map_err(|error| {
            let trial = match replication {
                STRESS_TRIAL => "replication 1 with its worst bursts".into(),
                _ => format!("replication {}", replication + 1),
            };
            let which = format!("`{name}` on `{network}`{}, {trial}", grid.describe(point));
            let help = match error {
                TrialError::Flooded(_) => "improve the network, lower the number of entities, or raise `interval_ms`",
                TrialError::Disconnected(_) => "improve the network, lower `--jobs`, or run without `--live`",
                TrialError::Unfit(..) => "change the experiment's `events`",
                TrialError::Node { fault: Fault::Breakdown(Breakdown::WorldLost), .. } => {
                    "have a master `join` well before the last one goes, or `drain` that one"
                }
                _ => "correct that plug-in; the same file and seed give the same trial again",
            };
            Diagnostic::new(format!("{which} failed: {error}"), help)
        })?;
        let (measures, Keeper { traces, rows, .. }) = (observer.finish(), keeper);
        let outcome = Outcome { measures, traces: traces.into_iter().map(Trace::finished).collect() };
        Ok(Finished { outcome, frames: rows.map(FrameRows::finish).transpose().map_err(storage_error)? })
    }
}

/// What is kept of a first replication, besides its numbers.
struct Keeper<'a> {
    connectors: Vec<&'a str>,
    traces: Vec<Trace>,
    rows: Option<FrameRows>,
}

impl SampleSink for Keeper<'_> {
    fn frame(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        if let Some(trace) = self.traces.get_mut(reader.connector) {
            trace.add_frame(reader, frame);
        }
        if let Some(rows) = &mut self.rows {
            rows.add(self.connectors[reader.connector], &reader.name, frame);
        }
    }

    fn warp(&mut self, reader: &ReaderId, warp: Warp) {
        if let Some(trace) = self.traces.get_mut(reader.connector) {
            trace.add_warp(reader, warp);
        }
    }

    fn label(&mut self, connector: usize, entity: EntityId, label: &str) {
        if let Some(trace) = self.traces.get_mut(connector) {
            trace.add_label(entity, label);
        }
    }
}

impl Outcome {
    pub(super) fn decode(body: &[u8], is_of_format_1: bool) -> postcard::Result<Self> {
        if !is_of_format_1 {
            return postcard::from_bytes(body);
        }
        let (measures, traces): (Measurements, Vec<StoredTrace>) = postcard::from_bytes(body)?;
        Ok(Self { measures, traces: traces.into_iter().map(Trace::from).collect() })
    }

    /// The same with an undefined value for each metric that is not stored.
    pub(super) fn spread_over(mut self, is_stored: &[bool]) -> Self {
        let Measurements { connectors, readers, .. } = &mut self.measures;
        for values in connectors.iter_mut().chain(readers.iter_mut().map(|(_, values)| values)) {
            for lacking in (0..is_stored.len()).filter(|metric| !is_stored[*metric]) {
                values.insert(lacking, None);
            }
        }
        self
    }

    /// Whether it has the shape of a trial of this cell. One that was read from a file may have any.
    pub(super) fn fits(
        &self,
        study: &Study,
        metrics: usize,
        cell: &Cell<'_>,
        replication: usize,
        keeping: Retention,
    ) -> bool {
        let (Measurements { connectors, readers, .. }, count) = (&self.measures, study.connectors().len());
        connectors.len() == count
            && connectors.iter().all(|values| values.len() == metrics)
            && readers.iter().all(|(reader, values)| reader.connector < count && values.len() == metrics)
            // Format 1 has traces for fewer trials.
            && [0, traces_of(study, &cell.point, replication, keeping)].contains(&self.traces.len())
    }
}

/// The first replication has a trace for each connector, at every setting, since any may come to be recommended. Swept
/// paths that are no setting have them only at their first values.
fn traces_of(study: &Study, point: &Point, replication: usize, keeping: Retention) -> usize {
    let conditions = apart_from(point, &study.grid.setting_at(point));
    let is_plotted = keeping.traces && replication == 0 && agrees(&conditions, &study.grid.origin());
    if is_plotted { study.connectors().len() } else { 0 }
}
