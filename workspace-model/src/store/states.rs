use std::sync::Arc;

use super::Store;
use crate::view::with_cells;
use crate::{Column, EntityId, FieldId, Schema, Time, View};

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
        self.written.iter_mut().for_each(|times| times.push(Time::MIN));
    }

    pub(super) fn swap_remove(&mut self, row: usize) {
        self.view.swap_remove(row);
        for times in &mut self.written {
            times.swap_remove(row);
        }
    }
}

/// What a merge took from one entity's state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct News {
    /// The entity's row in the incoming states.
    pub source: usize,
    /// Its row in the store.
    pub row: usize,
    /// Some field was newer than the store's.
    pub fresh: bool,
    /// The position or the velocity was.
    pub moved: bool,
    /// The new position was reached by a teleport.
    pub teleported: bool,
}

impl News {
    /// Asks for row `source` of the incoming states to be merged into `row` of the store.
    #[inline]
    pub fn pending(source: usize, row: usize) -> Self {
        Self { source, row, fresh: false, moved: false, teleported: false }
    }
}

impl Store {
    /// Takes from `incoming` each field that was written later than the store's, and notes in `news` what it took.
    pub fn merge(&mut self, incoming: &States, news: &mut [News]) {
        let (position, velocity) = (self.view().schema().position(), self.view().schema().velocity());
        let States { view: View { columns, teleports, .. }, written } = &mut self.states;
        for (field, columns) in columns.iter_mut().zip(&incoming.view.columns).enumerate() {
            let is_position = position == Some(FieldId(field));
            let is_motion = is_position || velocity == Some(FieldId(field));
            let (our_times, their_times) = (written[field].as_mut_slice(), incoming.written[field].as_slice());
            with_cells!(columns, |ours, theirs| for entity in news.iter_mut() {
                let News { source, row, .. } = *entity;
                if their_times[source] > our_times[row] {
                    our_times[row] = their_times[source];
                    ours[row].clone_from(&theirs[source]);
                    entity.fresh = true;
                    entity.moved |= is_motion;
                    if is_position {
                        let count = incoming.view.teleports[source];
                        entity.teleported = std::mem::replace(&mut teleports[row], count) != count;
                    }
                }
            });
        }
        news.iter().filter(|entity| entity.fresh).for_each(|entity| self.changes.mark(entity.row));
    }
}
