use std::cell::Cell;
use std::rc::Rc;

use crate::CallError;

/// The outcome of a write or an operation that was not waited for, once there is one. It need not be kept.
#[derive(Debug, Clone)]
pub struct Ticket<T: Copy = ()>(Rc<Cell<TicketState<T>>>);

/// The other half of a [`Ticket`], for whoever learns the outcome.
#[derive(Debug)]
pub struct Promise<T: Copy = ()>(Rc<Cell<TicketState<T>>>);

#[derive(Debug, Clone, Copy)]
enum TicketState<T> {
    Pending,
    Predicted(Result<T, CallError>),
    Final(Result<T, CallError>),
}

impl<T: Copy> Ticket<T> {
    /// The outcome, once it is final. By then the store shows its effect, to every later read.
    pub fn outcome(&self) -> Option<Result<T, CallError>> {
        match self.0.get() {
            TicketState::Final(outcome) => Some(outcome),
            TicketState::Pending | TicketState::Predicted(_) => None,
        }
    }

    /// The outcome that the store shows, if it does yet. Until it is final, that is a prediction.
    pub fn shown(&self) -> Option<Result<T, CallError>> {
        match self.0.get() {
            TicketState::Predicted(outcome) | TicketState::Final(outcome) => Some(outcome),
            TicketState::Pending => None,
        }
    }
}

impl<T: Copy> Promise<T> {
    /// One with no outcome yet, and its ticket.
    pub fn with_ticket() -> (Self, Ticket<T>) {
        let state = Rc::new(Cell::new(TicketState::Pending));
        (Self(Rc::clone(&state)), Ticket(state))
    }

    /// Gives a prediction.
    pub fn foretell(&self, outcome: Result<T, CallError>) {
        self.0.set(TicketState::Predicted(outcome));
    }

    /// Gives the final outcome.
    pub fn settle(self, outcome: Result<T, CallError>) {
        self.0.set(TicketState::Final(outcome));
    }
}
