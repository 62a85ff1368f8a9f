//! The actor whose place a game's own loop takes. The loop never waits: its calls are queued, and the actor makes them.

mod store_calls;
mod store_reader;
mod write_queue;

use std::cell::RefCell;
use std::rc::Rc;

use plugsync_workspace_model::{
    CallError, EntityId, Outcome, Problem, Sighting, Spawner, Submitter, Ticket, Time, Writes,
};
use serde::Serialize;

use crate::Session;
use store_calls::StoreCalls;
pub use store_reader::Snapshot;

/// What is queued here happens at the session's next [`Input::Frame`](crate::Input::Frame). A store is named by its
/// index in the actor's wiring.
pub struct PlayedActor {
    calls: Rc<RefCell<StoreCalls>>,
    spawner: Spawner,
    submitter: Submitter,
}

impl PlayedActor {
    /// Takes over the actor that a session plays. `None` if it plays none, or its node has not started.
    pub fn attach(session: &mut Session, shared_now: Time) -> Option<Self> {
        let (played, node) = session.played_actor().zip(session.node_mut())?;
        let calls = Rc::new(RefCell::new(StoreCalls::new(&node.plan().architecture().actor(played)?.wiring)));
        let mut handles = None;
        let taken = node.take_over(shared_now, played, |actor| {
            handles = Some((actor.spawner(), actor.submitter()));
            store_calls::run_calls(actor, Rc::clone(&calls))
        });
        let (spawner, submitter) = taken.ok().and(handles)?;
        Some(Self { calls, spawner, submitter })
    }

    /// A store's index, by its name in the actor's workspace.
    pub fn store_index(&self, store: &str) -> Result<usize, Problem> {
        self.calls.borrow().store_index(store)
    }

    /// Queues a read of each store.
    pub fn request_reads(&self) {
        for reader in &mut self.calls.borrow_mut().readers {
            reader.request_read();
        }
    }

    /// The last completed read of a store.
    pub fn snapshot(&self, store: usize) -> Result<Snapshot, CallError> {
        self.calls.borrow().readers.get(store).ok_or(CallError::Unreachable)?.snapshot()
    }

    /// Calls `report` with a store's name for each entity that has entered or left its snapshot since the last call.
    pub fn report_changes(&self, mut report: impl FnMut(&Rc<str>, Sighting)) {
        for reader in &mut self.calls.borrow_mut().readers {
            reader.report_changes(&mut report);
        }
    }

    /// Adds a spawn to `writes`, and returns the new entity's id.
    pub fn spawn(&self, writes: &mut Writes) -> EntityId {
        self.spawner.spawn(writes)
    }

    /// Queues writes, and a read after them.
    pub fn write(&self, store: usize, writes: Writes) -> Ticket {
        self.calls.borrow_mut().queue_writes(store, writes)
    }

    /// Queues an operation whose input has `waited` already, and a read after it.
    pub fn submit(&self, store: usize, waited: Time, operation: &impl Serialize) -> Ticket<Outcome> {
        let reader = &mut self.calls.borrow_mut().readers[store];
        reader.request_read();
        self.submitter.submit_after(waited, reader.handle, &reader.view, operation)
    }
}
