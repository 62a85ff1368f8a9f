use glam::{DQuat, DVec3};

use crate::{FieldKind, Value};

/// One field of every entity, stored contiguously so that loops over it are fast.
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Positions, velocities or accelerations.
    Vectors(Vec<DVec3>),
    /// Angles or scalars.
    Numbers(Vec<f64>),
    /// Rotations.
    Rotations(Vec<DQuat>),
    /// Values of any other kind. They are never interpolated.
    Discrete(Vec<Value>),
}

/// Runs the same code on a column, or on two of the same kind, whatever the type of their cells.
macro_rules! with_cells {
    ($column:expr, |$cells:ident| $body:expr) => {
        match $column {
            Column::Vectors($cells) => $body,
            Column::Numbers($cells) => $body,
            Column::Rotations($cells) => $body,
            Column::Discrete($cells) => $body,
        }
    };
    ($columns:expr, |$ours:ident, $theirs:ident| $body:expr) => {
        match $columns {
            (Column::Vectors($ours), Column::Vectors($theirs)) => $body,
            (Column::Numbers($ours), Column::Numbers($theirs)) => $body,
            (Column::Rotations($ours), Column::Rotations($theirs)) => $body,
            (Column::Discrete($ours), Column::Discrete($theirs)) => $body,
            _ => debug_assert!(false, "the columns belong to different schemas"),
        }
    };
}
pub(crate) use with_cells;

impl Column {
    pub(super) fn empty(kind: &FieldKind) -> Self {
        match Value::initial(kind) {
            Value::Vector(_) => Self::Vectors(Vec::new()),
            Value::Number(_) => Self::Numbers(Vec::new()),
            Value::Rotation(_) => Self::Rotations(Vec::new()),
            _ => Self::Discrete(Vec::new()),
        }
    }

    pub(super) fn push_initial(&mut self, kind: &FieldKind) {
        match self {
            Self::Vectors(cells) => cells.push(DVec3::ZERO),
            Self::Numbers(cells) => cells.push(0.0),
            Self::Rotations(cells) => cells.push(DQuat::IDENTITY),
            Self::Discrete(cells) => cells.push(Value::initial(kind)),
        }
    }

    /// Copies the cells of a column of the same kind and length.
    #[inline(never)]
    pub(super) fn copy_from(&mut self, other: &Self) {
        with_cells!((self, other), |ours, theirs| ours.clone_from_slice(theirs));
    }

    pub(super) fn get(&self, row: usize) -> Value {
        match self {
            Self::Vectors(cells) => cells[row].into(),
            Self::Numbers(cells) => cells[row].into(),
            Self::Rotations(cells) => cells[row].into(),
            Self::Discrete(cells) => cells[row].clone(),
        }
    }

    /// Sets one cell. The value must fit the column's kind.
    pub(crate) fn set(&mut self, row: usize, value: &Value) {
        match (self, value) {
            (Self::Vectors(cells), Value::Vector(vector)) => cells[row] = *vector,
            (Self::Numbers(cells), Value::Number(number)) => cells[row] = *number,
            (Self::Rotations(cells), Value::Rotation(rotation)) => cells[row] = *rotation,
            (Self::Discrete(cells), value) => cells[row].clone_from(value),
            _ => debug_assert!(false, "the value was not checked against its field"),
        }
    }
}
