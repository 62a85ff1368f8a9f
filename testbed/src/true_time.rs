use plugsync_runtime::{Observation, Probe};
use plugsync_workspace_model::{NodeId, Time};

/// Shows a probe what a node reports at the true time, rather than by the node's estimate of it.
pub struct TrueTime<'a, 'p> {
    /// The true time.
    pub now: Time,
    /// Who is shown.
    pub probe: &'a mut (dyn Probe + 'p),
}

impl Probe for TrueTime<'_, '_> {
    fn observe(&mut self, estimate: Time, node: NodeId, connector: usize, mut observation: Observation<'_>) {
        if let Observation::Wrote { started, .. } | Observation::Shown { started, .. } = &mut observation {
            *started = self.now - (estimate - *started);
        }
        self.probe.observe(self.now, node, connector, observation);
    }
}
