use std::cell::Cell;
use std::rc::Rc;

use crate::CallError;

/// A handle to the eventual outcome of a write or an operation that was not awaited. It is safe to drop.
#[derive(Debug, Clone)]
pub struct Ticket<T: Copy = ()>(Rc<Cell<TicketState<T>>>);

/// The sending half of a [`Ticket`], held by the code that will learn the outcome.
#[derive(Debug)]
pub struct Promise<T: Copy = ()>(Rc<Cell<TicketState<T>>>);

#[derive(Debug, Clone, Copy)]
enum TicketState<T> {
    Pending,
    Predicted(Result<T, CallError>),
    Final(Result<T, CallError>),
}

impl<T: Copy> Ticket<T> {
    /// The outcome, once it is final. From then on, every read of the store shows its effect.
    pub fn outcome(&self) -> Option<Result<T, CallError>> {
        match self.0.get() {
            TicketState::Final(outcome) => Some(outcome),
            TicketState::Pending | TicketState::Predicted(_) => None,
        }
    }

    /// The outcome that reads of the store currently show, if any. It is a prediction until the outcome is final.
    pub fn shown(&self) -> Option<Result<T, CallError>> {
        match self.0.get() {
            TicketState::Predicted(outcome) | TicketState::Final(outcome) => Some(outcome),
            TicketState::Pending => None,
        }
    }
}

impl<T: Copy> Promise<T> {
    /// Creates a pending promise and its ticket.
    pub fn with_ticket() -> (Self, Ticket<T>) {
        let state = Rc::new(Cell::new(TicketState::Pending));
        (Self(Rc::clone(&state)), Ticket(state))
    }

    /// Sets a predicted outcome.
    pub fn predict(&self, outcome: Result<T, CallError>) {
        self.0.set(TicketState::Predicted(outcome));
    }

    /// Sets the final outcome.
    pub fn settle(self, outcome: Result<T, CallError>) {
        self.0.set(TicketState::Final(outcome));
    }
}
