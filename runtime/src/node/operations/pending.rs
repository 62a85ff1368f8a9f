//! A workspace's operations on one store, from their numbering to their final verdicts.
//!
//! Under every module, the queue is kept on the node where the workspace declares the store. So the operations have one
//! order, however the module sends them on.

use std::collections::VecDeque;

use plugsync_workspace_model::{CallError, Operation, OperationId, Tick, Verdict, WorkspaceId, limits};

use crate::node::verdict::TicketId;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum QueueState {
    /// Operations go to the replica at once.
    #[default]
    Open,
    /// Operations wait for the next module.
    Held,
    /// Operations are refused, because the authority is gone.
    Closed,
}

#[derive(Default)]
pub(super) struct PendingOperations {
    state: QueueState,
    queue: VecDeque<QueuedOperation>,
    next_number: u64,
}

struct QueuedOperation {
    operation: Operation,
    ticket: TicketId,
    /// The latest verdict that the replica has predicted.
    predicted: Option<Verdict>,
}

impl PendingOperations {
    pub(super) fn is_open(&self) -> bool {
        self.state == QueueState::Open
    }

    pub(super) fn set_state(&mut self, state: QueueState) {
        self.state = state;
    }

    pub(super) fn number_from(&mut self, first: u64) {
        self.next_number = first;
    }

    /// Numbers an operation and queues it, unless the queue is closed or full.
    pub(super) fn push(
        &mut self,
        player: WorkspaceId,
        ticket: TicketId,
        seen: Tick,
        bytes: Vec<u8>,
    ) -> Result<Operation, CallError> {
        if self.state == QueueState::Closed {
            return Err(CallError::Unreachable);
        } else if self.queue.len() >= limits::WAITING_OPERATIONS {
            return Err(CallError::Backlog);
        }
        let operation = Operation { id: OperationId { player, number: self.next_number }, seen, bytes };
        self.next_number += 1;
        self.queue.push_back(QueuedOperation { operation: operation.clone(), ticket, predicted: None });
        Ok(operation)
    }

    /// The queued operations, oldest first.
    pub(super) fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.queue.iter().map(|queued| &queued.operation)
    }

    /// Removes an operation that has a final verdict, and returns its ticket. Operations are decided in order, so any
    /// number but the oldest is ignored.
    pub(super) fn pop_decided(&mut self, number: u64) -> Option<TicketId> {
        self.queue.pop_front_if(|oldest| oldest.operation.id.number == number).map(|queued| queued.ticket)
    }

    /// Records a predicted verdict. Returns the operation's ticket if the prediction differs from the previous one.
    pub(super) fn record_prediction(&mut self, number: u64, verdict: Verdict) -> Option<TicketId> {
        let index = number.checked_sub(self.queue.front()?.operation.id.number)?;
        let queued = self.queue.get_mut(usize::try_from(index).ok()?)?;
        (queued.predicted.replace(verdict) != Some(verdict)).then_some(queued.ticket)
    }
}
