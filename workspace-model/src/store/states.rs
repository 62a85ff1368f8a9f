use std::ops::Range;
use std::sync::Arc;

use crate::{EntityId, Schema, Time, View};

/// Entities' values, each with the time at which it was written: what one copy tells another.
#[derive(Debug, Clone)]
pub struct States {
    /// The values.
    pub view: View,
    /// For each field, a time for each row.
    pub written: Vec<Vec<Time>>,
}

impl States {
    /// No entities yet.
    pub fn new(schema: Arc<Schema>) -> Self {
        Self { written: vec![Vec::new(); schema.fields().len()], view: View::new(schema) }
    }

    pub(super) fn push(&mut self, id: EntityId) {
        self.view.push(id);
        for times in &mut self.written {
            times.push(Time::MIN);
        }
    }

    pub(super) fn swap_remove(&mut self, row: usize) {
        self.view.swap_remove(row);
        for times in &mut self.written {
            times.swap_remove(row);
        }
    }
}

/// Entities that follow each other both in some list and in a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    /// The place of the first in the list.
    pub source: usize,
    /// Its row in the store.
    pub row: usize,
    /// How many there are.
    pub len: usize,
}

impl Run {
    /// Their places in the list.
    #[inline]
    pub fn sources(self) -> Range<usize> {
        self.source..self.source + self.len
    }

    /// Their rows in the store.
    #[inline]
    pub fn rows(self) -> Range<usize> {
        self.row..self.row + self.len
    }
}

/// The most that a merge took from one entity's state. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    /// No field was newer than the store's.
    Stale,
    /// Some field was.
    Changed,
    /// The position or the velocity was.
    Moved,
    /// The new position was reached by a teleport.
    Teleported,
}
