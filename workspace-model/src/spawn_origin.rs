use crate::{EntityId, limits};

/// Which callback of the rules spawned an entity that belongs to no player.
///
/// The origin and the copy of the instanced areas are encoded in the `part` of the spawner's node id, above the range
/// that real nodes use.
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

    pub(crate) fn is_step(id: EntityId) -> bool {
        let part = u32::from(id.spawner.part()).checked_sub(limits::PARTS as u32);
        part.is_some_and(|part| part % Self::KINDS == Self::Step as u32)
    }

    /// The copy of the instanced areas that the rules spawned an entity for. `None` if an operation or an actor spawned
    /// it.
    pub(crate) fn copy_of(id: EntityId) -> Option<u32> {
        u32::from(id.spawner.part()).checked_sub(limits::PARTS as u32).map(|part| part / Self::KINDS)
    }
}
