//! Interest management, as far as modules and metrics know it.

use std::fmt::Debug;

use crate::{EntityId, Store, WorkspaceId};

/// A connector's `interest`, ready to be started any number of times.
pub trait MatcherFactory: Debug + Send + Sync {
    /// Finds what each player is to be sent.
    fn matcher(&self) -> Box<dyn Matcher>;

    /// Finds what each player can really see, whatever the strategy makes of that.
    fn true_sight(&self) -> Box<dyn Matcher>;

    /// How far a player can see, unless it can be interested in entities at any distance.
    fn radius(&self) -> Option<f64>;
}

/// Follows one store, and knows each player's entities without a walk over all of them.
pub trait Matcher {
    /// Learns of the rows that have been added or written since the last call, and notices what has been removed.
    fn update(&mut self, store: &Store, rows: &[usize]);

    /// Starts to follow a player, who is stirred at once.
    fn join(&mut self, player: WorkspaceId);

    /// Forgets a player.
    fn leave(&mut self, player: WorkspaceId);

    /// A player whose entities may have changed, in any way, since they were last looked at.
    fn stirred(&self) -> Option<WorkspaceId>;

    /// A player's entities in the order of their ids, its own among them. The store must be as at the last update.
    fn look(&mut self, player: WorkspaceId, store: &Store) -> &[EntityId];

    /// How many tiles, entities and cells of the map it has examined since the last call.
    fn take_work(&mut self) -> u64;
}
