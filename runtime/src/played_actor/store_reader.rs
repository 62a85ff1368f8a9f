//! The last read of one store.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use plugsync_workspace_model::{CallError, Callee, Sighting, Sightings, StoreHandle, View};

/// A store's entities at one instant. It is cheap to keep, and dereferences to a [`View`].
#[derive(Debug, Clone)]
pub struct Snapshot {
    view: Rc<View>,
    is_stale: bool,
    has_been_read: bool,
}

impl Snapshot {
    /// Whether this frame's read is still waiting. A stale snapshot is that of an earlier read, or is empty if none has
    /// completed.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// Whether any read has completed. From then on, a player who has returned to a stored world sees their entities.
    pub fn has_been_read(&self) -> bool {
        self.has_been_read
    }
}

impl Deref for Snapshot {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

pub(super) struct StoreReader {
    pub(super) name: Rc<str>,
    pub(super) handle: StoreHandle,
    pub(super) view: Rc<View>,
    outcome: Result<(), CallError>,
    /// The number of the last read that the game requested, and of the last that completed.
    requested: u64,
    completed: u64,
    /// The entities that have been reported to the game.
    reported: Sightings,
}

impl StoreReader {
    pub(super) fn new(store: &Callee) -> Self {
        let name = store.name.as_str().into();
        let view = Rc::new(View::new(Arc::clone(&store.schema)));
        Self {
            name,
            handle: store.handle,
            view,
            outcome: Ok(()),
            requested: 0,
            completed: 0,
            reported: Sightings::default(),
        }
    }

    pub(super) fn request_read(&mut self) {
        self.requested += 1;
    }

    /// The number of the read that the game is waiting for, if any.
    pub(super) fn pending_read(&self) -> Option<u64> {
        (self.completed < self.requested).then_some(self.requested)
    }

    pub(super) fn complete_read(&mut self, requested: u64, read: Result<&View, CallError>) {
        self.completed = requested;
        self.outcome = read.map(|view| Rc::make_mut(&mut self.view).copy_all(view));
    }

    pub(super) fn snapshot(&self) -> Result<Snapshot, CallError> {
        let (is_stale, has_been_read) = (self.pending_read().is_some(), self.completed > 0);
        self.outcome.map(|()| Snapshot { view: Rc::clone(&self.view), is_stale, has_been_read })
    }

    pub(super) fn report_changes(&mut self, report: &mut impl FnMut(&Rc<str>, Sighting)) {
        for sighting in self.reported.since_last(&self.view) {
            report(&self.name, *sighting);
        }
    }
}
