//! A recording shows nothing of what happens between its samples, so it cannot judge a scheme that sends more often.

use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ValidKind;

use crate::formatting::figure;

/// The maximum number of update intervals that may lie between two samples of a recording.
const MAX_INTERVALS_IN_STEP: f64 = 1.5;

/// The sample step of a recording, and the update interval of the connector that replicates its entities.
#[derive(Clone, Copy)]
pub(crate) struct RecordingSampling {
    step_ms: f64,
    interval_ms: f64,
}

impl RecordingSampling {
    /// The sampling of the sparsest recording that drives a connector's entities. `None` if no recording does.
    pub(crate) fn of(plan: &Plan, connector: usize) -> Option<Self> {
        let architecture = plan.architecture();
        let sync = architecture.syncs.get(connector)?;
        let components = architecture.workspaces.iter().flat_map(|workspace| &workspace.components);
        let steps = components.filter_map(|component| match &component.kind {
            ValidKind::Actor(actor) if actor.calls.iter().any(|store| sync.stores.contains(store)) => {
                actor.prepared.sample_step()
            }
            _ => None,
        });
        Some(Self { step_ms: steps.max()?.ms(), interval_ms: sync.terms.interval.ms() })
    }

    /// The shortest interval that the recording can judge.
    pub(crate) fn min_interval_ms(self) -> f64 {
        (self.step_ms / MAX_INTERVALS_IN_STEP).round()
    }

    pub(crate) fn is_too_sparse(self) -> bool {
        self.interval_ms < self.min_interval_ms()
    }

    /// A clause that says why the recording is too sparse.
    pub(crate) fn cause(self) -> String {
        format!(
            "the log is too sparse, with a sample every {} ms for updates every {} ms. The replay runs straight between \
             samples, which hides turns and flatters predictors",
            figure(self.step_ms),
            figure(self.interval_ms)
        )
    }

    /// A clause that says what to do about a recording that is too sparse.
    pub(crate) fn remedy(self) -> String {
        format!(
            "record at least {} samples a second, or study intervals from {} ms up",
            figure(1e3 / self.interval_ms),
            self.min_interval_ms()
        )
    }
}
