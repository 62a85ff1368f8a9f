//! The node's side of an actor: its loop is polled by hand, with no executor.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::future::poll_fn;
use std::mem;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::behaviour::Loop;
use crate::keys::{Keyboard, Lines};
use crate::{Actor, CallError, EntityId, Keys, NodeId, Prepared, Seed, Spawner, Submission, Time, View, Wiring, Write};

/// Why an actor stopped running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// It waits for its next frame.
    Frame,
    /// It reads the store at that place in its wiring.
    Read(u16),
    /// It writes the store at that place in its wiring.
    Write(u16),
    /// Its loop has ended, and must not be resumed.
    Finished(Result<(), CallError>),
    /// It awaits something that no node will ever complete.
    Stuck,
}

/// A view behind a pointer, so that handing it over moves one word.
pub(crate) type Slot = Box<View>;

/// What an actor and its node hand to each other.
#[derive(Debug)]
pub(crate) struct Port {
    pub(crate) now: Cell<Time>,
    request: Cell<Request>,
    pub(crate) outcome: Cell<Result<(), CallError>>,
    pub(crate) views: RefCell<Vec<Slot>>,
    pub(crate) writes: RefCell<Vec<Write>>,
    pub(crate) keyboard: RefCell<Option<Keyboard>>,
    /// From the person who steers, and for them.
    pub(crate) typed: RefCell<Lines>,
    pub(crate) told: RefCell<Lines>,
    /// The names that the actor has given to entities since its last write.
    pub(crate) labels: RefCell<Vec<(EntityId, String)>>,
    submissions: RefCell<Vec<Submission>>,
    /// Cheaper to ask after every call than the list itself.
    has_submissions: Cell<bool>,
}

impl Port {
    pub(crate) fn submit(&self, submission: Submission) {
        self.submissions.borrow_mut().push(submission);
        self.has_submissions.set(true);
    }

    /// Tells the node why the actor is about to yield.
    #[inline]
    pub(crate) fn post(&self, request: Request) {
        self.request.set(request);
    }

    /// Posts a request and yields once. The node polls again only when it has the answer.
    #[inline]
    pub(crate) fn ask(&self, request: Request) -> impl Future<Output = ()> + use<> {
        self.post(request);
        let mut has_yielded = false;
        poll_fn(move |_| if mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending })
    }
}

/// Where and when an actor starts.
#[derive(Debug)]
pub struct Launch<'a> {
    /// The stores that it calls.
    pub wiring: &'a Wiring,
    /// The node that it runs on.
    pub node: NodeId,
    /// How many entities that node's actors have spawned.
    pub spawned: Rc<Cell<u64>>,
    /// The root of its random streams.
    pub seed: Seed,
    /// The time.
    pub now: Time,
}

/// A running actor.
pub struct Task {
    body: Loop,
    port: Rc<Port>,
    spawner: Spawner,
}

impl Task {
    /// Makes the actor's loop. None of it runs until the first [`resume`](Self::resume).
    pub fn new(behaviour: &Prepared, launch: Launch<'_>) -> Self {
        Self::launch(&*behaviour.start, launch)
    }

    /// The same for a loop that no behaviour declares.
    pub fn of<F>(body: impl FnOnce(Actor) -> F, launch: Launch<'_>) -> Self
    where
        F: Future<Output = Result<(), CallError>> + 'static,
    {
        Self::launch(|actor| Box::pin(body(actor)), launch)
    }

    fn launch(start: impl FnOnce(Actor) -> Loop, Launch { wiring, node, spawned, seed, now }: Launch<'_>) -> Self {
        let views: Vec<_> = wiring.stores.iter().map(|store| Slot::new(View::new(Arc::clone(&store.schema)))).collect();
        let port = Rc::new(Port {
            now: Cell::new(now),
            request: Cell::new(Request::Stuck),
            outcome: Cell::new(Ok(())),
            views: RefCell::new(views.clone()),
            writes: RefCell::default(),
            keyboard: RefCell::new(None),
            typed: RefCell::default(),
            told: RefCell::default(),
            labels: RefCell::default(),
            submissions: RefCell::default(),
            has_submissions: Cell::new(false),
        });
        let spawner = Spawner { node, count: spawned, kept: Rc::default() };
        Self { body: start(Actor { port: Rc::clone(&port), views, spawner: spawner.clone(), seed }), port, spawner }
    }

    /// Takes on the entities of the loop that this one replaces.
    pub fn inherit_from(&mut self, predecessor: &Self) {
        self.spawner.kept.borrow_mut().extend(predecessor.spawner.kept.take());
        self.port.keyboard.replace(predecessor.port.keyboard.take());
    }

    /// Takes on entities that were spawned before its node was restarted.
    pub fn adopt(&self, entities: impl Iterator<Item = EntityId>) {
        self.spawner.kept.borrow_mut().extend(entities);
    }

    /// Tells the actor what a person holds down.
    pub fn press(&self, keys: Keys) {
        self.port.keyboard.borrow_mut().get_or_insert_default().press(keys);
    }

    /// Gives the actor a line that a person has typed, if any, and takes those that it has for them.
    pub fn converse(&self, typed: Option<String>) -> Vec<String> {
        typed.into_iter().for_each(|line| self.port.typed.borrow_mut().push(line));
        std::iter::from_fn(|| self.port.told.borrow_mut().pop()).collect()
    }

    /// Whether the actor has submitted operations that have not been taken.
    #[inline]
    pub fn has_submissions(&self) -> bool {
        self.port.has_submissions.get()
    }

    /// Takes those operations, oldest first.
    pub fn take_submissions(&self) -> Vec<Submission> {
        self.port.has_submissions.set(false);
        self.port.submissions.take()
    }

    /// Takes the names that the actor has given to entities.
    #[inline]
    pub fn take_labels(&self) -> Vec<(EntityId, String)> {
        self.port.labels.take()
    }

    /// Answers the last request, and runs the actor until its next.
    #[inline]
    pub fn resume(&mut self, now: Time, outcome: Result<(), CallError>) -> Request {
        self.port.now.set(now);
        self.port.outcome.set(outcome);
        match self.body.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Request::Finished(result),
            Poll::Pending => self.port.request.replace(Request::Stuck),
        }
    }

    /// Where the answer to a [`Request::Read`] goes.
    #[inline]
    pub fn view(&self, store: usize) -> RefMut<'_, View> {
        RefMut::map(self.port.views.borrow_mut(), |views| &mut *views[store])
    }

    /// The content of a [`Request::Write`].
    #[inline]
    pub fn writes(&self) -> Ref<'_, [Write]> {
        Ref::map(self.port.writes.borrow(), Vec::as_slice)
    }
}
