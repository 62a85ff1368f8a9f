use glam::DVec3;

use crate::{EntityId, FieldId, Value};

/// One change to a store. It is plain data, so that it can be queued, sent and logged.
#[derive(Debug, Clone, PartialEq)]
#[repr(u8)] // A plain tag is cheaper to test than one hidden in a payload.
pub enum Write {
    /// Adds an entity, with every field at its initial value.
    Spawn(EntityId),
    /// Gives a field a new value.
    Set(EntityId, FieldId, Value),
    /// Sets an entity's position and, if its type has one, its velocity. Most of a game's writes are of this kind.
    Move(EntityId, DVec3, DVec3),
    /// Moves an entity in a deliberate jump, which no module smooths and no metric counts as a warp.
    Teleport(EntityId, DVec3),
    /// Removes an entity for good.
    Despawn(EntityId),
}

impl Write {
    /// The entity that is written.
    #[inline]
    pub fn entity(&self) -> EntityId {
        match self {
            Self::Spawn(id) | Self::Set(id, ..) | Self::Move(id, ..) | Self::Teleport(id, _) | Self::Despawn(id) => *id,
        }
    }
}

/// A batch of writes that take effect atomically.
///
/// Spawns are added by [`Actor::spawn`](crate::Actor::spawn), which assigns the id.
#[derive(Debug, Default)]
pub struct Writes {
    pub(crate) all: Vec<Write>,
    pub(crate) despawned: Vec<EntityId>,
}

impl Writes {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a field a new value.
    pub fn set(&mut self, entity: EntityId, field: FieldId, value: impl Into<Value>) {
        self.all.push(Write::Set(entity, field, value.into()));
    }

    /// Sets an entity's position and, if its type has one, its velocity.
    #[inline]
    pub fn move_to(&mut self, entity: EntityId, position: DVec3, velocity: DVec3) {
        // Unlike `push`, `extend` reserves space first, so the write is built in place and not copied.
        self.all.extend(std::iter::once_with(|| Write::Move(entity, position, velocity)));
    }

    /// Moves an entity in a deliberate jump. See [`Write::Teleport`].
    pub fn teleport(&mut self, entity: EntityId, position: DVec3) {
        self.all.push(Write::Teleport(entity, position));
    }

    /// Removes an entity.
    pub fn despawn(&mut self, entity: EntityId) {
        self.all.push(Write::Despawn(entity));
        self.despawned.push(entity);
    }

    /// How many writes there are.
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Whether there is no write.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Adds a copy of other writes after these.
    #[doc(hidden)]
    pub fn extend_from(&mut self, later: &Self) {
        self.all.extend_from_slice(&later.all);
        self.despawned.extend_from_slice(&later.despawned);
    }
}

/// Why a call to a store failed. A failed write or operation changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum CallError {
    /// The caller's workspace does not own the entity, or may own nothing in this store.
    #[error("it wrote an entity that its workspace does not own")]
    NotOwner,
    /// The write reached a node that is not the entity's master.
    #[error("its write reached a node that is not the entity's master")]
    NotMaster,
    /// The entity was never spawned, or is gone.
    #[error("it wrote an entity that is not in the store")]
    NoSuchEntity,
    /// The entity was spawned before.
    #[error("it spawned an entity twice")]
    AlreadySpawned,
    /// The field is not in the type, or the value is of another kind, not finite, or too long.
    #[error("it wrote a value that is of another kind than its field, not finite, or too long")]
    BadValue,
    /// The store has reached the limit on entities.
    #[error("the store is full")]
    Full,
    /// The node that must answer has left. A write or an operation that was in flight may have taken effect there.
    #[error("the node that holds the store is gone")]
    Unreachable,
    /// Too many earlier writes or operations are still waiting for their answers.
    #[error("too many earlier writes or operations are waiting")]
    Backlog,
    /// The store's type has rules, so only they may write it.
    #[error("it wrote a store whose type has rules, and so takes only operations")]
    HasRules,
    /// The store's type has no rules, so it takes no operation.
    #[error("it submitted an operation to a store whose type has no rules")]
    NoRules,
    /// The operation is not valid for the store's rules, or is too large.
    #[error("it submitted something that is not an operation of the store's rules, or is too large")]
    BadOperation,
    /// The rules refused the operation.
    #[error("the rules refused its operation")]
    Refused,
    /// The player has submitted more operations than there have been ticks.
    #[error("it submitted operations faster than the tick rate")]
    TooFast,
    /// The operation was abandoned, because its player did not answer in time.
    #[error("its operation timed out")]
    TimedOut,
    /// The rules wrote an entity that the operation's footprint does not list.
    #[error("it wrote an entity that `touches` does not list")]
    Untouched,
    /// The rules spawned more in one turn than they may.
    #[error("it spawned too many entities at once")]
    TooManySpawns,
    /// The operation's server failed before the verdict arrived. The operation ran at most once.
    #[error("its server failed, so its operation may or may not have taken effect")]
    Interrupted,
}
