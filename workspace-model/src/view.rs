use std::ops::Range;
use std::sync::Arc;

use glam::{DQuat, DVec3};

use crate::{EntityId, FieldId, FieldKind, Schema, Value};

/// One field of every entity, side by side, so that a loop over them is tight.
#[derive(Debug, Clone, PartialEq)]
pub enum Column {
    /// Positions or velocities.
    Vectors(Vec<DVec3>),
    /// Angles or scalars.
    Numbers(Vec<f64>),
    /// Rotations.
    Rotations(Vec<DQuat>),
    /// Values that are never blended.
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
    fn empty(kind: &FieldKind) -> Self {
        match Value::initial(kind) {
            Value::Vector(_) => Self::Vectors(Vec::new()),
            Value::Number(_) => Self::Numbers(Vec::new()),
            Value::Rotation(_) => Self::Rotations(Vec::new()),
            _ => Self::Discrete(Vec::new()),
        }
    }

    fn push_initial(&mut self, kind: &FieldKind) {
        match self {
            Self::Vectors(cells) => cells.push(DVec3::ZERO),
            Self::Numbers(cells) => cells.push(0.0),
            Self::Rotations(cells) => cells.push(DQuat::IDENTITY),
            Self::Discrete(cells) => cells.push(Value::initial(kind)),
        }
    }

    fn get(&self, row: usize) -> Value {
        with_cells!(self, |cells| Value::from(cells[row].to_owned()))
    }

    /// The value must fit the column's kind.
    #[inline(always)]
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

/// Entities of one type at one instant: what a read returns.
///
/// Rows are local and shift as entities go. Only ids last.
#[derive(Debug, Clone, PartialEq)]
pub struct View {
    schema: Arc<Schema>,
    pub(crate) ids: Vec<EntityId>,
    pub(crate) teleports: Vec<u32>,
    pub(crate) columns: Vec<Column>,
}

impl View {
    /// A view with no entities.
    pub fn new(schema: Arc<Schema>) -> Self {
        let columns = schema.fields().iter().map(|field| Column::empty(&field.kind)).collect();
        Self { schema, ids: Vec::new(), teleports: Vec::new(), columns }
    }

    /// The entities' type.
    #[inline]
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// How many entities there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there is no entity.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Each row's id.
    #[inline]
    pub fn ids(&self) -> &[EntityId] {
        &self.ids
    }

    /// How often each row's entity has teleported, wrapping. A change means that it did not travel the distance.
    #[inline]
    pub fn teleports(&self) -> &[u32] {
        &self.teleports
    }

    /// The columns, in the schema's order.
    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Each row's position. Empty if the type has none.
    #[inline]
    pub fn positions(&self) -> &[DVec3] {
        self.vectors(self.schema.position())
    }

    /// Each row's velocity. Empty if the type has none.
    #[inline]
    pub fn velocities(&self) -> &[DVec3] {
        self.vectors(self.schema.velocity())
    }

    #[inline]
    fn vectors(&self, field: Option<FieldId>) -> &[DVec3] {
        match field.map(|field| &self.columns[field.0]) {
            Some(Column::Vectors(cells)) => cells,
            _ => &[],
        }
    }

    /// The entity in a row, which must be below [`len`](Self::len).
    #[inline]
    pub fn entity(&self, row: usize) -> Entity<'_> {
        Entity { view: self, row }
    }

    /// Lets `adjust` change the entities from row `first` on, each with the next of `items`.
    #[inline]
    pub fn adjust<T>(&mut self, first: usize, items: &[T], mut adjust: impl FnMut(&T, &mut EntityMut<'_>)) {
        let Self { schema, columns, .. } = self;
        // The positions are lent apart from the other columns, so that the loop over them needs no look-up.
        let mut positions = match schema.position().map(|field| &mut columns[field.0]) {
            Some(Column::Vectors(cells)) => std::mem::take(cells),
            _ => vec![DVec3::ZERO; first + items.len()],
        };
        for ((item, position), row) in items.iter().zip(&mut positions[first..]).zip(first..) {
            adjust(item, &mut EntityMut { position, schema, columns, row });
        }
        if let Some(Column::Vectors(cells)) = schema.position().map(|field| &mut columns[field.0]) {
            *cells = positions;
        }
    }

    /// Every entity.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = Entity<'_>> {
        (0..self.len()).map(|row| self.entity(row))
    }

