//! Merges the states of another copy into a store, field by field, keeping the newer value.

use std::mem;

use super::{News, Run, States, Store};
use crate::loops::{every, widened};
use crate::view::with_cells;
use crate::{Column, FieldId, Time};

impl Store {
    /// For a run of entities in `incoming`, copies each field that was written later than the store's.
    ///
    /// `news` is overwritten with what changed for each entity of the run.
    pub fn merge(&mut self, incoming: &States, run: Run, news: &mut Vec<News>) {
        news.clear();
        news.resize(run.len, News::Stale);
        if let Some(parent) = self.view().schema().parent() {
            self.note_new_parents(parent, incoming, run, news);
        }
        widened!(run.len, self.merge_run(incoming, run, news));
    }

    /// Swaps a row's values and write times with those of a row in another store. Neither row is marked as changed.
    #[doc(hidden)]
    pub fn swap_state(&mut self, row: usize, other: &mut Self, other_row: usize) {
        let ours = &mut self.states;
        let theirs = &mut other.states;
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
    fn merge_run(&mut self, incoming: &States, run: Run, news: &mut [News]) {
        let position = self.view().schema().position();
        let velocity = self.view().schema().velocity();
        let States { view, written } = &mut self.states;
        let teleports = &incoming.view.teleports()[run.sources()];
        if let Some(FieldId(field)) = position.filter(|_| view.teleports()[run.rows()] != *teleports) {
            for (index, (source, row)) in run.sources().zip(run.rows()).enumerate() {
                if incoming.written[field][source] > written[field][row] && teleports[index] != view.teleports()[row] {
                    view.set_teleports(row, teleports[index]);
                    news[index] = News::Teleported;
                }
            }
        }
        for (field, columns) in view.cells_mut().1.iter_mut().zip(incoming.view.columns()).enumerate() {
            let times = (&mut written[field][run.rows()], &incoming.written[field][run.sources()]);
            let level = if [position, velocity].contains(&Some(FieldId(field))) { News::Moved } else { News::Changed };
            with_cells!(columns, |ours, theirs| {
                merge_cells(&mut ours[run.rows()], &theirs[run.sources()], times, news, level);
            });
        }
        if every(news.iter().map(|news| *news > News::Stale)) {
            self.dirty_rows.mark_all(run.rows());
        } else {
            for (row, news) in run.rows().zip(news) {
                if *news > News::Stale {
                    self.dirty_rows.mark(row);
                }
            }
        }
    }
}

#[inline(always)]
fn merge_cells<T: Clone>(ours: &mut [T], theirs: &[T], times: (&mut [Time], &[Time]), news: &mut [News], level: News) {
    let (our_times, their_times) = times;
    // Usually every incoming value is newer, and then whole slices can be copied.
    if every(our_times.iter().zip(their_times).map(|(ours, theirs)| theirs > ours)) {
        ours.clone_from_slice(theirs);
        our_times.copy_from_slice(their_times);
        for news in news {
            *news = level.max(*news);
        }
        return;
    }
    for index in 0..news.len() {
        if their_times[index] > our_times[index] {
            our_times[index] = their_times[index];
            ours[index].clone_from(&theirs[index]);
            news[index] = level.max(news[index]);
        }
    }
}
