use std::rc::Rc;

use serde::Serialize;

use crate::port::{ActorPort, Submission};
use crate::{CallError, Outcome, Promise, StoreHandle, Ticket, Time, View};

/// Submits operations for an actor, in code that cannot borrow the [`Actor`](crate::Actor) itself.
#[derive(Debug, Clone)]
pub struct Submitter(pub(crate) Rc<ActorPort>);

impl Submitter {
    /// Submits an operation. `seen` is the read of `store` that the operation was based on, for lag compensation.
    pub fn submit(&self, store: StoreHandle, seen: &View, operation: &impl Serialize) -> Ticket<Outcome> {
        self.submit_after(Time::ZERO, store, seen, operation)
    }

    /// Like [`submit`](Self::submit), for a player's input that has `waited` already. The metrics count that wait.
    #[doc(hidden)]
    pub fn submit_after(
        &self,
        waited: Time,
        store: StoreHandle,
        seen: &View,
        operation: &impl Serialize,
    ) -> Ticket<Outcome> {
        self.submit_encoded(waited, store, seen, postcard::to_stdvec(operation).ok())
    }

    /// `bytes` is `None` if the operation could not be encoded.
    fn submit_encoded(&self, waited: Time, store: StoreHandle, seen: &View, bytes: Option<Vec<u8>>) -> Ticket<Outcome> {
        let (promise, ticket) = Promise::with_ticket();
        let encoded = seen.schema().rules().ok_or(CallError::NoRules).and_then(|rules| {
            let bytes = bytes.ok_or(CallError::BadOperation)?;
            rules.touches(&bytes).map(|_| bytes)
        });
        match encoded {
            Ok(bytes) => self.0.submit(Submission { store: store.0, seen: seen.tick(), waited, bytes, promise }),
            Err(why) => promise.settle(Err(why)),
        }
        ticket
    }
}
