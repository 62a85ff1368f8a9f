use std::mem;

use crate::{EntityId, EntitySetVersion, View};

/// Tells game code which entities have come into its reads of a store, and which have left them.
///
/// ```
/// # use std::sync::Arc;
/// # use plugsync_workspace_model::{EntityId, FieldKind, Master, NodeId, Schema, Sighting, Sightings, Store};
/// # let mut store = Store::new(Arc::new(Schema::new("Thing", [("position", FieldKind::Position)])));
/// # let id = EntityId { spawner: NodeId::from((0, 0, 0)), counter: 0 };
/// # store.insert(id, Master::first(id.spawner));
/// # let view = store.view();
/// let mut sightings = Sightings::default();
/// assert_eq!(sightings.since_last(view), [Sighting::Appeared(id)]);
/// assert_eq!(sightings.since_last(view), []);
/// ```
#[derive(Debug, Clone)]
pub struct Sightings {
    entity_set_version: EntitySetVersion,
    /// The ids in the last view, sorted.
    present: Vec<EntityId>,
    changes: Vec<Sighting>,
}

/// A change in what an actor is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sighting {
    /// The entity was spawned, or has come into the player's interest.
    Appeared(EntityId),
    /// The entity was despawned, or has left the player's interest. The player is not told which.
    Disappeared(EntityId),
}

impl Default for Sightings {
    fn default() -> Self {
        Self { entity_set_version: EntitySetVersion::UNKNOWN, present: Vec::new(), changes: Vec::new() }
    }
}

impl Sightings {
    /// How `view` differs from the view of the previous call: first the entities that disappeared, then those that
    /// appeared.
    pub fn since_last(&mut self, view: &View) -> &[Sighting] {
        self.changes.clear();
        if !mem::replace(&mut self.entity_set_version, view.entity_set_version()).matches(view.entity_set_version()) {
            let earlier = mem::replace(&mut self.present, view.ids().to_vec());
            self.present.sort_unstable();
            let disappeared = earlier.iter().filter(|id| self.present.binary_search(id).is_err());
            let appeared = self.present.iter().filter(|id| earlier.binary_search(id).is_err());
            self.changes.extend(
                disappeared.copied().map(Sighting::Disappeared).chain(appeared.copied().map(Sighting::Appeared)),
            );
        }
        &self.changes
    }
}