    /// The entity with that id, by a search of all rows.
    pub fn find(&self, id: EntityId) -> Option<Entity<'_>> {
        self.entities().find(|entity| entity.id() == id)
    }

    /// Empties the view, and lends its ids, teleport counts and columns to a decoder, which must fill them equally.
    pub fn refill(&mut self) -> (&Schema, &mut Vec<EntityId>, &mut Vec<u32>, &mut [Column]) {
        self.ids.clear();
        self.teleports.clear();
        self.columns.iter_mut().for_each(|column| with_cells!(column, |cells| cells.clear()));
        (&self.schema, &mut self.ids, &mut self.teleports, &mut self.columns)
    }

    /// Becomes a copy of some rows of another view of the same type.
    #[inline]
    pub fn copy_from(&mut self, other: &Self, rows: &[Range<usize>]) {
        gather(&mut self.ids, &other.ids, rows);
        gather(&mut self.teleports, &other.teleports, rows);
        for columns in self.columns.iter_mut().zip(&other.columns) {
            with_cells!(columns, |ours, theirs| gather(ours, theirs, rows));
        }
    }

    pub(crate) fn push(&mut self, id: EntityId) {
        self.ids.push(id);
        self.teleports.push(0);
        self.columns.iter_mut().zip(self.schema.fields()).for_each(|(column, field)| column.push_initial(&field.kind));
    }

    pub(crate) fn swap_remove(&mut self, row: usize) {
        self.ids.swap_remove(row);
        self.teleports.swap_remove(row);
        for column in &mut self.columns {
            with_cells!(column, |cells| {
                cells.swap_remove(row);
            });
        }
    }
}

#[inline]
fn gather<T: Clone>(into: &mut Vec<T>, from: &[T], rows: &[Range<usize>]) {
    into.clear();
    for run in rows {
        match &from[run.clone()] {
            [only] => into.push(only.clone()),
            cells => into.extend_from_slice(cells),
        }
    }
}

/// One entity of a [`View`].
#[derive(Debug, Clone, Copy)]
pub struct Entity<'a> {
    view: &'a View,
    row: usize,
}

impl Entity<'_> {
    /// The entity's id.
    #[inline]
    pub fn id(self) -> EntityId {
        self.view.ids[self.row]
    }

    /// The value of a field, which must be of this entity's type.
    pub fn get(self, field: FieldId) -> Value {
        self.view.columns[field.0].get(self.row)
    }

    /// Where the entity is. The origin, if its type has no position.
    #[inline]
    pub fn position(self) -> DVec3 {
        self.view.positions().get(self.row).copied().unwrap_or_default()
    }

    /// How the entity moves. Zero, if its type has no velocity.
    #[inline]
    pub fn velocity(self) -> DVec3 {
        self.view.velocities().get(self.row).copied().unwrap_or_default()
    }
}

/// One entity of a [`View`], as a module adjusts it for showing.
#[derive(Debug)]
pub struct EntityMut<'a> {
    position: &'a mut DVec3,
    schema: &'a Schema,
    columns: &'a mut [Column],
    row: usize,
}

impl EntityMut<'_> {
    /// Where the entity is shown. The origin, if its type has no position.
    #[inline]
    pub fn position(&self) -> DVec3 {
        *self.position
    }

    /// Shows the entity at another position, if its type has one.
    #[inline]
    pub fn set_position(&mut self, position: DVec3) {
        *self.position = position;
    }

    /// The value of a field, which must be of this entity's type.
    pub fn get(&self, field: FieldId) -> Value {
        if self.schema.position() == Some(field) { self.position().into() } else { self.columns[field.0].get(self.row) }
    }

    /// Shows another value in a field. A value that does not fit the field changes nothing.
    pub fn set(&mut self, field: FieldId, value: &Value) {
        match value {
            _ if !self.schema.fields().get(field.0).is_some_and(|field| value.fits(&field.kind)) => {}
            Value::Vector(position) if self.schema.position() == Some(field) => self.set_position(*position),
            _ => self.columns[field.0].set(self.row, value),
        }
    }
}
