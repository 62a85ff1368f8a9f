//! The deadlines of an endpoint's connections, behind one timer of the runtime.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use tokio::time::{Sleep, sleep_until};

pub(super) struct Timers {
    /// The deadline of each connection, by its index.
    deadlines: Vec<Option<Instant>>,
    queue: BTreeSet<(Instant, usize)>,
    sleep: Pin<Box<Sleep>>,
}

impl Timers {
    pub(super) fn new() -> Self {
        Self { deadlines: Vec::new(), queue: BTreeSet::new(), sleep: Box::pin(sleep_until(Instant::now().into())) }
    }

    pub(super) fn set(&mut self, index: usize, deadline: Option<Instant>) {
        if self.deadlines.len() <= index {
            self.deadlines.resize(index + 1, None);
        }
        let old = std::mem::replace(&mut self.deadlines[index], deadline);
        if old != deadline {
            if let Some(old) = old {
                self.queue.remove(&(old, index));
            }
            self.queue.extend(deadline.map(|deadline| (deadline, index)));
        }
    }

    /// Removes a deadline that has passed, and returns its connection.
    pub(super) fn pop_due(&mut self, now: Instant) -> Option<usize> {
        let (_, index) = *self.queue.first().filter(|(deadline, _)| *deadline <= now)?;
        self.set(index, None);
        Some(index)
    }

    /// Is ready when the earliest deadline has passed.
    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some((earliest, _)) = self.queue.first() else { return Poll::Pending };
        if self.sleep.deadline() != (*earliest).into() {
            self.sleep.as_mut().reset((*earliest).into());
        }
        self.sleep.as_mut().poll(context)
    }
}
