use plugsync_cccm::Delivery;
use plugsync_cccm::wire::Message;
use plugsync_workspace_model::{NodeId, Time};

use crate::envelope::{Envelope, Lane};
use crate::{Observation, Outbox, Probe};

/// About what a session adds to a message.
const FRAME_BYTES: usize = 6;

/// The time, outbox and probe that a driver lends to a node for one call.
pub(super) struct NodeIo<'a, 'p> {
    pub(super) now: Time,
    pub(super) node: NodeId,
    pub(super) outbox: &'a mut Outbox,
    pub(super) probe: Option<&'a mut (dyn Probe + 'p)>,
}

impl NodeIo<'_, '_> {
    /// Reports to the probe, if there is one. Stores that are on no sync connector are not observed.
    #[inline]
    pub(super) fn observe(&mut self, sync: Option<usize>, observation: Observation<'_>) {
        if let (Some(probe), Some(sync)) = (&mut self.probe, sync) {
            probe.observe(self.now, self.node, sync, observation);
        }
    }

    /// Sends a message. If the message leaves the workspace, it counts as traffic of the connector `sync`.
    #[inline]
    pub(super) fn send(&mut self, to: NodeId, delivery: Delivery, lane: Lane, sync: Option<usize>, message: &Message) {
        let bytes = self.outbox.push(to, delivery, Envelope { lane, sent: self.now }, sync, message.bytes());
        if to != NodeId::REGISTRY && !matches!(lane, Lane::Aside { .. }) {
            self.outbox.budgets.charge(to, sync, delivery, bytes + FRAME_BYTES, self.now);
        }
        if self.node.workspace() != to.workspace() && to != NodeId::REGISTRY {
            self.observe(sync, Observation::Sent { to, bytes, states: message.states() });
        }
    }
}
