//! A workspace's operations on one store, from their numbering to their verdicts.
//!
//! It is kept on the store's own node under every module, so that they have one order however they travel on.

use std::collections::VecDeque;

use plugsync_workspace_model::{CallError, NodeId, Operation, OperationId, Tick, Verdict, WorkspaceId, limits};

/// Whom a verdict is for.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) node: NodeId,
    /// The actor's part.
    pub(super) actor: u32,
    /// How many operations that actor had submitted before.
    pub(super) serial: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Service {
    #[default]
    Open,
    /// Operations wait for the next module.
    Held,
    /// The authority is gone.
    Closed,
}

#[derive(Default)]
pub(super) struct Docket {
    pub(super) service: Service,
    waiting: VecDeque<Entry>,
    /// The number of the next.
    pub(super) count: u64,
}

struct Entry {
    operation: Operation,
    origin: Origin,
    foretold: Option<Verdict>,
}

impl Docket {
    pub(super) fn add(
        &mut self,
        player: WorkspaceId,
        origin: Origin,
        (seen, bytes): (Tick, Vec<u8>),
    ) -> Result<Operation, CallError> {
        if self.service == Service::Closed {
            return Err(CallError::Unreachable);
        } else if self.waiting.len() >= limits::WAITING_OPERATIONS {
            return Err(CallError::Backlog);
        }
        let operation = Operation { id: OperationId { player, number: self.count }, seen, bytes };
        self.count += 1;
        self.waiting.push_back(Entry { operation: operation.clone(), origin, foretold: None });
        Ok(operation)
    }

    /// Oldest first.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Operation> {
        self.waiting.iter().map(|entry| &entry.operation)
    }

    /// Takes in what a module says of an operation. Gives whom to tell, unless that is no news, or is out of order.
    pub(super) fn hear(&mut self, number: u64, verdict: Verdict, is_final: bool) -> Option<Origin> {
        if is_final {
            return self.waiting.pop_front_if(|first| first.operation.id.number == number).map(|entry| entry.origin);
        }
        let place = number.checked_sub(self.waiting.front()?.operation.id.number)?;
        let entry = self.waiting.get_mut(usize::try_from(place).ok()?)?;
        (entry.foretold.replace(verdict) != Some(verdict)).then_some(entry.origin)
    }
}
