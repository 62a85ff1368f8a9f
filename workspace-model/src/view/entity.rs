use glam::DVec3;

use crate::{Column, EntityId, EntityRole, FieldId, Schema, Value, View};

/// One entity of a [`View`].
#[derive(Debug, Clone, Copy)]
pub struct Entity<'a> {
    pub(crate) view: &'a View,
    pub(crate) row: usize,
}

impl<'a> Entity<'a> {
    /// The entity's id.
    #[inline]
    pub fn id(self) -> EntityId {
        self.view.ids[self.row]
    }

    /// The entity's type.
    pub fn schema(self) -> &'a Schema {
        self.view.schema()
    }

    /// The value of a field, which must be of this entity's type.
    pub fn get(self, field: FieldId) -> Value {
        self.view.columns[field.0].get(self.row)
    }

    /// The value of an `Int` field, or 0 for a field of another kind.
    pub fn int(self, field: FieldId) -> i64 {
        if let Some(Value::Int(int)) = self.discrete(field) { *int } else { 0 }
    }

    /// The value of an `Angle` or a `Scalar` field, or 0 for a field of another kind.
    pub fn number(self, field: FieldId) -> f64 {
        if let Value::Number(number) = self.get(field) { number } else { 0.0 }
    }

    /// The index of an `Enum` field's choice, or 0 for a field of another kind.
    #[inline]
    pub fn choice(self, field: FieldId) -> u32 {
        if let Some(Value::Choice(choice)) = self.discrete(field) { *choice } else { 0 }
    }

    /// The content of a `Bytes` field, or nothing for a field of another kind.
    #[inline]
    pub fn bytes(self, field: FieldId) -> &'a [u8] {
        if let Some(Value::Bytes(bytes)) = self.discrete(field) { bytes } else { &[] }
    }

    /// What the entity is, according to its type's rules.
    #[doc(hidden)]
    #[inline]
    pub fn role(self) -> EntityRole {
        self.view.schema().rules().map_or(EntityRole::Ordinary, |rules| rules.logic.role(self))
    }

    /// Whether the entity stands for something in the game's world, and so is measured and drawn.
    #[doc(hidden)]
    #[inline]
    pub fn is_in_world(self) -> bool {
        self.role() != EntityRole::Bookkeeping
    }

    /// The items of a `List` field, or none for a field of another kind.
    pub fn list(self, field: FieldId) -> &'a [Value] {
        if let Some(Value::List(items)) = self.discrete(field) { items } else { &[] }
    }

    pub(crate) fn discrete(self, field: FieldId) -> Option<&'a Value> {
        if let Column::Discrete(cells) = &self.view.columns[field.0] { cells.get(self.row) } else { None }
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
