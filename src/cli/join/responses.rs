//! How long the bots wait for the verdicts on their operations, by this machine's own clock.

use std::collections::BTreeMap;
use std::time::Instant;

use plugsync_metrics::Histogram;
use plugsync_runtime::{Observation, Probe};
use plugsync_workspace_model::{CallError, NodeId, OperationId, Time};

#[derive(Default)]
pub(super) struct ResponseTimes {
    /// The reason for which the first bot was dropped or refused.
    pub(super) first_loss: Option<String>,
    started: Option<Instant>,
    waiting: BTreeMap<(usize, OperationId), Instant>,
    count: u64,
    /// How many operations ended without a verdict from the rules.
    failed: u64,
    total_ms: f64,
    histogram: Histogram,
}

impl ResponseTimes {
    /// Starts measuring. Operations that were submitted earlier do not count.
    pub(super) fn start(&mut self) {
        self.started = Some(Instant::now());
    }

    pub(super) fn record_loss(&mut self, why: Option<String>) {
        self.first_loss = self.first_loss.take().or(why);
    }

    pub(super) fn summary(&self) -> String {
        let quantiles = self.histogram.quantile(0.5).zip(self.histogram.quantile(0.99));
        let Some((started, (median, p99))) = self.started.zip(quantiles) else {
            return "No operation was answered.".into();
        };
        let (count, seconds, waiting) = (self.count, started.elapsed().as_secs_f64(), self.waiting.len());
        let (mean, failed) = (self.total_ms / count as f64, self.failed);
        format!(
            "{count} operations were answered in {seconds:.1} s, {failed} failed, and {waiting} were still waiting.\n\
             Response: mean {mean:.1} ms, median {median:.1} ms, 99th percentile {p99:.1} ms"
        )
    }
}

impl Probe for ResponseTimes {
    fn observe(&mut self, _: Time, _: NodeId, connector: usize, observation: Observation<'_>) {
        match observation {
            Observation::Submitted(operation) if self.started.is_some() => {
                self.waiting.insert((connector, operation.id), Instant::now());
            }
            Observation::Settled { id, verdict } => {
                let Some(submitted) = self.waiting.remove(&(connector, id)) else { return };
                if verdict.is_err_and(|error| error != CallError::Refused) {
                    self.failed += 1;
                    return;
                }
                let ms = submitted.elapsed().as_secs_f64() * 1e3;
                self.count += 1;
                self.total_ms += ms;
                self.histogram.add(ms, 1);
            }
            _ => {}
        }
    }

    fn wants_shifts(&self, _: Time) -> bool {
        false
    }
}
