use bevy_ecs::prelude::*;
use plugsync::prelude::State;

/// Marks an entity of the simulation world. Every player is shown it, with its `Transform`, its `ChildOf`, and its
/// [registered](crate::PlugsyncAppExt::replicate) components.
#[derive(Component, Debug, Clone, Copy, Default)]
pub struct Replicated;

/// The number of the player who has an entity. It is despawned when they leave.
///
/// Under `ClientPrediction`, only that player predicts the entity and its children. Under `interest`, it is their eye.
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner(pub usize);

/// Under `ClientPrediction`, nobody predicts an entity that has this and no [`Owner`], nor its children.
#[derive(Component, Debug, Clone, Copy, Default)]
pub struct Interpolated;

/// Names a replicated entity on every machine. An entity has it from the tick after it was spawned.
///
/// Sort a query by it wherever the order matters, since Bevy's own order of archetypes differs between machines.
#[derive(Component, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, State)]
pub struct NetworkId {
    /// The index of the first registered component that it was spawned with.
    pub(crate) kind: u16,
    pub(crate) first_owner: Option<usize>,
    /// Each kind and owner counts by itself, so that one player's mispredicted spawn renames no other entity.
    pub(crate) serial: u64,
}
