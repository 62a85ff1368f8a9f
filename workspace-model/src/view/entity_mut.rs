//! Lets a module change what a view shows.

use glam::DVec3;

use crate::loops::widened;
use crate::{Column, FieldId, Schema, Value, View};

impl View {
    /// The positions, to change, and the velocities. `None` unless the type has both.
    #[inline]
    #[doc(hidden)]
    pub fn motion_mut(&mut self) -> Option<(&mut [DVec3], &[DVec3])> {
        match self.columns.get_disjoint_mut([self.schema.position()?.0, self.schema.velocity()?.0]) {
            Ok([Column::Vectors(positions), Column::Vectors(velocities)]) => Some((positions, velocities)),
            _ => None,
        }
    }

    /// Calls `adjust` with each of `items` and the matching entity, starting at row `first`.
    #[inline]
    pub fn adjust<T>(&mut self, first: usize, items: &[T], mut adjust: impl FnMut(&T, &mut EntityMut<'_>)) {
        let schema = &*self.schema;
        let rows = first..first + items.len();
        // Most types declare the velocity right after the position. Borrowing those two columns separately gives a loop
        // with no look-ups.
        if let Some(FieldId(field)) = schema.position().filter(|it| schema.velocity() == Some(FieldId(it.0 + 1)))
            && let (before, [Column::Vectors(positions), Column::Vectors(velocities), after @ ..]) =
                self.columns.split_at_mut(field)
        {
            let positions = &mut positions[rows.clone()];
            let velocities = &mut velocities[rows];
            return widened!(items.len(), {
                for (step, ((item, position), velocity)) in items.iter().zip(positions).zip(velocities).enumerate() {
                    let row = first + step;
                    adjust(item, &mut EntityMut { position, velocity, schema, others: [before, after], row });
                }
            });
        }
        self.adjust_by_lookup(first, items, adjust);
    }

    #[inline(never)]
    fn adjust_by_lookup<T>(&mut self, first: usize, items: &[T], mut adjust: impl FnMut(&T, &mut EntityMut<'_>)) {
        for (item, row) in items.iter().zip(first..) {
            let [position, velocity] = &mut [self.entity(row).position(), self.entity(row).velocity()];
            let schema = &*self.schema;
            let others = [self.columns.as_mut_slice(), &mut []];
            adjust(item, &mut EntityMut { position, velocity, schema, others, row });
            for (field, vector) in [(schema.position(), position), (schema.velocity(), velocity)] {
                if let Some(Column::Vectors(cells)) = field.map(|field| &mut self.columns[field.0]) {
                    cells[row] = *vector;
                }
            }
        }
    }
}

/// One entity of a [`View`], which a module can adjust before the view is shown.
#[derive(Debug)]
pub struct EntityMut<'a> {
    position: &'a mut DVec3,
    velocity: &'a mut DVec3,
    schema: &'a Schema,
    /// The columns before and after the separately borrowed position and velocity. On the slow path, the first slice is
    /// all columns.
    others: [&'a mut [Column]; 2],
    row: usize,
}

impl EntityMut<'_> {
    /// Where the entity is shown. The origin, if its type has no position.
    #[inline]
    pub fn position(&self) -> DVec3 {
        *self.position
    }

    /// How the entity is shown to move. Zero, if its type has no velocity.
    #[inline]
    pub fn velocity(&self) -> DVec3 {
        *self.velocity
    }

    /// Shows the entity at another position, if its type has one.
    #[inline]
    pub fn set_position(&mut self, position: DVec3) {
        *self.position = position;
    }

    /// The value of a field, which must be of this entity's type.
    pub fn get(&self, field: FieldId) -> Value {
        match self.location(field) {
            FieldLocation::Position => self.position().into(),
            FieldLocation::Velocity => self.velocity().into(),
            FieldLocation::Other { side, column } => self.others[side][column].get(self.row),
        }
    }

    /// Shows another value in a field. A value that does not fit the field changes nothing.
    pub fn set(&mut self, field: FieldId, value: &Value) {
        if !self.schema.fields().get(field.0).is_some_and(|field| value.fits(&field.kind)) {
            return;
        }
        match (self.location(field), value) {
            (FieldLocation::Position, Value::Vector(position)) => *self.position = *position,
            (FieldLocation::Velocity, Value::Vector(velocity)) => *self.velocity = *velocity,
            (FieldLocation::Other { side, column }, _) => self.others[side][column].set(self.row, value),
            _ => {}
        }
    }

    fn location(&self, field: FieldId) -> FieldLocation {
        let [first, last] = &self.others;
        match field.0 {
            _ if Some(field) == self.schema.position() => FieldLocation::Position,
            _ if Some(field) == self.schema.velocity() => FieldLocation::Velocity,
            column if column < first.len() => FieldLocation::Other { side: 0, column },
            column => FieldLocation::Other { side: 1, column: column + last.len() - self.schema.fields().len() },
        }
    }
}

/// Where an [`EntityMut`] keeps a field.
enum FieldLocation {
    Position,
    Velocity,
    Other { side: usize, column: usize },
}
