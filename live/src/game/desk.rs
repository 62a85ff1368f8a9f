//! Where a game leaves its calls, and the actor that makes them one at a time.

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;

use plugsync_workspace_model::{Actor, CallError, Problem, StoreHandle, Wiring, Writes};

use super::shelf::Shelf;

/// Single writes that may wait at once, besides one batch of any size: ten seconds of 150 entities at 60 frames.
const MOST_WAITING: usize = 100_000;
/// Batches are merged only up to this many writes, which keeps a call of moves well within a player's message.
const MOST_IN_ONE_CALL: usize = 4096;

/// The outcome of a write, once there is one. It need not be kept.
#[derive(Debug, Clone, Default)]
pub struct Ticket(Rc<Cell<Option<Result<(), CallError>>>>);

impl Ticket {
    /// `None` while the write waits. `Ok` once the game's own store shows it.
    pub fn outcome(&self) -> Option<Result<(), CallError>> {
        self.0.get()
    }
}

#[derive(Default)]
pub(super) struct Desk {
    pub(super) shelves: Vec<Shelf>,
    /// Whether the game has been told that it is over.
    pub(super) is_closed: bool,
    orders: Vec<Order>,
    waiting: usize,
}

struct Order {
    store: StoreHandle,
    writes: Writes,
    ticket: Ticket,
}

impl Desk {
    pub(super) fn new(wiring: &Wiring) -> Self {
        Self { shelves: wiring.stores().iter().map(Shelf::new).collect(), ..Self::default() }
    }

    /// A store's place, by its name with or without the workspace's.
    pub(super) fn find(&self, store: &str) -> Result<usize, Problem> {
        let short = store.split_once('.').map_or(store, |(_, short)| short);
        let place = self.shelves.iter().position(|shelf| *shelf.name == *short);
        place.ok_or_else(|| Problem::unknown("store", store, self.shelves.iter().map(|shelf| &*shelf.name)))
    }

    pub(super) fn queue(&mut self, store: usize, writes: Writes) -> Ticket {
        let ticket = Ticket::default();
        if writes.is_empty() || self.waiting > MOST_WAITING {
            ticket.0.set(Some(if writes.is_empty() { Ok(()) } else { Err(CallError::Backlog) }));
        } else {
            self.waiting += writes.len();
            self.shelves[store].ask();
            self.orders.push(Order { store: self.shelves[store].handle, writes, ticket: ticket.clone() });
        }
        ticket
    }

    fn take_orders(&mut self) -> Vec<Order> {
        self.waiting = 0;
        mem::take(&mut self.orders)
    }

    fn is_idle(&self) -> bool {
        self.orders.is_empty() && self.shelves.iter().all(|shelf| shelf.wanted().is_none())
    }
}

/// Makes the writes that have gathered, and then the reads. So neither starves the other, however long they wait.
pub(super) async fn serve(mut actor: Actor, desk: Rc<RefCell<Desk>>) -> Result<(), CallError> {
    let stores = Vec::from_iter(desk.borrow().shelves.iter().map(|shelf| shelf.handle));
    loop {
        let mut orders = desk.borrow_mut().take_orders();
        for store in &stores {
            write(&mut actor, *store, orders.extract_if(.., |order| order.store == *store).collect()).await;
        }
        for (place, store) in stores.iter().enumerate() {
            let Some(asked) = desk.borrow().shelves[place].wanted() else { continue };
            let read = actor.read(*store).await;
            desk.borrow_mut().shelves[place].answer(asked, read);
        }
        if desk.borrow().is_idle() {
            actor.frame().await;
        }
    }
}

/// Where a call takes a round trip, one call for each frame's writes would fall ever further behind. So they go as one.
async fn write(actor: &mut Actor, store: StoreHandle, orders: Vec<Order>) {
    let mut groups = vec![orders.as_slice()];
    while let Some(group) = groups.pop() {
        let mut together = Writes::new();
        group.iter().for_each(|order| together.extend_from(&order.writes));
        let outcome = match group.len() > 1 && together.len() > MOST_IN_ONE_CALL {
            true => Err(CallError::Backlog),
            false => actor.write(store, &mut together).await,
        };
        // A refusal changes nothing, and is halved until it falls only on those that earn it.
        if group.len() > 1 && outcome.is_err_and(|error| error != CallError::Unreachable) {
            let (earlier, later) = group.split_at(group.len() / 2);
            groups.extend([later, earlier]);
        } else {
            group.iter().for_each(|order| order.ticket.0.set(Some(outcome)));
        }
    }
}
