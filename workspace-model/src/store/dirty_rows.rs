use std::ops::Range;

use crate::loops::every;

const UNCHANGED: u32 = u32::MAX;

/// The set of changed rows. It is never larger than the store, and can be iterated without scanning the unchanged rows.
#[derive(Debug, Clone, Default)]
pub(super) struct DirtyRows {
    pub(super) changed: Vec<usize>,
    /// For each row, its index in `changed`, or `UNCHANGED`.
    indices: Vec<u32>,
    /// For each row, the revision at its last change.
    pub(super) revisions: Vec<u64>,
    pub(super) revision: u64,
}

impl DirtyRows {
    pub(super) fn push(&mut self) {
        self.indices.push(UNCHANGED);
        self.revisions.push(0);
        self.mark(self.indices.len() - 1);
    }

    #[inline(always)]
    pub(super) fn mark(&mut self, row: usize) {
        self.mark_all(row..row + 1);
    }

    #[inline(always)]
    pub(super) fn mark_all(&mut self, rows: Range<usize>) {
        self.revision += 1;
        self.revisions[rows.clone()].fill(self.revision);
        if !every(self.indices[rows.clone()].iter().map(|index| *index != UNCHANGED)) {
            self.insert_rows(rows);
        }
    }

    /// Adds rows to `changed`. This is rare, because a row that changes is usually in the set already.
    #[cold]
    fn insert_rows(&mut self, rows: Range<usize>) {
        for row in rows {
            if self.indices[row] == UNCHANGED {
                self.indices[row] = self.changed.len() as u32;
                self.changed.push(row);
            }
        }
    }

    pub(super) fn unmark(&mut self, row: usize) {
        let index = std::mem::replace(&mut self.indices[row], UNCHANGED);
        if index != UNCHANGED {
            self.changed.swap_remove(index as usize);
            if let Some(&moved) = self.changed.get(index as usize) {
                self.indices[moved] = index;
            }
        }
    }

    pub(super) fn swap_remove(&mut self, row: usize) {
        self.unmark(row);
        self.indices.swap_remove(row);
        self.revisions.swap_remove(row);
        if let Some(&index) = self.indices.get(row).filter(|index| **index != UNCHANGED) {
            self.changed[index as usize] = row;
        }
    }
}
