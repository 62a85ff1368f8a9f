use plugsync_workspace_model::{Actor, Outcome, StoreHandle, Ticket};
use serde::Serialize;

/// Limits a bot to one operation in flight for some purpose, such as entering the game.
#[derive(Default)]
pub(crate) struct PendingOperation(Option<Ticket<Outcome>>);

impl PendingOperation {
    pub(crate) fn of(ticket: Ticket<Outcome>) -> Self {
        Self(Some(ticket))
    }

    /// Submits an operation, unless the previous one still has no verdict.
    pub(crate) fn submit_if_idle(&mut self, actor: &Actor, store: StoreHandle, operation: &impl Serialize) {
        if self.0.as_ref().is_none_or(|ticket| ticket.outcome().is_some()) {
            self.0 = Some(actor.submit(store, operation));
        }
    }

    pub(crate) fn was_refused(&self) -> bool {
        self.0.as_ref().and_then(Ticket::outcome).is_some_and(|verdict| verdict.is_err())
    }
}
