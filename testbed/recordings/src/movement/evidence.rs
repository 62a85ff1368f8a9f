//! Checks a choice of columns against the first rows. Under the right id, no entity is in two places at once, and each
//! moves in small steps.

use std::collections::{BTreeMap, BTreeSet};

use crate::table::Table;
use crate::values::{Time, is_missing, parse_with_either_mark as number};

/// No more columns than this are tried as the id.
const MOST_CANDIDATES: usize = 32;
/// An id is borne out if it makes the steps this many times shorter.
const SHORTER: f64 = 4.0;

/// The first rows, with one choice of time and position.
pub(super) struct Evidence<'t> {
    /// Each row's cells, its time and its position.
    rows: Vec<(&'t [String], i128, [f64; 2])>,
    time: usize,
}

/// What the rows come to under one choice of id.
pub(super) struct Fit {
    pub(super) entities: usize,
    /// Rows that repeat a time of their entity.
    pub(super) repeats: usize,
    /// Rows that are earlier than the one before of their entity.
    pub(super) steps_back: usize,
    /// The mean distance from one row of an entity to its next.
    pub(super) step: f64,
    rows: usize,
}

impl Fit {
    /// Whether the entities have several rows each, as they do not under a column that only numbers the rows.
    pub(super) fn recurs(&self) -> bool {
        2 * self.entities <= self.rows
    }

    pub(super) fn is_far_smoother_than(&self, other: &Self) -> bool {
        self.recurs() && self.repeats == 0 && self.step * SHORTER < other.step
    }
}

impl<'t> Evidence<'t> {
    pub(super) fn new(table: &'t Table, time: usize, position: &[usize]) -> Self {
        let read = |cells: &'t Vec<String>| {
            let [x, y] = [0, 1].map(|axis| number(cells.get(position[axis])?));
            Some((cells.as_slice(), Time::parse_with_either_mark(cells.get(time)?)?.steps, [x?, y?]))
        };
        Self { rows: table.first_rows.iter().filter_map(read).collect(), time }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn fit(&self, id: &[usize]) -> Fit {
        let (mut latest, mut seen) = (BTreeMap::new(), BTreeSet::new());
        let (mut steps_back, mut way) = (0, 0.0);
        for &(cells, time, [x, y]) in &self.rows {
            let entity = Vec::from_iter(id.iter().map(|&column| cells.get(column)));
            seen.insert((entity.clone(), &cells[self.time]));
            if let Some((then, [from_x, from_y])) = latest.insert(entity, (time, [x, y])) {
                steps_back += usize::from(time < then);
                way += ((x - from_x) * (x - from_x) + (y - from_y) * (y - from_y)).sqrt();
            }
        }
        let (rows, entities) = (self.rows.len(), latest.len());
        Fit { entities, repeats: rows - seen.len(), steps_back, step: way / (rows - entities).max(1) as f64, rows }
    }

    /// Whether a column could be an id: it has text or a whole number in each row.
    pub(super) fn may_be_id(&self, column: usize) -> bool {
        let is_label = |cell: &String| !is_missing(cell) && number(cell).is_none_or(|number| number.fract() == 0.0);
        self.rows.iter().all(|(cells, ..)| cells.get(column).is_some_and(is_label))
    }

    /// The columns that could be an id, among those that are not `taken`.
    pub(super) fn candidates(&self, table: &Table, taken: &[usize]) -> Vec<usize> {
        let free = (0..table.header.names.len()).filter(|column| !taken.contains(column));
        free.filter(|&column| self.may_be_id(column)).take(MOST_CANDIDATES).collect()
    }
}
