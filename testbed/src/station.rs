use std::collections::BTreeMap;

use plugsync_links::Link;
use plugsync_runtime::{Fault, Node, Probe};
use plugsync_workspace_model::{NodeId, Time};

use crate::TrueTime;
use crate::capacity::Capacity;
use crate::own_clock::OwnClock;
use crate::wire_meter::WireMeter;

/// A node, with its links and its clock. Its methods take and give true times.
pub(crate) struct Station {
    pub(crate) id: NodeId,
    /// `None` once it has stopped.
    pub(crate) node: Option<Node>,
    /// The way to each peer, and the peer's station.
    pub(crate) links: BTreeMap<NodeId, (Link, u32)>,
    /// The peers that it reaches through a gateway, each with that gateway.
    pub(crate) detours: BTreeMap<NodeId, NodeId>,
    /// `None` if it needs no time for a message.
    pub(crate) capacity: Option<Capacity>,
    /// The tick on the agenda that counts. Any other for this station is out of date.
    pub(crate) tick: Option<Time>,
    /// `None` if it has the true time.
    pub(crate) clock: Option<Box<OwnClock>>,
    /// Under a probe, every node but the host has one, as each has one connection in a live game.
    pub(crate) meter: Option<Box<WireMeter>>,
}

impl Station {
    /// Calls the node, unless it has left, with what it takes the time to be.
    #[inline(always)]
    pub(crate) fn drive(
        &mut self,
        now: Time,
        probe: Option<&mut (dyn Probe + '_)>,
        call: impl FnOnce(&mut Node, Time, Option<&mut (dyn Probe + '_)>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some(node) = &mut self.node else { return Ok(()) };
        let Some(clock) = &self.clock else { return call(node, now, probe) };
        let mut probe = probe.map(|probe| TrueTime { now, probe });
        call(node, clock.shared(now), probe.as_mut().map(|probe| probe as &mut dyn Probe))
    }

    /// When the node's next timer is due.
    #[inline(always)]
    pub(crate) fn next_tick(&self, now: Time) -> Option<Time> {
        let due = self.node.as_ref()?.next_tick()?;
        Some(self.clock.as_ref().map_or(due, |clock| clock.reaches(due).max(now)))
    }
}
