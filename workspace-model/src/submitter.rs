use std::rc::Rc;

use serde::Serialize;

use crate::task::Port;
use crate::{CallError, Outcome, Promise, StoreHandle, Tick, Ticket, View};

/// Submits an actor's operations, for code that cannot hold the [`Actor`](crate::Actor) itself.
#[derive(Debug, Clone)]
pub struct Submitter(pub(crate) Rc<Port>);

/// An operation on its way from an actor to its node.
#[derive(Debug)]
pub struct Submission {
    /// The store's place in the actor's wiring.
    pub store: usize,
    /// The tick of the world that the actor last read.
    pub seen: Tick,
    /// The operation, encoded.
    pub bytes: Vec<u8>,
    /// Where its verdict goes.
    pub promise: Promise<Outcome>,
}

impl Submitter {
    /// Submits an operation that was chosen on the strength of `seen`, which is a read of that store.
    pub fn submit(&self, store: StoreHandle, seen: &View, operation: &impl Serialize) -> Ticket<Outcome> {
        let (promise, ticket) = Promise::with_ticket();
        let encoded = seen.schema().rules().ok_or(CallError::NoRules).and_then(|rules| {
            let bytes = postcard::to_stdvec(operation).map_err(|_| CallError::BadOperation)?;
            rules.touches(&bytes).map(|_| bytes)
        });
        match encoded {
            Ok(bytes) => self.0.submit(Submission { store: store.0, seen: seen.tick(), bytes, promise }),
            Err(why) => promise.settle(Err(why)),
        }
        ticket
    }
}
