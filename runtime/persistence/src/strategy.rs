use std::fmt::Debug;

use plugsync_workspace_model::{Entity, FieldId, FieldKind, Problem, Schema, Time};

/// When a store is saved: the value of its `persistence` attribute.
///
/// All that is due goes to the disk in one transaction. Spawns and despawns are always due.
#[typetag::serde]
pub trait Persistence: Debug + Send + Sync {
    /// Checks the parameters against the store's type.
    fn check(&self, _schema: &Schema) -> Result<(), Problem> {
        Ok(())
    }

    /// The least time from one transaction to the next.
    fn pause(&self) -> Time {
        Time::ZERO
    }

    /// Whether an entity that differs from its saved state is worth a write. If not, it is asked again at the next change.
    ///
    /// An operation stays atomic on disk only if every entity that it changes is due.
    fn is_due(&self, _difference: Difference<'_>) -> bool {
        true
    }

    /// Whether players hear nothing of a change, and get no verdict, until what is due is durable.
    fn is_awaited(&self) -> bool {
        false
    }
}

/// An entity as it is, and as it was last saved.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// Its type.
    pub schema: &'a Schema,
    /// As it is.
    pub present: Entity<'a>,
    /// As it was saved.
    pub saved: Entity<'a>,
}

impl<'a> Difference<'a> {
    /// That between two states of one entity.
    pub fn new(schema: &'a Schema, present: Entity<'a>, saved: Entity<'a>) -> Self {
        Self { schema, present, saved }
    }

    /// The fields that differ.
    pub fn fields(self) -> impl Iterator<Item = FieldId> {
        (0..self.schema.fields().len())
            .map(FieldId)
            .filter(move |it| !self.present.get(*it).is_identical(&self.saved.get(*it)))
    }

    /// Whether none does.
    pub fn is_none(self) -> bool {
        self.fields().next().is_none()
    }

    /// How far it is from its saved position.
    pub fn distance(self) -> f64 {
        self.present.position().distance(self.saved.position())
    }

    /// Whether nothing differs but its position, velocity, acceleration and orientation.
    pub fn is_only_movement(self) -> bool {
        let Self { schema, .. } = self;
        let movement =
            [schema.position(), schema.velocity(), schema.first(&FieldKind::Acceleration), schema.orientation()];
        self.fields().all(|field| movement.contains(&Some(field)))
    }
}
