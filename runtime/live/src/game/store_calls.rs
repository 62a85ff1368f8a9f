//! Where a game leaves its calls, and the actor that makes them one at a time.

use std::cell::RefCell;
use std::rc::Rc;

use plugsync_workspace_model::{Actor, CallError, Problem, Ticket, Wiring, Writes};

use super::orders::Orders;
use super::shelf::Shelf;

/// The reads and the writes of each store, in the wiring's order.
#[derive(Default)]
pub(super) struct Desk {
    pub(super) shelves: Vec<Shelf>,
    orders: Vec<Orders>,
}

impl Desk {
    pub(super) fn new(wiring: &Wiring) -> Self {
        let (shelves, orders) = wiring.stores().iter().map(|store| (Shelf::new(store), Orders::default())).unzip();
        Self { shelves, orders }
    }

    /// A store's place, by its name in the actor's workspace.
    pub(super) fn find(&self, store: &str) -> Result<usize, Problem> {
        let names = || self.shelves.iter().map(|shelf| &*shelf.name);
        names().position(|name| name == store).ok_or_else(|| Problem::unknown("store", store, names()))
    }

    pub(super) fn queue(&mut self, store: usize, writes: Writes) -> Ticket {
        self.shelves[store].ask();
        self.orders[store].add(writes)
    }

    fn is_idle(&self) -> bool {
        self.orders.iter().all(Orders::is_empty) && self.shelves.iter().all(|shelf| shelf.wanted().is_none())
    }
}

/// Gives each store one write and one read in turn. So none starves another, however long they wait or often they fail.
pub(super) async fn serve(mut actor: Actor, desk: Rc<RefCell<Desk>>) -> Result<(), CallError> {
    let stores = Vec::from_iter(desk.borrow().shelves.iter().map(|shelf| shelf.handle));
    loop {
        for (place, store) in stores.iter().enumerate() {
            let call = desk.borrow_mut().orders[place].next_call();
            if let Some((mut writes, batches)) = call {
                let outcome = actor.write(*store, &mut writes).await;
                let desk = &mut *desk.borrow_mut();
                desk.orders[place].settle(batches, outcome);
                desk.shelves[place].ask();
            }
            let Some(asked) = desk.borrow().shelves[place].wanted() else { continue };
            let read = actor.read(*store).await;
            desk.borrow_mut().shelves[place].answer(asked, read);
        }
        if desk.borrow().is_idle() {
            actor.frame().await;
        }
    }
}
