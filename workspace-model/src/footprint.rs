use crate::EntityId;

/// The entities that an operation reads and writes. The operation may also spawn entities, and write those.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Footprint {
    reads: Vec<EntityId>,
    writes: Vec<EntityId>,
}

impl Footprint {
    /// The footprint of an operation that reads and writes these entities.
    pub fn writing(entities: impl IntoIterator<Item = EntityId>) -> Self {
        let Self { reads, .. } = Self::default().reading(entities);
        Self { writes: reads.clone(), reads }
    }

    /// Adds entities that the operation only reads.
    #[must_use]
    pub fn reading(mut self, entities: impl IntoIterator<Item = EntityId>) -> Self {
        self.reads.extend(entities);
        self.reads.sort_unstable();
        self.reads.dedup();
        self
    }

    /// The entities that may be read, sorted by id. They include those that may be written.
    pub fn reads(&self) -> &[EntityId] {
        &self.reads
    }

    /// The entities that may be written, sorted by id.
    pub fn writes(&self) -> &[EntityId] {
        &self.writes
    }
}
