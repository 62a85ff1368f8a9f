use glam::DVec3;

use crate::{EntityId, FieldId, Value, View};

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
