use serde::Serialize;
use serde::de::DeserializeOwned;

use super::World;
use crate::{Footprint, Outcome, View, WorkspaceId};

/// Rules that are ready to run.
///
/// A module may run them on any node, more than once, and on a guess. So what they write must follow from their
/// arguments alone: no state of their own, no clock, and no chance that does not come from the world.
pub trait Logic: Send + Sync + 'static {
    /// What actors submit.
    type Operation: Serialize + DeserializeOwned;

    /// Whether [`step`](Self::step) is implemented, so that the world moves on by itself.
    const STEPS: bool;

    /// Whether [`transform`](Self::transform) is implemented.
    const TRANSFORMS: bool = false;

    /// Fills the empty world, before any player is in it.
    fn start(&self, _world: &mut World<'_>) {}

    /// Carries out one operation. `None` refuses it, and then nothing is written.
    ///
    /// Any peer can send any operation, but none can pass for another `player`.
    fn apply(&self, operation: &Self::Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome>;

    /// Moves the world on by one tick.
    fn step(&self, _world: &mut World<'_>) {}

    /// Clears up after a player who has submitted something, and is gone. By default, or if these writes are unfit, what
    /// they spawned goes.
    fn leave(&self, player: WorkspaceId, world: &mut World<'_>) {
        for entity in world.owned_by(player) {
            world.despawn(entity.id());
        }
    }

    /// Takes the place of [`leave`](Self::leave) for a player who can return to a stored world. What they own stays.
    ///
    /// It cannot spawn. If these writes are unfit, nothing changes.
    fn pause(&self, _player: WorkspaceId, _world: &mut World<'_>) {}

    /// What an operation reads and writes. It is then kept to that, under every module. `None` is the whole world.
    fn touches(&self, _operation: &Self::Operation) -> Option<Footprint> {
        None
    }

    /// What an operation becomes if `other`, which was made without knowing of it, is applied first.
    ///
    /// Of the two calls for one pair, exactly one `wins_ties`. Both orders must lead to the same world.
    fn transform(&self, operation: Self::Operation, _other: &Self::Operation, _wins_ties: bool) -> Self::Operation {
        operation
    }

    /// How many breaches of the game's invariants a world holds, such as items that exist twice.
    fn violations(&self, _world: &View) -> usize {
        0
    }
}
