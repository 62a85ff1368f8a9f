use serde::Serialize;
use serde::de::DeserializeOwned;

use super::World;
use crate::{Entity, EntityId, Footprint, Outcome, View, WorkspaceId};

/// What an entity is to interest management, to the metrics and to whatever draws the world.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntityRole {
    Ordinary,
    /// Every player is sent it, wherever it is.
    AlwaysRelevant,
    /// It holds state that has no place in the world. Every player is sent it, and it is neither measured nor drawn.
    Bookkeeping,
}

/// A game's rules, ready to run.
///
/// A module may run them on any node, more than once, and speculatively. What they write must therefore depend only on
/// their arguments: they may keep no state, read no clock, and use no randomness that is not derived from the world.
pub trait Logic: Send + Sync + 'static {
    /// What actors submit.
    type Operation: Serialize + DeserializeOwned;

    /// Whether [`step`](Self::step) is implemented, so that the world advances in each tick.
    const STEPS: bool;

    /// Whether [`transform`](Self::transform) is implemented.
    const TRANSFORMS: bool = false;

    /// Whether the modules that show whole ticks, such as `Rollback`, blend positions and rotations between two ticks.
    const BLENDS: bool = false;

    /// Whether a predicted step needs every entity as of one tick, and not as the follower has it.
    #[doc(hidden)]
    const PREDICTS_WHOLE_WORLD: bool = false;

    /// Fills the empty world, before any player is in it.
    fn start(&self, _world: &mut World<'_>) {}

    /// Applies one operation. `None` refuses it, and then nothing is written.
    ///
    /// Any peer can send any operation, but no peer can impersonate another `player`.
    fn apply(&self, operation: &Self::Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome>;

    /// Advances the world by one tick.
    fn step(&self, _world: &mut World<'_>) {}

    /// Cleans up when a player who has submitted operations leaves. By default, or if the writes made here are invalid,
    /// the entities that the player spawned are despawned.
    fn leave(&self, player: WorkspaceId, world: &mut World<'_>) {
        for entity in world.owned_by(player) {
            world.despawn(entity.id());
        }
    }

    /// Called instead of [`leave`](Self::leave) for a player who can return to a stored world. The player's entities
    /// stay.
    ///
    /// This method may not spawn. If its writes are invalid, nothing changes.
    fn pause(&self, _player: WorkspaceId, _world: &mut World<'_>) {}

    /// The entities that an operation reads and writes. Every module restricts the operation to them. `None` means the
    /// whole world.
    fn touches(&self, _operation: &Self::Operation) -> Option<Footprint> {
        None
    }

    /// Operational transformation: what `operation` becomes if the concurrent operation `other` is applied first.
    ///
    /// Of the two calls for one pair of operations, exactly one has `wins_ties` set. Both orders must lead to the same
    /// world.
    fn transform(&self, operation: Self::Operation, _other: &Self::Operation, _wins_ties: bool) -> Self::Operation {
        operation
    }

    /// Counts the violations of the game's invariants in a world, such as items that exist twice.
    fn violations(&self, _world: &View) -> usize {
        0
    }

    /// The entities that a player predicts under `ClientPrediction` besides its own, such as a ball.
    fn predicted_by(&self, _player: WorkspaceId, _world: &View) -> Vec<EntityId> {
        Vec::new()
    }

    #[doc(hidden)]
    fn role(&self, _entity: Entity<'_>) -> EntityRole {
        EntityRole::Ordinary
    }

    /// Each value of a world as text, under the game's own name for it, if that is not simply an entity and a field.
    #[doc(hidden)]
    fn named_values(&self, _world: &View) -> Vec<(String, String)> {
        Vec::new()
    }
}
