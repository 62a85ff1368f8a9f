//! The copies of stores on a node, each with the replica of its connector's module in front of it.

mod deduplication;
mod host;
mod store_copy;

use std::ops::{Index, IndexMut};

use plugsync_cccm::{Event, Incoming, PeerEvent, Timer};
use plugsync_persistence::Saved;
use plugsync_refinery::{PartId, Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Ownership, ValidKind};
use plugsync_workspace_model::{NodeId, Seed, WorkspaceId};

use super::events::EventQueues;
use super::io::NodeIo;
use super::topology::NodeTopology;
use super::visit::Visit;
use crate::Observation;
use crate::placement::{empty_copy, has_several_masters};
pub(super) use store_copy::StoreCopy;

/// The copies in the order of their declaration. A copy's index never changes.
pub(super) struct StoreCopies(Vec<StoreCopy>);

impl StoreCopies {
    /// Creates a copy of each store that is declared on the node, and starts its module.
    pub(super) fn start(
        plan: &Plan,
        seed: Seed,
        saved: Option<&Saved>,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) -> Self {
        let node = io.node;
        let mut copies = Vec::new();
        for (id, component) in plan.architecture().components().filter(|(id, _)| plan.home(*id) == RoleId::of(node)) {
            let ValidKind::Store(schema) = &component.kind else { continue };
            let mut copy = StoreCopy::new(copies.len(), plan, id, schema, node, seed.named(&component.name));
            copy.start(plan, saved, events, io);
            copies.push(copy);
        }
        Self(copies)
    }

    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = &StoreCopy> {
        self.0.iter()
    }

    pub(super) fn of_component(&self, component: ComponentId) -> Option<&StoreCopy> {
        self.0.iter().find(|copy| copy.component() == component)
    }

    pub(super) fn of_part_mut(&mut self, part: PartId) -> Option<&mut StoreCopy> {
        self.0.iter_mut().find(|copy| copy.part() == part)
    }

    pub(super) fn on_connector(&self, sync: usize) -> Option<&StoreCopy> {
        self.0.iter().find(|copy| copy.sync() == Some(sync))
    }

    #[inline]
    pub(super) fn on_connector_mut(&mut self, sync: usize) -> Option<&mut StoreCopy> {
        self.0.iter_mut().find(|copy| copy.sync() == Some(sync))
    }

    pub(super) fn index_on_connector(&self, sync: usize) -> Option<usize> {
        self.on_connector(sync).map(StoreCopy::index)
    }

    /// Fires the timer of a copy's replica. A replica runs interest management on its timers, so the copy is first
    /// told where the players' eyes on another connector are.
    #[inline]
    pub(super) fn on_timer(&mut self, copy: usize, timer: Timer, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        if let Some(lender) = self.0[copy].eyes.and_then(|sync| self.index_on_connector(sync))
            && let Ok([copy, lender]) = self.0.get_disjoint_mut([copy, lender])
        {
            copy.borrow_eyes(lender);
        }
        self.0[copy].on_timer(timer, events, io);
    }

    /// Hands a replica a datagram from a copy that is not its peer, unless the datagram was meant for another module.
    pub(super) fn receive_aside(
        &mut self,
        sync: usize,
        epoch: u32,
        message: Incoming<'_>,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        if let Some(copy) = self.on_connector_mut(sync).filter(|copy| copy.epoch() == Some(epoch)) {
            copy.with_replica_observed(Event::Message(message), events, io, |replica, cx| {
                replica.overhear(message, cx)
            });
        }
    }

    /// Tells each replica that has the node as a peer that the node has joined or left.
    pub(super) fn on_peer(&mut self, event: PeerEvent, events: &mut EventQueues, io: &mut NodeIo<'_, '_>) {
        for copy in &mut self.0 {
            copy.on_peer(event, events, io);
        }
    }

    pub(super) fn on_visit(&mut self, visit: Visit) {
        for copy in &mut self.0 {
            copy.on_visit(visit);
        }
    }

    pub(super) fn keep_for_return(&mut self, player: WorkspaceId, is_kept: bool) {
        for copy in &mut self.0 {
            copy.keep_for_return(player, is_kept);
        }
    }

    /// Gives the stores that are on no connector the rules that they have in `plan`. Other stores get theirs by a swap.
    pub(super) fn amend_unsynchronized(&mut self, plan: &Plan) {
        for copy in self.0.iter_mut().filter(|copy| copy.sync().is_none()) {
            if let Some(schema) = plan.architecture().schema(copy.component()) {
                copy.set_schema(schema);
            }
        }
    }

    /// Empties the copy on a connector and starts the module of `plan`, which fills the copy as it would a joiner's.
    pub(super) fn restart_empty(
        &mut self,
        sync: usize,
        plan: &Plan,
        events: &mut EventQueues,
        io: &mut NodeIo<'_, '_>,
    ) {
        if let Some(copy) = self.on_connector_mut(sync) {
            copy.restart_empty(empty_copy(plan, sync), plan, events, io);
        }
    }

    /// Tells the probe that a master on a connector has lost a peer's workspace.
    pub(super) fn report_departure(&self, sync: usize, peer: NodeId, topology: &NodeTopology, io: &mut NodeIo<'_, '_>) {
        let Some(copy) = self.on_connector(sync) else { return };
        let (plan, owner, server) = (topology.plan(), peer.workspace(), topology.authority(sync));
        if has_several_masters(plan, sync) {
            // Unless the store is saved, each master drops the player's entities by itself, so no commit removes them.
            let players_write = plan.architecture().syncs[sync].terms.ownership == Ownership::Spawner;
            if players_write
                && copy.cluster_disk_node().is_none()
                && owner.index != server.workspace().index
                && io.probe.is_some()
            {
                io.observe(Some(sync), Observation::Departed { owner, heard: &empty_copy(plan, sync) });
            }
        } else if server == topology.id() {
            io.observe(Some(sync), Observation::Departed { owner, heard: copy.store() });
        }
    }
}

impl Index<usize> for StoreCopies {
    type Output = StoreCopy;

    #[inline]
    fn index(&self, copy: usize) -> &StoreCopy {
        &self.0[copy]
    }
}

impl IndexMut<usize> for StoreCopies {
    #[inline]
    fn index_mut(&mut self, copy: usize) -> &mut StoreCopy {
        &mut self.0[copy]
    }
}
