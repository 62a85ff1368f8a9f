//! The last read of one store.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use plugsync_workspace_model::{CallError, Callee, Sighting, Sightings, StoreHandle, View};

use super::Event;

/// A store's entities at one instant. It is cheap to keep, and dereferences to a [`View`].
#[derive(Debug, Clone)]
pub struct Snapshot {
    view: Rc<View>,
    is_stale: bool,
}

impl Snapshot {
    /// Whether this frame's read is still waiting, so that this is an earlier one's answer, or empty before the first.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }
}

impl Deref for Snapshot {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

pub(super) struct Shelf {
    pub(super) name: Rc<str>,
    pub(super) handle: StoreHandle,
    pub(super) view: Rc<View>,
    outcome: Result<(), CallError>,
    /// How many reads the game has asked for, and the last of them that has been answered.
    asked: u64,
    answered: u64,
    /// The entities that the game has been told of.
    told: Sightings,
}

impl Shelf {
    pub(super) fn new(store: &Callee) -> Self {
        let (name, view) = (store.name.as_str().into(), Rc::new(View::new(Arc::clone(&store.schema))));
        Self { name, handle: store.handle, view, outcome: Ok(()), asked: 0, answered: 0, told: Sightings::default() }
    }

    pub(super) fn ask(&mut self) {
        self.asked += 1;
    }

    /// The number of the read that the game waits for, if it does.
    pub(super) fn wanted(&self) -> Option<u64> {
        (self.answered < self.asked).then_some(self.asked)
    }

    pub(super) fn answer(&mut self, asked: u64, read: Result<&View, CallError>) {
        self.answered = asked;
        self.outcome = read.map(|view| Rc::make_mut(&mut self.view).copy_all(view));
    }

    pub(super) fn snapshot(&self) -> Result<Snapshot, CallError> {
        self.outcome.map(|()| Snapshot { view: Rc::clone(&self.view), is_stale: self.wanted().is_some() })
    }

    pub(super) fn tell_changes(&mut self, events: &mut Vec<Event>) {
        events.extend(self.told.since_last(&self.view).iter().map(|sighting| match *sighting {
            Sighting::Appeared(entity) => Event::EntityAppeared { store: Rc::clone(&self.name), entity },
            Sighting::Disappeared(entity) => Event::EntityGone { store: Rc::clone(&self.name), entity },
        }));
    }
}
