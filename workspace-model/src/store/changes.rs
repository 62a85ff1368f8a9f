use std::ops::Range;

use super::Store;
use crate::loops::every;

const UNCHANGED: u32 = u32::MAX;

/// The rows that have changed, as a set that is never larger than the store and needs no walk over the others.
#[derive(Debug, Clone, Default)]
pub(super) struct Changes {
    changed: Vec<usize>,
    /// For each row, its place in `changed`, or `UNCHANGED`.
    places: Vec<u32>,
    /// For each row, the revision at its last change.
    revisions: Vec<u64>,
    revision: u64,
}

impl Changes {
    pub(super) fn push(&mut self) {
        self.places.push(UNCHANGED);
        self.revisions.push(0);
        self.mark(self.places.len() - 1);
    }

    #[inline(always)]
    pub(super) fn mark(&mut self, row: usize) {
        self.mark_all(row..row + 1);
    }

    #[inline(always)]
    pub(super) fn mark_all(&mut self, rows: Range<usize>) {
        self.revision += 1;
        self.revisions[rows.clone()].fill(self.revision);
        if !every(self.places[rows.clone()].iter().map(|place| *place != UNCHANGED)) {
            self.list(rows);
        }
    }

    /// Seldom needed, since a row that changes mostly goes on changing.
    #[cold]
    fn list(&mut self, rows: Range<usize>) {
        for row in rows {
            if self.places[row] == UNCHANGED {
                self.places[row] = self.changed.len() as u32;
                self.changed.push(row);
            }
        }
    }

    fn unmark(&mut self, row: usize) {
        let place = std::mem::replace(&mut self.places[row], UNCHANGED);
        if place != UNCHANGED {
            self.changed.swap_remove(place as usize);
            if let Some(&moved) = self.changed.get(place as usize) {
                self.places[moved] = place;
            }
        }
    }

    pub(super) fn swap_remove(&mut self, row: usize) {
        self.unmark(row);
        self.places.swap_remove(row);
        self.revisions.swap_remove(row);
        if let Some(&place) = self.places.get(row).filter(|place| **place != UNCHANGED) {
            self.changed[place as usize] = row;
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

    /// Counts a row as [`changed`](Self::changed), though it has not been written.
    #[doc(hidden)]
    pub fn stir(&mut self, row: usize) {
        self.changes.mark(row);
    }

    /// A number that rises with every change.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.changes.revision
    }

    /// The store's [revision](Self::revision) at a row's last change.
    #[inline]
    pub fn revision_of(&self, row: usize) -> u64 {
        self.changes.revisions[row]
    }
}
