//! The node's end of the tickets that one actor holds for its operations.

use std::collections::BTreeMap;

use plugsync_workspace_model::{CallError, NodeId, Outcome, Promise, Time, limits};

use crate::node::verdict::TicketUpdate;
use crate::{Caller, Observation};

/// An actor's operations that have no final verdict yet.
#[derive(Default)]
pub(super) struct OpenTickets {
    by_serial: BTreeMap<u64, OpenTicket>,
    next_serial: u64,
    /// The verdicts that no read has shown yet. They are kept only for a probe.
    unshown: Vec<UnshownVerdict>,
}

struct OpenTicket {
    /// The store's index in the actor's wiring.
    store: usize,
    /// The node that numbers and queues the operation.
    store_node: NodeId,
    promise: Promise<Outcome>,
    started: Time,
    /// Whether the ticket has had any verdict, predicted or final.
    has_verdict: bool,
    /// Whether the latest verdict that was kept for the probe accepted the operation.
    has_effect: bool,
}

struct UnshownVerdict {
    /// The store's index in the actor's wiring.
    store: usize,
    started: Time,
    update: TicketUpdate,
    /// Whether this is the operation's first verdict.
    is_first: bool,
}

impl OpenTickets {
    pub(super) fn len(&self) -> usize {
        self.by_serial.len()
    }

    /// Opens a ticket, and returns its serial number.
    pub(super) fn open(&mut self, store: usize, store_node: NodeId, promise: Promise<Outcome>, now: Time) -> u64 {
        let serial = self.next_serial;
        self.next_serial += 1;
        let ticket = OpenTicket { store, store_node, promise, started: now, has_verdict: false, has_effect: false };
        self.by_serial.insert(serial, ticket);
        serial
    }

    /// Whether a ticket is open, and its operation went to `node`.
    pub(super) fn was_sent_to(&self, serial: u64, node: NodeId) -> bool {
        self.by_serial.get(&serial).is_some_and(|ticket| ticket.store_node == node)
    }

    /// Gives a ticket a verdict. A final verdict closes the ticket.
    pub(super) fn update(&mut self, serial: u64, update: TicketUpdate, has_probe: bool) {
        let Some(ticket) = self.by_serial.get_mut(&serial) else { return };
        let (store, is_first, is_accepted) = (ticket.store, !ticket.has_verdict, update.verdict.is_ok());
        // A probe times an operation's first verdict, and its acceptance if a refusal was predicted before.
        let is_timed = is_first || (is_accepted && !ticket.has_effect);
        let is_same_operation = |unshown: &&mut UnshownVerdict| {
            unshown.store == store && unshown.update.number == update.number && update.number.is_some()
        };
        if let Some(unshown) = self.unshown.iter_mut().find(is_same_operation) {
            unshown.update = update;
            ticket.has_effect = is_accepted;
        } else if is_timed && has_probe && self.unshown.len() < limits::WAITING_OPERATIONS {
            self.unshown.push(UnshownVerdict { store, started: ticket.started, update, is_first });
            ticket.has_effect = is_accepted;
        }
        ticket.has_verdict = true;
        ticket.promise.predict(update.verdict);
        if update.is_final
            && let Some(ticket) = self.by_serial.remove(&serial)
        {
            ticket.promise.settle(update.verdict);
        }
    }

    /// Takes the verdicts that the caller's next read is the first to show, as observations for the probe.
    pub(super) fn take_unshown(&mut self, caller: Caller) -> impl Iterator<Item = Observation<'static>> {
        self.unshown.extract_if(.., move |unshown| unshown.store == caller.store).map(move |unshown| {
            let UnshownVerdict { started, update: TicketUpdate { number, verdict, .. }, is_first, .. } = unshown;
            Observation::Shown { caller, number, verdict, started, is_first }
        })
    }

    /// Fails the operations that were sent to a peer which has left.
    pub(super) fn fail_sent_to(&mut self, peer: NodeId) {
        for (_, ticket) in self.by_serial.extract_if(.., |_, ticket| ticket.store_node == peer) {
            ticket.promise.settle(Err(CallError::Unreachable));
        }
    }
}
