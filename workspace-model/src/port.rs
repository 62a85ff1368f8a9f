//! The state that an actor shares with its node, through which the two exchange requests and answers.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::mem;
use std::task::Poll;

use crate::keys::{Keyboard, LineQueue};
use crate::{CallError, EntityId, Outcome, Promise, Tick, Time, View, Write};

/// Why an actor yielded to its node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Request {
    /// The actor waits for its next frame.
    Frame,
    /// The actor reads the store at this index in its wiring.
    Read(u16),
    /// The actor writes the store at this index in its wiring.
    Write(u16),
    /// The actor's loop has ended, and must not be resumed.
    Finished(Result<(), CallError>),
    /// The actor awaits a future that no node will ever complete.
    Stuck,
}

/// An operation on its way from an actor to its node.
#[derive(Debug)]
pub struct Submission {
    /// The index of the store in the actor's wiring.
    pub store: usize,
    /// The tick of the world that the actor last read.
    pub seen: Tick,
    /// How long the player's input had waited before the actor submitted it.
    pub waited: Time,
    /// The operation, encoded.
    pub bytes: Vec<u8>,
    /// Receives the operation's verdict.
    pub promise: Promise<Outcome>,
}

/// A boxed view, so that swapping it between an actor and its node moves only a pointer.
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
    /// Lines that the human player has typed. `output_lines` holds the lines to show to that player.
    pub(crate) typed: RefCell<LineQueue>,
    pub(crate) output_lines: RefCell<LineQueue>,
    /// The names that the actor has given to entities since its last write.
    pub(crate) labels: RefCell<Vec<(EntityId, String)>>,
    pub(crate) submissions: RefCell<Vec<Submission>>,
    /// Whether `submissions` has items. The node checks after every call, and a flag is cheaper than borrowing the
    /// list.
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

    /// Sets the request and yields once. The node polls the actor again only when it has the answer.
    #[inline]
    pub(crate) fn request_and_yield(&self, request: Request) -> impl Future<Output = ()> + use<> {
        self.set_request(request);
        let mut has_yielded = false;
        poll_fn(move |_| if mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending })
    }
}
