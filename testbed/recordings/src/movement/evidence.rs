//! Checks a choice of columns against the first rows. Under the right id, no entity is in two places at once, and each
//! moves in small steps.

use std::collections::{BTreeMap, BTreeSet};

use crate::table::DataTable;
use crate::values::{ParsedTime, is_missing, parse_with_either_mark as number};

/// No more columns than this are tried as the id.
const MAX_CANDIDATES: usize = 32;
/// An id is confirmed if grouping by it makes the steps this many times shorter.
const MIN_STEP_RATIO: f64 = 4.0;

/// The first rows, parsed with one choice of time and position columns.
pub(super) struct FirstRows<'t> {
    /// Each row's cells, its time and its position.
    rows: Vec<(&'t [String], i128, [f64; 2])>,
    time: usize,
}

/// How well the rows fit one choice of id.
pub(super) struct IdFit {
    pub(super) entities: usize,
    /// Rows that repeat a time of their entity.
    pub(super) repeats: usize,
    /// Rows whose time is earlier than that of their entity's previous row.
    pub(super) steps_back: usize,
    /// The mean distance from one row of an entity to its next.
    pub(super) step: f64,
    rows: usize,
}

impl IdFit {
    /// Whether the entities have several rows each. That rules out a column that only numbers the rows.
    pub(super) fn recurs(&self) -> bool {
        2 * self.entities <= self.rows
    }

    pub(super) fn is_far_smoother_than(&self, other: &Self) -> bool {
        self.recurs() && self.repeats == 0 && self.step * MIN_STEP_RATIO < other.step
    }
}

impl<'t> FirstRows<'t> {
    pub(super) fn new(table: &'t DataTable, time: usize, position: &[usize]) -> Self {
        let read = |cells: &'t Vec<String>| {
            let [x, y] = [0, 1].map(|axis| number(cells.get(position[axis])?));
            Some((cells.as_slice(), ParsedTime::parse_with_either_mark(cells.get(time)?)?.steps, [x?, y?]))
        };
        Self { rows: table.first_rows.iter().filter_map(read).collect(), time }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(super) fn fit(&self, id: &[usize]) -> IdFit {
        let (mut latest, mut seen) = (BTreeMap::new(), BTreeSet::new());
        let (mut steps_back, mut distance) = (0, 0.0);
        for &(cells, time, [x, y]) in &self.rows {
            let entity = Vec::from_iter(id.iter().map(|&column| cells.get(column)));
            seen.insert((entity.clone(), &cells[self.time]));
            if let Some((then, [from_x, from_y])) = latest.insert(entity, (time, [x, y])) {
                steps_back += usize::from(time < then);
                distance += ((x - from_x) * (x - from_x) + (y - from_y) * (y - from_y)).sqrt();
            }
        }
        let (rows, entities) = (self.rows.len(), latest.len());
        IdFit {
            entities,
            repeats: rows - seen.len(),
            steps_back,
            step: distance / (rows - entities).max(1) as f64,
            rows,
        }
    }

    /// Whether a column could be an id, because it has text or a whole number in each row.
    pub(super) fn may_be_id(&self, column: usize) -> bool {
        let is_label = |cell: &String| !is_missing(cell) && number(cell).is_none_or(|number| number.fract() == 0.0);
        self.rows.iter().all(|(cells, ..)| cells.get(column).is_some_and(is_label))
    }

    /// The columns that could be an id, leaving out those that are `taken`.
    pub(super) fn candidates(&self, table: &DataTable, taken: &[usize]) -> Vec<usize> {
        let free = (0..table.header.names.len()).filter(|column| !taken.contains(column));
        free.filter(|&column| self.may_be_id(column)).take(MAX_CANDIDATES).collect()
    }
}
