use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use plugsync_runtime::{Observation, Probe};
use plugsync_workspace_model::{NodeId, Time};

/// A probe that can be inspected while its simulation is still running.
pub(crate) struct SharedProbe<P>(Rc<RefCell<P>>);

impl<P> SharedProbe<P> {
    pub(crate) fn new(probe: P) -> Self {
        Self(Rc::new(RefCell::new(probe)))
    }
}

impl<P> Clone for SharedProbe<P> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<P> Deref for SharedProbe<P> {
    type Target = RefCell<P>;

    fn deref(&self) -> &RefCell<P> {
        &self.0
    }
}

impl<P: Probe> Probe for SharedProbe<P> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        self.0.borrow_mut().observe(now, node, connector, observation);
    }
}
