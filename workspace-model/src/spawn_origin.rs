use crate::{EntityId, limits};

/// What spawns for the authority. With the copy of an instanced area, it gives the part of a node's id that no real node has.
#[derive(Clone, Copy)]
pub(crate) enum SpawnOrigin {
    Start,
    Step,
    Leave,
}

impl SpawnOrigin {
    const KINDS: u32 = 3;

    pub(crate) fn part(self, copy: u32) -> u16 {
        (limits::PARTS as u32 + copy * Self::KINDS + self as u32) as u16
    }

    /// The copy that an entity was spawned for, unless a player or an actor spawned it.
    pub(crate) fn copy_of(id: EntityId) -> Option<u32> {
        u32::from(id.spawner.part()).checked_sub(limits::PARTS as u32).map(|part| part / Self::KINDS)
    }
}
