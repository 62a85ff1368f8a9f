//! The node that a host or a client runs itself.

use plugsync_workspace_model::Time;

use super::events::Output;
use super::output_queue::{InputContext, OutputQueue};
use crate::link_budget::LinkBudgets;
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
}

impl LocalNode {
    pub(super) fn new(budgets: LinkBudgets) -> Self {
        let mut outbox = Outbox::default();
        outbox.budgets = budgets;
        Self { node: None, outbox }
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
        let outcome = call(node, shared_now, &mut self.outbox, cx.probe.as_deref_mut());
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
