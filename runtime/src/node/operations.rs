//! Takes operations from actors to their stores' replicas, and verdicts back to the actors' tickets.
//!
//! An operation is numbered and queued on its store's node, and its ticket is kept on its actor's node. The two are the
//! same node unless the workspace is split over several.

mod pending;
mod tickets;

use std::collections::BTreeMap;

use plugsync_cccm::wire::{Decoder, Malformed, Message};
use plugsync_cccm::{Delivery, Incoming};
use plugsync_refinery::{PartId, Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, ValidKind};
use plugsync_workspace_model::{CallError, NodeId, Operation, OperationId, Submission, Tick, Time, limits};

use super::actors::RunningActor;
use super::copies::{StoreCopies, StoreCopy};
use super::events::EventQueues;
use super::io::NodeIo;
use super::topology::NodeTopology;
use super::verdict::{AddressedVerdict, ReplicaVerdict, TicketId, TicketUpdate};
use crate::envelope::Lane;
use crate::{Caller, Observation};
use pending::{PendingOperations, QueueState};
use tickets::OpenTickets;

/// This workspace's operations that have no final verdict yet.
pub(super) struct OperationLog {
    /// Whether any store of the game has rules. Without rules there are no operations, and calls skip the log.
    is_enabled: bool,
    /// One queue for each local copy, by the copy's index.
    pending: Vec<PendingOperations>,
    /// The tickets of each local actor that has submitted an operation, by the actor's part.
    tickets: BTreeMap<u32, OpenTickets>,
    /// A reusable buffer for encoding.
    message: Message,
}

/// An operation that is ready to be submitted to a local replica.
pub(super) struct NumberedOperation {
    /// The index of the replica's copy.
    pub(super) copy: usize,
    pub(super) operation: Operation,
}

impl OperationLog {
    pub(super) fn new(plan: &Plan, copies: &StoreCopies) -> Self {
        let has_rules = |kind: &ValidKind| matches!(kind, ValidKind::Store(schema) if schema.rules().is_some());
        Self {
            is_enabled: plan.architecture().components().any(|(_, component)| has_rules(&component.kind)),
            pending: copies.iter().map(|_| PendingOperations::default()).collect(),
            tickets: BTreeMap::new(),
            message: Message::default(),
        }
    }

    #[inline]
    pub(super) fn is_enabled(&self) -> bool {
        self.is_enabled
    }

    /// Numbers the next operation on each store `first`, so that a returning player repeats no number.
    pub(super) fn number_from(&mut self, first: u64) {
        for queue in &mut self.pending {
            queue.number_from(first);
        }
    }

    /// Opens a ticket for a local actor's operation, and queues the operation here or sends it to its store's node.
    ///
    /// Returns the operation if a local replica should get it now.
    pub(super) fn submit(
        &mut self,
        actor: &RunningActor,
        Submission { store, seen, waited, bytes, promise }: Submission,
        topology: &NodeTopology,
        copies: &StoreCopies,
        io: &mut NodeIo<'_, '_>,
    ) -> Option<NumberedOperation> {
        let callee = callee(topology.plan(), actor.component(), store)?;
        let store_node = topology.plan().home(callee).node(io.node.workspace().instance);
        if waited > Time::ZERO {
            io.observe(actor.sync(store), Observation::InputWaited(waited));
        }
        let tickets = self.tickets.entry(actor.part().0).or_default();
        let serial = tickets.open(store, store_node, promise, io.now - waited);
        let ticket = TicketId { node: io.node, actor: actor.part().0, serial };
        if store_node == io.node {
            return self.enqueue(copies.of_component(callee)?, ticket, seen, bytes, io);
        }
        if !topology.has_peer(store_node) {
            self.send_update(ticket, TicketUpdate::refusal(CallError::Unreachable), io);
        } else if tickets.len() > limits::WAITING_OPERATIONS {
            self.send_update(ticket, TicketUpdate::refusal(CallError::Backlog), io);
        } else {
            let lane = Lane::Submit { actor: ticket.actor, store: store as u16 };
            io.send(store_node, Delivery::Reliable, lane, None, self.message.begin(&(serial, seen, bytes)));
        }
        None
    }

    /// Queues an operation from an actor on another node of this workspace.
    ///
    /// Returns the operation if a local replica should get it now.
    pub(super) fn receive_operation(
        &mut self,
        actor: u32,
        store: u16,
        Incoming { from, bytes, .. }: Incoming<'_>,
        topology: &NodeTopology,
        copies: &StoreCopies,
        io: &mut NodeIo<'_, '_>,
    ) -> Result<Option<NumberedOperation>, Malformed> {
        let (serial, seen, bytes): (u64, Tick, &[u8]) = Decoder::new(bytes).take_last()?;
        let plan = topology.plan();
        let part = plan.parts().get(&PartId(actor)).filter(|part| part.role == RoleId::of(from));
        let copy = part.and_then(|part| copies.of_component(callee(plan, part.component, store.into())?));
        let is_allowed = from.workspace() == io.node.workspace() && bytes.len() <= limits::OPERATION_BYTES;
        let copy = copy.filter(|copy| copy.has_rules() && is_allowed);
        let copy = copy.ok_or(Malformed("an operation that the plan does not give it"))?;
        Ok(self.enqueue(copy, TicketId { node: from, actor, serial }, seen, bytes.into(), io))
    }

