//! Records or narrows what one run of the rules reads, for a store that has several masters.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::{Entity, EntityId, WorkspaceId};

/// What a run of the rules has read.
#[derive(Debug, Default)]
pub struct ReadSet {
    /// The entities that it was given.
    pub entities: BTreeSet<EntityId>,
    /// The entities that it asked for or wrote, and that the store lacks.
    pub missing: BTreeSet<EntityId>,
    /// The players whose entities it listed.
    pub owners: BTreeSet<WorkspaceId>,
    /// Whether it asked for the world that an operation's sender saw.
    pub has_looked_back: bool,
    /// Whether it began to go through all entities.
    pub has_scanned: bool,
    /// Whether it went through all entities, so that its result also depends on there being no others.
    pub has_scanned_all: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Reads<'a> {
    Unrestricted,
    /// For each row of the store, whether the rules find the world without it.
    Without(&'a [bool]),
    /// The lock lets rules share their `World` between threads.
    Recorded(&'a Mutex<ReadSet>),
}

impl Reads<'_> {
    #[inline]
    pub(crate) fn hides(self, entity: Entity<'_>) -> bool {
        matches!(self, Self::Without(is_hidden) if is_hidden.get(entity.row) == Some(&true))
    }

    #[inline]
    pub(crate) fn record(self, change: impl FnOnce(&mut ReadSet)) {
        if let Self::Recorded(set) = self {
            change(&mut set.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }
}
