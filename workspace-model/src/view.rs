mod column;
mod copying;
mod differences;
mod entity;
mod entity_mut;
mod entity_set_version;

use std::sync::Arc;

use glam::DVec3;

use crate::{EntityId, FieldId, Pose, Schema, Tick};
pub use column::Column;
pub(crate) use column::with_cells;
pub use entity::Entity;
pub use entity_mut::EntityMut;
pub use entity_set_version::EntitySetVersion;

/// Entities of one type at one instant: what a read returns.
///
/// Row numbers are local to a view, and change when entities are removed. Only ids are stable.
#[derive(Debug, Clone)]
pub struct View {
    schema: Arc<Schema>,
    ids: Vec<EntityId>,
    teleports: Vec<u32>,
    columns: Vec<Column>,
    entity_set_version: EntitySetVersion,
    tick: Tick,
    /// In a view that is in world space, each child's pose in its parent's frame, sorted by id.
    pub(crate) local_poses: Vec<(EntityId, Pose)>,
}

impl View {
    /// A view with no entities.
    pub fn new(schema: Arc<Schema>) -> Self {
        let columns = schema.fields().iter().map(|field| Column::empty(&field.kind)).collect();
        Self {
            schema,
            ids: Vec::new(),
            teleports: Vec::new(),
            columns,
            entity_set_version: EntitySetVersion::fresh(),
            tick: 0,
            local_poses: Vec::new(),
        }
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

    /// How often each row's entity has teleported, as a wrapping count. A change means that the entity jumped to its
    /// position.
    #[inline]
    pub fn teleports(&self) -> &[u32] {
        &self.teleports
    }

    /// The version of this view's ids and teleport counts.
    #[inline]
    #[doc(hidden)]
    pub fn entity_set_version(&self) -> EntitySetVersion {
        self.entity_set_version
    }

    /// For a type with rules, the tick of the world that the view shows. If the reader's own entities are predicted
    /// ahead, this is the tick of the other entities.
    #[inline]
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// Sets the tick that the view shows.
    pub fn set_tick(&mut self, tick: Tick) {
        self.tick = tick;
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

    /// Every entity.
    pub fn entities(&self) -> impl ExactSizeIterator<Item = Entity<'_>> {
        (0..self.len()).map(|row| self.entity(row))
    }

    /// The entity with that id, by a search of all rows.
    pub fn find(&self, id: EntityId) -> Option<Entity<'_>> {
        self.entities().find(|entity| entity.id() == id)
    }

    /// Empties the view, and lends its ids, teleport counts and columns to a decoder, which must fill them all to the
    /// same length.
    #[doc(hidden)]
    pub fn refill(&mut self) -> (&Schema, &mut Vec<EntityId>, &mut Vec<u32>, &mut [Column]) {
        self.entity_set_version = EntitySetVersion::UNKNOWN;
        self.ids.clear();
        self.teleports.clear();
        for column in &mut self.columns {
            with_cells!(column, |cells| cells.clear());
        }
        (&self.schema, &mut self.ids, &mut self.teleports, &mut self.columns)
    }

    #[inline]
    pub(crate) fn cells_mut(&mut self) -> (&[EntityId], &mut [Column]) {
        (&self.ids, &mut self.columns)
    }

    /// Switches the view to `schema`, which must have the same fields and may have other rules.
    #[doc(hidden)]
    pub fn set_schema(&mut self, schema: &Arc<Schema>) {
        if !Arc::ptr_eq(&self.schema, schema) {
            debug_assert_eq!(self.schema.fields(), schema.fields());
            self.schema = Arc::clone(schema);
        }
    }

    /// Changes a row's teleport count.
    #[doc(hidden)]
    pub fn set_teleports(&mut self, row: usize, count: u32) {
        self.entity_set_version = EntitySetVersion::fresh();
        self.teleports[row] = count;
    }

    pub(crate) fn push(&mut self, id: EntityId) {
        self.entity_set_version = EntitySetVersion::fresh();
        self.ids.push(id);
        self.teleports.push(0);
        for (column, field) in self.columns.iter_mut().zip(self.schema.fields()) {
            column.push_initial(&field.kind);
        }
    }

    pub(crate) fn swap_remove(&mut self, row: usize) {
        self.entity_set_version = EntitySetVersion::fresh();
        self.ids.swap_remove(row);
        self.teleports.swap_remove(row);
        for column in &mut self.columns {
            with_cells!(column, |cells| {
                cells.swap_remove(row);
            });
        }
    }
}