    /// Numbers and queues an operation, or refuses it. Returns the operation unless it was refused or is held.
    fn enqueue(
        &mut self,
        copy: &StoreCopy,
        ticket: TicketId,
        seen: Tick,
        bytes: Vec<u8>,
        io: &mut NodeIo<'_, '_>,
    ) -> Option<NumberedOperation> {
        let queue = &mut self.pending[copy.index()];
        match queue.push(io.node.workspace(), ticket, seen, bytes) {
            Ok(operation) => {
                io.observe(copy.sync(), Observation::Submitted(&operation));
                queue.is_open().then(|| NumberedOperation { copy: copy.index(), operation })
            }
            Err(reason) => {
                self.send_update(ticket, TicketUpdate::refusal(reason), io);
                None
            }
        }
    }

    /// Records a replica's verdict, and addresses it to its ticket. Returns `None` if the verdict only repeats a
    /// prediction, or is out of order.
    pub(super) fn record_verdict(&mut self, replica_verdict: ReplicaVerdict) -> Option<AddressedVerdict> {
        let ReplicaVerdict { copy, number, verdict, is_final } = replica_verdict;
        let queue = &mut self.pending[copy];
        let ticket = if is_final { queue.pop_decided(number) } else { queue.record_prediction(number, verdict) }?;
        Some(AddressedVerdict { copy, ticket, update: TicketUpdate { number: Some(number), verdict, is_final } })
    }

    /// Gives a verdict to the actor that holds its ticket, and reports a final verdict to the probe.
    pub(super) fn deliver_verdict(
        &mut self,
        addressed: AddressedVerdict,
        copies: &StoreCopies,
        io: &mut NodeIo<'_, '_>,
    ) {
        let AddressedVerdict { copy, ticket, update } = addressed;
        if let TicketUpdate { number: Some(number), verdict, is_final: true } = update {
            let id = OperationId { player: io.node.workspace(), number };
            io.observe(copies[copy].sync(), Observation::Settled { id, verdict });
        }
        self.send_update(ticket, update, io);
    }

    /// Updates a ticket: directly if its actor is on this node, and otherwise by a message.
    fn send_update(
        &mut self,
        TicketId { node, actor, serial }: TicketId,
        update: TicketUpdate,
        io: &mut NodeIo<'_, '_>,
    ) {
        if node != io.node {
            io.send(node, Delivery::Reliable, Lane::Verdict { actor }, None, self.message.begin(&(serial, update)));
        } else if let Some(tickets) = self.tickets.get_mut(&actor) {
            tickets.update(serial, update, io.probe.is_some());
        }
    }

    /// Updates a local actor's ticket with a verdict from the store's node.
    pub(super) fn receive_verdict(
        &mut self,
        actor: u32,
        message: Incoming<'_>,
        io: &NodeIo<'_, '_>,
    ) -> Result<(), Malformed> {
        let (serial, update) = Decoder::new(message.bytes).take_last()?;
        let tickets = self.tickets.get_mut(&actor).filter(|tickets| tickets.was_sent_to(serial, message.from));
        tickets.ok_or(Malformed("a verdict on no operation"))?.update(serial, update, io.probe.is_some());
        Ok(())
    }

    /// Tells the probe which verdicts are shown for the first time by the read of `store` that an actor is completing.
    #[cold]
    pub(super) fn report_shown(&mut self, actor: &RunningActor, store: usize, io: &mut NodeIo<'_, '_>) {
        if let Some(tickets) = self.tickets.get_mut(&actor.part().0) {
            for observation in tickets.take_unshown(Caller { actor: actor.part(), store }) {
                io.observe(actor.sync(store), observation);
            }
        }
    }

    /// Holds a copy's operations back until its next module is running.
    pub(super) fn hold(&mut self, copy: usize) {
        self.pending[copy].set_state(QueueState::Held);
    }

    /// Ends a [hold](Self::hold), and returns the undecided operations, oldest first, for the new module.
    pub(super) fn reopen(&mut self, copy: usize) -> Vec<Operation> {
        self.pending[copy].set_state(QueueState::Open);
        self.pending[copy].operations().cloned().collect()
    }

    /// Refuses every operation, queued or still to come, on a copy whose authority is gone.
    pub(super) fn close(&mut self, copy: usize, events: &mut EventQueues) {
        self.pending[copy].set_state(QueueState::Closed);
        let verdict = Err(CallError::Unreachable);
        for operation in self.pending[copy].operations() {
            events.push_verdict(ReplicaVerdict { copy, number: operation.id.number, verdict, is_final: true });
        }
    }

    /// Fails the operations that were sent to a peer which has left.
    pub(super) fn fail_sent_to(&mut self, peer: NodeId) {
        for tickets in self.tickets.values_mut() {
            tickets.fail_sent_to(peer);
        }
    }
}

/// The store at an index in an actor's wiring.
fn callee(plan: &Plan, actor: ComponentId, store: usize) -> Option<ComponentId> {
    plan.architecture().actor(actor)?.calls.get(store).copied()
}
