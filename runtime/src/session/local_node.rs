//! The node that a host or a client runs itself.

use std::sync::Arc;

use plugsync_persistence::Saved;
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Seed, Time};

use super::events::{Notice, Output};
use super::output_queue::{InputContext, OutputQueue};
use crate::link_budget::LinkBudgets;
use crate::placement::saves_cluster;
use crate::{Fault, Node, Outbox, Packet, Probe};

/// A node that has fired this many timers in a row handles its messages before it fires more.
pub const MAX_TIMERS_AT_ONCE: usize = 10_000;

/// A call to one of the node's methods, which all take the shared time, an outbox and a probe.
pub(super) trait NodeCall:
    FnOnce(&mut Node, Time, &mut Outbox, Option<&mut (dyn Probe + '_)>) -> Result<(), Fault>
{
}

impl<F: FnOnce(&mut Node, Time, &mut Outbox, Option<&mut (dyn Probe + '_)>) -> Result<(), Fault>> NodeCall for F {}

pub(super) struct LocalNode {
    /// `None` until the node starts.
    pub(super) node: Option<Node>,
    outbox: Outbox,
    /// Stands in for the disk if a cluster's store is saved and the driver has none, since a failover may read from it.
    disk_in_memory: Option<Box<Saved>>,
}

impl LocalNode {
    pub(super) fn new(budgets: LinkBudgets) -> Self {
        let mut outbox = Outbox::default();
        outbox.budgets = budgets;
        Self { node: None, outbox, disk_in_memory: None }
    }

    /// Starts the node. It `plays` an actor if the game's own loop is to replace that.
    pub(super) fn start(
        &mut self,
        (plan, id, seed): (&Arc<Plan>, NodeId, Seed),
        plays: Option<ComponentId>,
        saved: Option<&Saved>,
        shared_now: Time,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<&mut Node, Fault> {
        self.disk_in_memory = (saved.is_none() && saves_cluster(plan, id)).then(Box::default);
        let saved = saved.or(self.disk_in_memory.as_deref());
        let mut node = Node::start(Arc::clone(plan), id, seed, shared_now, saved, cx.probe.as_deref_mut())?;
        // The played actor's declared behaviour must not run before the game's own loop replaces it.
        if let Some(actor) = plays {
            node.take_over(shared_now, actor, |_| async { Ok(()) })?;
        }
        cx.out.notify(Notice::Started(id));
        Ok(self.node.insert(node))
    }

    /// What the node's links can take. They run on the shared time.
    pub(super) fn budgets(&mut self) -> &mut LinkBudgets {
        &mut self.outbox.budgets
    }

    #[inline]
    pub(super) fn is_started(&self) -> bool {
        self.node.is_some()
    }

    /// The shared time of the node's next timer.
    #[inline]
    pub(super) fn next_tick(&self) -> Option<Time> {
        self.node.as_ref()?.next_tick()
    }

    /// Calls the node, if it has started. Its messages go to `route`, and its records to the driver's disk.
    #[inline]
    pub(super) fn call(
        &mut self,
        shared_now: Time,
        cx: &mut InputContext<'_, '_>,
        call: impl NodeCall,
        mut route: impl FnMut(&Node, Packet<'_>, &mut OutputQueue),
    ) -> Result<(), Fault> {
        let Some(node) = &mut self.node else { return Ok(()) };
        let mut outcome = call(node, shared_now, &mut self.outbox, cx.probe.as_deref_mut());
        if let Some(disk) = &mut self.disk_in_memory {
            outcome = outcome.and(use_at_once(disk, node, shared_now, &mut self.outbox, cx));
        }
        if !self.outbox.is_empty() {
            for packet in self.outbox.packets() {
                route(node, packet, cx.out);
            }
            let records = self.outbox.take_records();
            if !records.is_empty() {
                cx.out.push(Output::Save(records));
            }
            for read in self.outbox.read_backs.drain(..) {
                cx.out.push(Output::ReadBack(read));
            }
            self.outbox.clear();
        }
        outcome
    }
}

/// Makes a node's writes and reads on a disk in memory, until it has no more.
fn use_at_once(
    disk: &mut Saved,
    node: &mut Node,
    now: Time,
    outbox: &mut Outbox,
    cx: &mut InputContext<'_, '_>,
) -> Result<(), Fault> {
    loop {
        let records = outbox.take_records();
        if !records.is_empty() {
            records.iter().for_each(|record| disk.apply(record));
            node.saved(now, outbox, cx.probe.as_deref_mut())?;
        } else if outbox.read_backs.is_empty() {
            return Ok(());
        } else {
            let read = outbox.read_backs.remove(0);
            let entities = disk.read_back(&read).ok_or(Fault::NotInPlan)?;
            node.restore(now, (read.store, &entities), outbox, cx.probe.as_deref_mut())?;
        }
    }
}
