//! The node's side of an actor. The node polls the actor's future directly, with no executor.

use std::cell::{Cell, Ref, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::behaviour::ActorFuture;
use crate::port::{ActorPort, BoxedView, Request, Submission};
use crate::{Actor, CallError, EntityId, Keys, NodeId, Prepared, Seed, Spawner, Time, View, Wiring, Write};

/// What an actor needs in order to start.
#[derive(Debug)]
pub struct Launch<'a> {
    /// The stores that the actor calls.
    pub wiring: &'a Wiring,
    /// The node that the actor runs on.
    pub node: NodeId,
    /// The count of entities spawned on the node, shared by all of its actors.
    pub spawned: Rc<Cell<u64>>,
    /// The root of the actor's random streams.
    pub seed: Seed,
    /// The current time.
    pub now: Time,
}

/// A running actor.
pub struct Task {
    body: ActorFuture,
    port: Rc<ActorPort>,
    spawner: Spawner,
}

impl Task {
    /// Makes the actor's loop. None of it runs until the first [`resume`](Self::resume).
    pub fn new(behaviour: &Prepared, launch: Launch<'_>) -> Self {
        Self::launch(&*behaviour.start, launch)
    }

    /// Like [`new`](Self::new), for a loop that is given as a closure rather than by a behaviour.
    pub fn of<F>(body: impl FnOnce(Actor) -> F, launch: Launch<'_>) -> Self
    where
        F: Future<Output = Result<(), CallError>> + 'static,
    {
        Self::launch(|actor| Box::pin(body(actor)), launch)
    }

    fn launch(
        start: impl FnOnce(Actor) -> ActorFuture,
        Launch { wiring, node, spawned, seed, now }: Launch<'_>,
    ) -> Self {
        let views: Vec<_> =
            wiring.stores.iter().map(|store| BoxedView::new(View::new(Arc::clone(&store.schema)))).collect();
        let port = Rc::new(ActorPort::new(now, views.clone()));
        let spawner = Spawner { node, count: spawned, live_entities: Rc::default() };
        Self { body: start(Actor { port: Rc::clone(&port), views, spawner: spawner.clone(), seed }), port, spawner }
    }

    /// Takes over the entities and the keyboard of the task that this one replaces.
    pub fn inherit_from(&mut self, predecessor: &Self) {
        self.spawner.live_entities.borrow_mut().extend(predecessor.spawner.live_entities.take());
        self.port.keyboard.replace(predecessor.port.keyboard.take());
    }

    /// Takes over entities that were spawned before the node restarted.
    pub fn adopt(&self, entities: impl Iterator<Item = EntityId>) {
        self.spawner.live_entities.borrow_mut().extend(entities);
    }

    /// Passes the keys that a human player holds down to the actor.
    pub fn press(&self, keys: Keys) {
        self.port.keyboard.borrow_mut().get_or_insert_default().press(keys);
    }

    /// Passes a typed line, if any, to the actor, and returns the lines that the actor has for its human player.
    pub fn exchange_lines(&self, typed: Option<String>) -> Vec<String> {
        if let Some(line) = typed {
            self.port.typed.borrow_mut().push(line);
        }
        std::iter::from_fn(|| self.port.output_lines.borrow_mut().pop()).collect()
    }

    /// Whether the actor has submitted operations that have not been taken.
    #[inline]
    pub fn has_submissions(&self) -> bool {
        self.port.has_submissions.get()
    }

    /// Takes the submitted operations, oldest first.
    pub fn take_submissions(&self) -> Vec<Submission> {
        self.port.has_submissions.set(false);
        self.port.submissions.take()
    }

    /// Takes the names that the actor has given to entities.
    #[inline]
    pub fn take_labels(&self) -> Vec<(EntityId, String)> {
        self.port.labels.take()
    }

    /// Answers the actor's last request with `outcome`, and runs the actor until its next request.
    #[inline]
    pub fn resume(&mut self, now: Time, outcome: Result<(), CallError>) -> Request {
        self.port.now.set(now);
        self.port.outcome.set(outcome);
        match self.body.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Request::Finished(result),
            Poll::Pending => self.port.request.replace(Request::Stuck),
        }
    }

    /// The view to fill in answer to a [`Request::Read`].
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
