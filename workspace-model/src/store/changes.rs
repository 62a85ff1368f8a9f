use std::ops::Range;

use super::Store;

const UNCHANGED: usize = usize::MAX;

/// The rows that have changed, as a set that is never larger than the store and needs no walk over the others.
#[derive(Debug, Clone, Default)]
pub(super) struct Changes {
    changed: Vec<usize>,
    marks: Vec<Mark>,
    revision: u64,
}

#[derive(Debug, Clone, Copy)]
struct Mark {
    /// The row's place in `changed`, or `UNCHANGED`.
    place: usize,
    revision: u64,
}

impl Changes {
    pub(super) fn push(&mut self) {
        self.marks.push(Mark { place: UNCHANGED, revision: 0 });
        self.mark(self.marks.len() - 1);
    }

    #[inline(always)]
    pub(super) fn mark(&mut self, row: usize) {
        self.mark_where(row..row + 1, [true].into_iter());
    }

    /// Marks each of `rows` for which `changed` yields true.
    #[inline(always)]
    pub(super) fn mark_where(&mut self, rows: Range<usize>, changed: impl Iterator<Item = bool>) {
        let revision = self.revision + 1;
        self.revision = revision;
        for ((mark, changed), row) in self.marks[rows.clone()].iter_mut().zip(changed).zip(rows) {
            if changed {
                mark.revision = revision;
                if mark.place == UNCHANGED {
                    mark.place = self.changed.len();
                    self.changed.push(row);
                }
            }
        }
    }

    fn unmark(&mut self, row: usize) {
        let place = std::mem::replace(&mut self.marks[row].place, UNCHANGED);
        if place != UNCHANGED {
            self.changed.swap_remove(place);
            if let Some(&moved) = self.changed.get(place) {
                self.marks[moved].place = place;
            }
        }
    }

    pub(super) fn swap_remove(&mut self, row: usize) {
        self.unmark(row);
        self.marks.swap_remove(row);
        if let Some(moved) = self.marks.get(row).filter(|moved| moved.place != UNCHANGED) {
            self.changed[moved.place] = row;
        }
    }
}

impl Store {
    /// The rows that have been added or written since each was last [settled](Self::settle).
    #[inline]
    pub fn changed(&self) -> &[usize] {
        &self.changes.changed
    }

    /// Takes a row out of [`changed`](Self::changed), until it is next written.
    pub fn settle(&mut self, row: usize) {
        self.changes.unmark(row);
    }

    /// A number that rises with every change.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.changes.revision
    }

    /// The store's [revision](Self::revision) at a row's last change.
    #[inline]
    pub fn revision_of(&self, row: usize) -> u64 {
        self.changes.marks[row].revision
    }
}
