//! The reads and writes that a game has requested, and the actor that performs them one at a time.

use std::cell::RefCell;
use std::rc::Rc;

use plugsync_workspace_model::{Actor, CallError, Problem, Ticket, Wiring, Writes};

use super::store_reader::StoreReader;
use super::write_queue::WriteQueue;

/// The reads and the writes of each store, in the wiring's order.
pub(super) struct StoreCalls {
    pub(super) readers: Vec<StoreReader>,
    write_queues: Vec<WriteQueue>,
}

impl StoreCalls {
    pub(super) fn new(wiring: &Wiring) -> Self {
        let (readers, write_queues) =
            wiring.stores().iter().map(|store| (StoreReader::new(store), WriteQueue::default())).unzip();
        Self { readers, write_queues }
    }

    /// A store's index, by its name in the actor's workspace.
    pub(super) fn store_index(&self, store: &str) -> Result<usize, Problem> {
        let names = || self.readers.iter().map(|reader| &*reader.name);
        names().position(|name| name == store).ok_or_else(|| Problem::unknown("store", store, names()))
    }

    pub(super) fn queue_writes(&mut self, store: usize, writes: Writes) -> Ticket {
        self.readers[store].request_read();
        self.write_queues[store].add(writes)
    }

    fn is_idle(&self) -> bool {
        self.write_queues.iter().all(WriteQueue::is_empty)
            && self.readers.iter().all(|reader| reader.pending_read().is_none())
    }
}

/// Gives each store one write and one read in turn, so that no store starves another, however long its calls wait or
/// however often they fail.
pub(super) async fn run_calls(mut actor: Actor, calls: Rc<RefCell<StoreCalls>>) -> Result<(), CallError> {
    let stores = Vec::from_iter(calls.borrow().readers.iter().map(|reader| reader.handle));
    loop {
        for (index, store) in stores.iter().enumerate() {
            let call = calls.borrow_mut().write_queues[index].next_call();
            if let Some((mut writes, batches)) = call {
                let outcome = actor.write(*store, &mut writes).await;
                let calls = &mut *calls.borrow_mut();
                calls.write_queues[index].settle(batches, outcome);
                calls.readers[index].request_read();
            }
            let Some(requested) = calls.borrow().readers[index].pending_read() else { continue };
            let read = actor.read(*store).await;
            calls.borrow_mut().readers[index].complete_read(requested, read);
        }
        if calls.borrow().is_idle() {
            actor.frame().await;
        }
    }
}
