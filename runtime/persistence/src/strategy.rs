use std::fmt::Debug;

use plugsync_workspace_model::{Entity, FieldId, FieldKind, Problem, Schema, Time};

/// When a store is saved: the value of its `persistence` attribute.
///
/// Everything that is due goes to the disk in one transaction. Spawns and despawns are always due.
#[typetag::serde]
pub trait Persistence: Debug + Send + Sync {
    /// Checks the parameters against the store's type.
    fn check(&self, _schema: &Schema) -> Result<(), Problem> {
        Ok(())
    }

    /// The minimum time from one transaction to the next.
    fn pause(&self) -> Time {
        Time::ZERO
    }

    /// Whether an entity that differs from its saved state is worth a write. If it is not, the strategy is asked again
    /// at the entity's next change.
    ///
    /// An operation stays atomic on disk only if every entity that it changes is due.
    fn is_due(&self, _difference: Difference<'_>) -> bool {
        true
    }

    /// Whether messages and verdicts are held back from players until the changes that are due are durable.
    fn is_awaited(&self) -> bool {
        false
    }
}

/// An entity's current state and its last saved state.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// The entity's type.
    pub schema: &'a Schema,
    /// The current state.
    pub present: Entity<'a>,
    /// The saved state.
    pub saved: Entity<'a>,
}

impl<'a> Difference<'a> {
    /// The difference between two states of one entity.
    pub fn new(schema: &'a Schema, present: Entity<'a>, saved: Entity<'a>) -> Self {
        Self { schema, present, saved }
    }

    /// The fields that differ.
    pub fn fields(self) -> impl Iterator<Item = FieldId> {
        (0..self.schema.fields().len())
            .map(FieldId)
            .filter(move |it| !self.present.get(*it).is_identical(&self.saved.get(*it)))
    }

    /// Whether no field differs.
    pub fn is_none(self) -> bool {
        self.fields().next().is_none()
    }

    /// How far the entity is from its saved position.
    pub fn distance(self) -> f64 {
        self.present.position().distance(self.saved.position())
    }

    /// Whether nothing differs but the entity's position, velocity, acceleration and orientation.
    pub fn is_only_movement(self) -> bool {
        let Self { schema, .. } = self;
        let movement =
            [schema.position(), schema.velocity(), schema.first(&FieldKind::Acceleration), schema.orientation()];
        self.fields().all(|field| movement.contains(&Some(field)))
    }
}
