use std::fmt::Debug;

use plugsync_workspace_model::Outcome;

use crate::{ItemType, Operation, Scene, Situation, Thing};

/// A game within the town: an entry of its `subgames`. A character is in at most one, and any number run at once.
///
/// Like all rules, it keeps no state of its own. Its scoreboard, its items and its players hold that.
#[typetag::serde]
pub trait Subgame: Debug + Send + Sync {
    /// The types of item that it adds. One with the name of a type of the town redefines that, for its players.
    fn item_types(&self) -> Vec<(String, ItemType)> {
        Vec::new()
    }

    /// How many teams it has. A player who joins is put in the smallest.
    fn teams(&self) -> u32 {
        0
    }

    /// The weight that its players can carry, if not the town's.
    fn capacity(&self) -> Option<u32> {
        None
    }

    /// The actions that it adds, by the names that [`Operation::Perform`] takes.
    fn actions(&self) -> &[&str] {
        &[]
    }

    /// How it is played, for a person who joins it.
    fn instructions(&self) -> Option<String> {
        None
    }

    /// Why its own rules would not carry out a person's operation, in words for that person.
    fn objection(&self, _situation: &Situation<'_>, _operation: &Operation) -> Option<String> {
        None
    }

    /// Puts its items in the town.
    fn start(&self, _scene: &mut Scene<'_, '_>) {}

    /// Carries out an operation of one of its players. `None` refuses it.
    fn act(&self, scene: &mut Scene<'_, '_>, character: Thing<'_>, operation: &Operation) -> Option<Outcome> {
        scene.as_usual(character, operation)
    }

    /// Moves it on by one tick.
    fn step(&self, _scene: &mut Scene<'_, '_>) {}

    /// Learns that a player quits it or leaves the town. Its items are dropped in any case. It cannot spawn.
    fn release(&self, _scene: &mut Scene<'_, '_>, _character: Thing<'_>) {}
}
