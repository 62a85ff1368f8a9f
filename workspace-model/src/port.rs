//! The state that an actor shares with its node, through which the two exchange requests and answers.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::mem;
use std::task::Poll;

use crate::keys::{Keyboard, LineQueue};
use crate::{CallError, EntityId, Outcome, Promise, Tick, Time, View, Write};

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

/// A view behind a pointer, so that handing it over moves one word.
pub(crate) type BoxedView = Box<View>;

/// What an actor and its node hand to each other.
#[derive(Debug)]
pub(crate) struct ActorPort {
    pub(crate) now: Cell<Time>,
    pub(crate) request: Cell<Request>,
    pub(crate) outcome: Cell<Result<(), CallError>>,
    pub(crate) views: RefCell<Vec<BoxedView>>,
    pub(crate) writes: RefCell<Vec<Write>>,
    pub(crate) keyboard: RefCell<Option<Keyboard>>,
    /// From the person who steers, and for them.
    pub(crate) typed: RefCell<LineQueue>,
    pub(crate) output_lines: RefCell<LineQueue>,
    /// The names that the actor has given to entities since its last write.
    pub(crate) labels: RefCell<Vec<(EntityId, String)>>,
    pub(crate) submissions: RefCell<Vec<Submission>>,
    /// Cheaper to ask after every call than the list itself.
    pub(crate) has_submissions: Cell<bool>,
}

impl ActorPort {
    pub(crate) fn new(now: Time, views: Vec<BoxedView>) -> Self {
        Self {
            now: Cell::new(now),
            request: Cell::new(Request::Stuck),
            outcome: Cell::new(Ok(())),
            views: RefCell::new(views),
            writes: RefCell::default(),
            keyboard: RefCell::new(None),
            typed: RefCell::default(),
            output_lines: RefCell::default(),
            labels: RefCell::default(),
            submissions: RefCell::default(),
            has_submissions: Cell::new(false),
        }
    }

    pub(crate) fn submit(&self, submission: Submission) {
        self.submissions.borrow_mut().push(submission);
        self.has_submissions.set(true);
    }

    /// Tells the node why the actor is about to yield.
    #[inline]
    pub(crate) fn set_request(&self, request: Request) {
        self.request.set(request);
    }

    /// Posts a request and yields once. The node polls again only when it has the answer.
    #[inline]
    pub(crate) fn request_and_yield(&self, request: Request) -> impl Future<Output = ()> + use<> {
        self.set_request(request);
        let mut has_yielded = false;
        poll_fn(move |_| if mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending })
    }
}
