use std::cell::Cell;
use std::rc::Rc;

use crate::CallError;

/// The outcome of a write or an operation that was not waited for, once there is one. It need not be kept.
#[derive(Debug, Clone)]
pub struct Ticket<T: Copy = ()>(Rc<Cell<Stage<T>>>);

/// The other half of a [`Ticket`], for whoever learns the outcome.
#[derive(Debug)]
pub struct Promise<T: Copy = ()>(Rc<Cell<Stage<T>>>);

#[derive(Debug, Clone, Copy)]
enum Stage<T> {
    Open,
    Foreseen(Result<T, CallError>),
    Settled(Result<T, CallError>),
}

impl<T: Copy> Ticket<T> {
    /// The outcome, once it is final. By then the store shows its effect, to every later read.
    pub fn outcome(&self) -> Option<Result<T, CallError>> {
        match self.0.get() {
            Stage::Settled(outcome) => Some(outcome),
            Stage::Open | Stage::Foreseen(_) => None,
        }
    }

    /// The outcome that the store shows, if it does yet. Until it is final, that is a prediction.
    pub fn shown(&self) -> Option<Result<T, CallError>> {
        match self.0.get() {
            Stage::Foreseen(outcome) | Stage::Settled(outcome) => Some(outcome),
            Stage::Open => None,
        }
    }
}

impl<T: Copy> Promise<T> {
    /// One with no outcome yet, and its ticket.
    pub fn with_ticket() -> (Self, Ticket<T>) {
        let stage = Rc::new(Cell::new(Stage::Open));
        (Self(Rc::clone(&stage)), Ticket(stage))
    }

    /// Gives a prediction.
    pub fn foretell(&self, outcome: Result<T, CallError>) {
        self.0.set(Stage::Foreseen(outcome));
    }

    /// Gives the final outcome.
    pub fn settle(self, outcome: Result<T, CallError>) {
        self.0.set(Stage::Settled(outcome));
    }
}
