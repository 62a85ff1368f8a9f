//! Copies rows from one view to another, as every read does.

use std::ops::Range;

use super::{Column, Entity, EntitySetVersion, View, with_cells};
use crate::EntityId;

impl View {
    /// Replaces the contents with some rows of another view of the same type.
    #[inline]
    pub fn copy_from(&mut self, other: &Self, rows: &[Range<usize>]) {
        self.tick = other.tick;
        match rows {
            [run] if run.len() == other.len() && self.entity_set_version.matches(other.entity_set_version) => {
                self.refresh(other)
            }
            _ => self.gather_from(other, rows),
        }
    }

    /// Replaces the contents with those of another view of the same type.
    pub fn copy_all(&mut self, other: &Self) {
        self.copy_from(other, std::slice::from_ref(&(0..other.len())));
        self.local_poses.clone_from(&other.local_poses);
    }

    /// Inserts or overwrites an entity from another view of the same type. This searches all rows.
    pub fn put(&mut self, entity: Entity<'_>) {
        let row = self.ids.iter().position(|id| *id == entity.id()).unwrap_or_else(|| {
            self.push(entity.id());
            self.len() - 1
        });
        self.set_row(row, entity);
    }

    /// Adds an entity from another view of the same type. The entity must not be in this view yet.
    #[doc(hidden)]
    pub fn append(&mut self, entity: Entity<'_>) {
        self.push(entity.id());
        self.set_row(self.len() - 1, entity);
    }

    /// Keeps only the entities that `is_kept` selects.
    pub fn retain(&mut self, is_kept: impl Fn(EntityId) -> bool) {
        for row in (0..self.len()).rev() {
            if !is_kept(self.ids[row]) {
                self.swap_remove(row);
            }
        }
    }

    /// Overwrites a row with an entity from another view of the same type.
    #[doc(hidden)]
    pub fn set_row(&mut self, row: usize, Entity { view: other, row: source }: Entity<'_>) {
        if self.teleports[row] != other.teleports[source] {
            self.set_teleports(row, other.teleports[source]);
        }
        for columns in self.columns.iter_mut().zip(&other.columns) {
            with_cells!(columns, |ours, theirs| ours[row].clone_from(&theirs[source]));
        }
    }

    /// Copies the values from a view that holds the same entities in the same rows.
    #[inline(always)]
    fn refresh(&mut self, other: &Self) {
        for columns in self.columns.iter_mut().zip(&other.columns) {
            match columns {
                (Column::Vectors(ours), Column::Vectors(theirs)) => overwrite(ours, theirs),
                (ours, theirs) => ours.copy_from(theirs),
            }
        }
    }

    #[inline(never)]
    fn gather_from(&mut self, other: &Self, rows: &[Range<usize>]) {
        let version = if matches!(rows, [all] if all.len() == other.len()) {
            other.entity_set_version
        } else {
            EntitySetVersion::UNKNOWN
        };
        if !version.matches(self.entity_set_version) {
            gather(&mut self.ids, &other.ids, rows);
            gather(&mut self.teleports, &other.teleports, rows);
            self.entity_set_version = version;
        }
        for columns in self.columns.iter_mut().zip(&other.columns) {
            with_cells!(columns, |ours, theirs| gather(ours, theirs, rows));
        }
    }
}

#[inline(always)]
fn gather<T: Clone>(into: &mut Vec<T>, from: &[T], rows: &[Range<usize>]) {
    match (rows, into.as_mut_slice()) {
        ([run], cells) if run.len() == cells.len() => overwrite(cells, &from[run.clone()]),
        _ => gather_runs(into, from, rows),
    }
}

/// Copies a slice. A single cell is a special case, because a call to `memcpy` would cost more than the copy.
#[inline(always)]
fn overwrite<T: Clone>(into: &mut [T], from: &[T]) {
    match (into, from) {
        ([ours], [theirs]) => ours.clone_from(theirs),
        (ours, theirs) => ours.clone_from_slice(theirs),
    }
}

#[inline(never)]
fn gather_runs<T: Clone>(into: &mut Vec<T>, from: &[T], rows: &[Range<usize>]) {
    into.clear();
    for run in rows {
        into.extend_from_slice(&from[run.clone()]);
    }
}
