use crate::EntityId;

/// The entities that an operation needs. It may also spawn, and write what it spawns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Footprint {
    reads: Vec<EntityId>,
    writes: Vec<EntityId>,
}

impl Footprint {
    /// An operation that reads and writes these.
    pub fn writing(entities: impl IntoIterator<Item = EntityId>) -> Self {
        let Self { reads, .. } = Self::default().reading(entities);
        Self { writes: reads.clone(), reads }
    }

    /// The same, but it reads these too.
    #[must_use]
    pub fn reading(mut self, entities: impl IntoIterator<Item = EntityId>) -> Self {
        self.reads.extend(entities);
        self.reads.sort_unstable();
        self.reads.dedup();
        self
    }

    /// What it may read, in order. That includes what it may write.
    pub fn reads(&self) -> &[EntityId] {
        &self.reads
    }

    /// What it may write, in order.
    pub fn writes(&self) -> &[EntityId] {
        &self.writes
    }
}
