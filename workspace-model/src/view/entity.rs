use glam::DVec3;

use crate::{Column, EntityId, FieldId, Schema, Value, View};

/// One entity of a [`View`].
#[derive(Debug, Clone, Copy)]
pub struct Entity<'a> {
    pub(super) view: &'a View,
    pub(super) row: usize,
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
    pub(super) position: &'a mut DVec3,
    pub(super) schema: &'a Schema,
    /// The columns before the position's, and those after it.
    pub(super) others: [&'a mut [Column]; 2],
    pub(super) row: usize,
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
        self.place(field).map_or(self.position().into(), |(side, column)| self.others[side][column].get(self.row))
    }

    /// Shows another value in a field. A value that does not fit the field changes nothing.
    pub fn set(&mut self, field: FieldId, value: &Value) {
        match (self.place(field), value) {
            _ if !self.schema.fields().get(field.0).is_some_and(|field| value.fits(&field.kind)) => {}
            (Some((side, column)), _) => self.others[side][column].set(self.row, value),
            (None, Value::Vector(position)) => self.set_position(*position),
            (None, _) => {}
        }
    }

    /// Where a field is among the others, unless it is the position.
    fn place(&self, FieldId(field): FieldId) -> Option<(usize, usize)> {
        match self.schema.position() {
            None => Some((1, field)),
            Some(FieldId(position)) if field < position => Some((0, field)),
            Some(FieldId(position)) => Some((1, field.checked_sub(position + 1)?)),
        }
    }
}
