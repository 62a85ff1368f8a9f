use std::mem;
use std::ops::Range;
use std::sync::Arc;

use super::Store;
use crate::loops::{every, widened};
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

impl Store {
    /// Takes from a run of `incoming` each field that was written later than the store's.
    ///
    /// `news` becomes what was taken, for each entity of the run.
    pub fn merge(&mut self, incoming: &States, run: Run, news: &mut Vec<News>) {
        news.clear();
        news.resize(run.len, News::Stale);
        widened!(run.len, self.take_run(incoming, run, news));
    }

    /// Exchanges a row's values, and their times, with those of a row of another store. Neither counts as changed.
    #[doc(hidden)]
    pub fn swap_state(&mut self, row: usize, other: &mut Self, other_row: usize) {
        let (ours, theirs) = (&mut self.states, &mut other.states);
        let our_teleports = ours.view.teleports()[row];
        ours.view.set_teleports(row, theirs.view.teleports()[other_row]);
        theirs.view.set_teleports(other_row, our_teleports);
        for columns in ours.view.cells_mut().1.iter_mut().zip(theirs.view.cells_mut().1) {
            with_cells!(columns, |ours, theirs| mem::swap(&mut ours[row], &mut theirs[other_row]));
        }
        for (ours, theirs) in ours.written.iter_mut().zip(&mut theirs.written) {
            mem::swap(&mut ours[row], &mut theirs[other_row]);
        }
    }

    #[inline(always)]
    fn take_run(&mut self, incoming: &States, run: Run, news: &mut [News]) {
        let (position, velocity) = (self.view().schema().position(), self.view().schema().velocity());
        let States { view, written } = &mut self.states;
        let teleports = &incoming.view.teleports()[run.sources()];
        if let Some(FieldId(field)) = position.filter(|_| view.teleports()[run.rows()] != *teleports) {
            for (place, (source, row)) in run.sources().zip(run.rows()).enumerate() {
                if incoming.written[field][source] > written[field][row] && teleports[place] != view.teleports()[row] {
                    view.set_teleports(row, teleports[place]);
                    news[place] = News::Teleported;
                }
            }
        }
        for (field, columns) in view.cells_mut().1.iter_mut().zip(incoming.view.columns()).enumerate() {
            let times = (&mut written[field][run.rows()], &incoming.written[field][run.sources()]);
            let level = if [position, velocity].contains(&Some(FieldId(field))) { News::Moved } else { News::Changed };
            with_cells!(columns, |ours, theirs| {
                take_newer(&mut ours[run.rows()], &theirs[run.sources()], times, news, level);
            });
        }
        if every(news.iter().map(|news| *news > News::Stale)) {
            self.changes.mark_all(run.rows());
        } else {
            run.rows().zip(news).filter(|(_, news)| **news > News::Stale).for_each(|(row, _)| self.changes.mark(row));
        }
    }
}

#[inline(always)]
fn take_newer<T: Clone>(ours: &mut [T], theirs: &[T], times: (&mut [Time], &[Time]), news: &mut [News], level: News) {
    let (our_times, their_times) = times;
    // Usually all are newer, and then whole slices can be copied.
    if every(our_times.iter().zip(their_times).map(|(ours, theirs)| theirs > ours)) {
        ours.clone_from_slice(theirs);
        our_times.copy_from_slice(their_times);
        return news.iter_mut().for_each(|news| *news = level.max(*news));
    }
    for place in 0..news.len() {
        if their_times[place] > our_times[place] {
            our_times[place] = their_times[place];
            ours[place].clone_from(&theirs[place]);
            news[place] = level.max(news[place]);
        }
    }
}
