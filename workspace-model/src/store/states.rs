use std::ops::Range;
use std::sync::Arc;

use crate::{EntityId, Schema, Time, View};

/// Entities' values with the times at which they were written. This is what one copy of a store sends to another.
#[derive(Debug, Clone)]
pub struct States {
    /// The values.
    pub view: View,
    /// The write times, indexed by field and then by row.
    pub written: Vec<Vec<Time>>,
}

impl States {
    /// An empty set of states.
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

/// A run of entities that are consecutive both in a source list and in a store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    /// The index of the first entity in the source list.
    pub source: usize,
    /// The row of the first entity in the store.
    pub row: usize,
    /// The number of entities.
    pub len: usize,
}

impl Run {
    /// The entities' indices in the source list.
    #[inline]
    pub fn sources(self) -> Range<usize> {
        self.source..self.source + self.len
    }

    /// The entities' rows in the store.
    #[inline]
    pub fn rows(self) -> Range<usize> {
        self.row..self.row + self.len
    }
}

/// How much a merge changed one entity. Each level implies the ones before it, other than `Stale`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    /// No field was newer than the store's.
    Stale,
    /// At least one field was newer.
    Changed,
    /// The position or the velocity was newer.
    Moved,
    /// The new position was reached by a teleport, or is in the frame of another parent.
    Teleported,
}
