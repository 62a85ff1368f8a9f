use std::collections::BTreeSet;

use crate::EntityId;

/// The entities that an operation needs. It may also spawn, and write what it spawns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Footprint {
    reads: BTreeSet<EntityId>,
    writes: BTreeSet<EntityId>,
}

impl Footprint {
    /// An operation that reads and writes these.
    pub fn writing(entities: impl IntoIterator<Item = EntityId>) -> Self {
        let writes = BTreeSet::from_iter(entities);
        Self { reads: writes.clone(), writes }
    }

    /// The same, but it reads these too.
    #[must_use]
    pub fn reading(mut self, entities: impl IntoIterator<Item = EntityId>) -> Self {
        self.reads.extend(entities);
        self
    }

    /// What it may read, which includes what it may write.
    pub fn reads(&self) -> &BTreeSet<EntityId> {
        &self.reads
    }

    /// What it may write.
    pub fn writes(&self) -> &BTreeSet<EntityId> {
        &self.writes
    }
}
