//! The interface through which modules and metrics use interest management.

use std::fmt::Debug;

use crate::{EntityId, Eye, Plane, Store, WorkspaceId};

/// A connector's `interest`, ready to be started any number of times.
pub trait MatcherFactory: Debug + Send + Sync {
    /// Creates a matcher that finds the entities to send to each player.
    fn matcher(&self) -> Box<dyn Matcher>;

    /// Creates a matcher that finds the entities that each player can really see, regardless of the strategy.
    fn true_sight(&self) -> Box<dyn Matcher>;

    /// How far a player can see. `None` if a player can be interested in entities at any distance.
    fn radius(&self) -> Option<f64>;

    /// The plane on which the radius is measured, if heights above it do not count.
    fn flat_plane(&self) -> Option<Plane> {
        None
    }

    /// The sync connector whose entities are the players' eyes, if it is not this one. Its matchers must then be told
    /// [where the eyes are](Matcher::set_eyes).
    fn eyes(&self) -> Option<&str> {
        None
    }
}

/// Tracks one store incrementally, and finds each player's entities of interest without scanning all entities.
pub trait Matcher {
    /// Takes the rows that were added or written since the last call. The matcher detects removed entities by itself.
    fn update(&mut self, store: &Store, rows: &[usize]);

    /// Starts to track a player, who is immediately due for [`entities_for`](Self::entities_for).
    fn join(&mut self, player: WorkspaceId);

    /// Takes a player's eyes on [another connector](MatcherFactory::eyes). The player becomes due if they have changed.
    fn set_eyes(&mut self, _player: WorkspaceId, _eyes: &mut dyn Iterator<Item = Eye>) {}

    /// Forgets a player.
    fn leave(&mut self, player: WorkspaceId);

    /// A player whose entities may have changed in any way since the last [`entities_for`](Self::entities_for) for that player, if
    /// there is one.
    fn next_due_player(&self) -> Option<WorkspaceId>;

    /// A player's entities of interest, including its own, sorted by id. The store must not have changed since the last
    /// update.
    fn entities_for(&mut self, player: WorkspaceId, store: &Store) -> &[EntityId];

    /// How many tiles, entities and map cells were examined since the last call.
    fn take_work(&mut self) -> u64;
}
