use std::fmt::Debug;

use plugsync_workspace_model::Outcome;

use crate::{ItemType, Operation, Scene, Situation, Thing};

/// A game within the town: an entry of the town's `subgames`. Any number run at once, and a character is in at most
/// one.
///
/// Like all rules, a subgame must keep no state in itself. Its scoreboard, items and players hold the state.
#[typetag::serde]
pub trait Subgame: Debug + Send + Sync {
    /// The item types that the subgame adds. A type with the name of a town type replaces it for the subgame's players.
    fn item_types(&self) -> Vec<(String, ItemType)> {
        Vec::new()
    }

    /// The number of teams. A player who joins is put in the smallest team.
    fn teams(&self) -> u32 {
        0
    }

    /// The weight that the subgame's players can carry. `None` means the town's capacity.
    fn capacity(&self) -> Option<u32> {
        None
    }

    /// The names of the actions that the subgame adds, as [`Operation::Perform`] takes them.
    fn actions(&self) -> &[&str] {
        &[]
    }

    /// How to play, shown to a human player who joins.
    fn instructions(&self) -> Option<String> {
        None
    }

    /// A message for a human player that says why the subgame would refuse this operation, if it would.
    fn objection(&self, _situation: &Situation<'_>, _operation: &Operation) -> Option<String> {
        None
    }

    /// Spawns the subgame's items.
    fn start(&self, _scene: &mut Scene<'_, '_>) {}

    /// Handles an operation of one of the subgame's players. `None` refuses it.
    fn act(&self, scene: &mut Scene<'_, '_>, character: Thing<'_>, operation: &Operation) -> Option<Outcome> {
        scene.as_usual(character, operation)
    }

    /// Advances the subgame by one tick.
    fn step(&self, _scene: &mut Scene<'_, '_>) {}

    /// Called when a player quits the subgame or leaves the town. The player's subgame items are dropped in any case.
    /// This method may not spawn.
    fn release(&self, _scene: &mut Scene<'_, '_>, _character: Thing<'_>) {}
}
