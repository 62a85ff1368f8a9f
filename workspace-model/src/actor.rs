use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::poll_fn;
use std::mem;
use std::rc::Rc;
use std::task::Poll;

use serde::Serialize;

use crate::port::{ActorPort, BoxedView};
use crate::{CallError, EntityId, Keys, NodeId, Outcome, Request, Seed, StoreHandle, Submitter, Ticket, Time, View};
use crate::{WorkspaceId, Write, Writes};

/// Game code's interface to its node: frames, stores and random numbers.
///
/// Calls are synchronous, so each borrows the actor until it is answered. The consistency module decides whether the
/// answer comes at once or after a round trip. Game code may await nothing but these calls.
#[derive(Debug)]
pub struct Actor {
    pub(crate) port: Rc<ActorPort>,
    /// The last completed read of each store. A view is lent to the port for the next read, so that its memory is
    /// reused.
    pub(crate) views: Vec<BoxedView>,
    pub(crate) spawner: Spawner,
    pub(crate) seed: Seed,
}

/// Spawns entities for an actor, in code that cannot borrow the [`Actor`] itself.
#[derive(Debug, Clone)]
pub struct Spawner {
    pub(crate) node: NodeId,
    /// How many entities the node's actors have spawned.
    pub(crate) count: Rc<Cell<u64>>,
    /// The entities that this actor has spawned and not despawned, under this behaviour or an earlier one.
    pub(crate) live_entities: Rc<RefCell<BTreeSet<EntityId>>>,
}

impl Spawner {
    /// Adds a spawn to `writes`, and returns the new entity's id.
    pub fn spawn(&self, writes: &mut Writes) -> EntityId {
        let id = EntityId { spawner: self.node, counter: self.count.replace(self.count.get() + 1) };
        writes.all.push(Write::Spawn(id));
        self.live_entities.borrow_mut().insert(id);
        id
    }
}

impl Actor {
    /// The time now.
    #[inline]
    pub fn now(&self) -> Time {
        self.port.now.get()
    }

    /// The workspace instance that the actor runs in. It owns what the actor spawns.
    pub fn workspace(&self) -> WorkspaceId {
        self.spawner.node.workspace()
    }

    /// The root of the actor's random streams. It is the same under every scheme, and different in each replication.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// The keys that the human player of this actor holds down, or has tapped since the last call. `None` if no human
    /// plays it.
    pub fn keys(&self) -> Option<Keys> {
        self.port.keyboard.borrow_mut().as_mut().map(|keyboard| keyboard.poll(self.now()))
    }

    /// The next line that the human player has typed. The behaviour must be declared
    /// [`conversing`](crate::Prepared::conversing).
    pub fn typed(&self) -> Option<String> {
        self.port.typed.borrow_mut().pop()
    }

    /// Shows a line of plain text to the human player.
    pub fn tell(&self, line: impl Into<String>) {
        self.port.output_lines.borrow_mut().push(line.into());
    }

    /// Waits for the next frame, at the actor's `rate_hz`. Frames that pass while a call waits are skipped.
    #[inline]
    pub async fn frame(&mut self) -> Time {
        self.port.request_and_yield(Request::Frame).await;
        self.now()
    }

    /// The handles of the stores that the actor calls, in the order of their call connectors.
    pub fn stores(&self) -> impl ExactSizeIterator<Item = StoreHandle> + use<> {
        (0..self.views.len()).map(StoreHandle)
    }

    /// Reads a store.
    #[inline]
    pub async fn read(&mut self, store: StoreHandle) -> Result<&View, CallError> {
        self.swap_view(store.0);
        self.port.request_and_yield(Request::Read(store.0 as u16)).await;
        self.take_view(store.0)?;
        Ok(self.view(store))
    }

    /// Reads each of the actor's stores, one after another.
    #[inline]
    pub fn read_all(&mut self) -> impl Future<Output = Result<(), CallError>> {
        let mut requested = 0;
        // This runs in nearly every frame. It uses `poll_fn` because the body of an `async fn` cannot be forced inline.
        poll_fn(
            #[inline(always)]
            move |_| {
                if requested > 0 {
                    self.take_view(requested - 1)?;
                }
                if requested == self.views.len() {
                    return Poll::Ready(Ok(()));
                }
                self.swap_view(requested);
                self.port.set_request(Request::Read(requested as u16));
                requested += 1;
                Poll::Pending
            },
        )
    }

    #[inline]
    fn take_view(&mut self, store: usize) -> Result<(), CallError> {
        self.swap_view(store);
        self.port.outcome.get()
    }

    #[inline]
    fn swap_view(&mut self, store: usize) {
        mem::swap(&mut self.views[store], &mut self.port.views.borrow_mut()[store]);
    }

    /// The last completed read of a store.
    #[inline]
    pub fn view(&self, store: StoreHandle) -> &View {
        &self.views[store.0]
    }

    /// Adds a spawn to `writes`, and returns the new entity's id.
    pub fn spawn(&self, writes: &mut Writes) -> EntityId {
        self.spawner.spawn(writes)
    }

    /// Labels an entity for replays and plots. The entity must be in the store that the actor writes next. Labels are
    /// not sent to peers.
    pub fn label(&self, entity: EntityId, name: impl Into<String>) {
        self.port.labels.borrow_mut().push((entity, name.into()));
    }

    /// A handle that spawns for this actor.
    pub fn spawner(&self) -> Spawner {
        self.spawner.clone()
    }

    /// The entities in the last completed read of a store that this actor spawned, oldest first.
    ///
    /// A behaviour that replaces another in a running game finds its predecessor's entities here.
    pub fn own_entities(&self, store: StoreHandle) -> Vec<EntityId> {
        let live_entities = self.spawner.live_entities.borrow();
        let mut own = Vec::from_iter(self.view(store).ids().iter().copied().filter(|id| live_entities.contains(id)));
        own.sort_unstable();
        own
    }

    /// Submits an operation to a store whose type has rules, and does not wait.
    ///
    /// The operation takes effect exactly once, after the workspace's earlier operations, or else the ticket says why
    /// not. Lag compensation evaluates it against the last completed read.
    pub fn submit(&self, store: StoreHandle, operation: &impl Serialize) -> Ticket<Outcome> {
        self.submitter().submit(store, self.view(store), operation)
    }

    /// A handle that submits for this actor.
    pub fn submitter(&self) -> Submitter {
        Submitter(Rc::clone(&self.port))
    }

    /// Applies `writes` to a store atomically, and clears them. Returns once the actor's own copy of the store shows
    /// them.
    #[inline]
    pub async fn write(&mut self, store: StoreHandle, writes: &mut Writes) -> Result<(), CallError> {
        if writes.all.is_empty() {
            return Ok(());
        }
        mem::swap(&mut writes.all, &mut self.port.writes.borrow_mut());
        writes.all.clear();
        self.port.request_and_yield(Request::Write(store.0 as u16)).await;
        let outcome = self.port.outcome.get();
        while let Some(id) = writes.despawned.pop() {
            if outcome.is_ok() {
                self.spawner.live_entities.borrow_mut().remove(&id);
            }
        }
        outcome
    }
}
