use plugsync_runtime::{Observation, Probe};
use plugsync_workspace_model::{NodeId, Time};

/// Passes a node's observations to a probe with the true time, in place of the node's estimate of the time.
pub struct TrueTime<'a, 'p> {
    /// The true time.
    pub now: Time,
    /// The probe that gets them.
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
