use std::collections::BTreeSet;
use std::iter;
use std::ops::{Deref, DerefMut};

use glam::DVec3;

use super::Reads;
use crate::{Entity, EntityId, Footprint, Instances, Store, Tick, Time, View, WorkspaceId, Write, Writes};

/// The rules' access to a store. It dereferences to the [`Writes`] that the rules collect.
///
/// Reads show the world as it was before this operation or step. The writes take effect together afterwards.
#[derive(Debug)]
pub struct World<'a> {
    pub(crate) store: &'a Store,
    pub(crate) seen: &'a View,
    pub(crate) filter: WorldFilter<'a>,
    pub(crate) tick: Tick,
    pub(crate) period: Time,
    pub(crate) next_spawn: EntityId,
    pub(crate) writes: Writes,
}

impl<'a> World<'a> {
    /// In a step, the tick being computed. In an operation, the last completed tick. Always 0 for rules that do not
    /// step.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// The length of a tick.
    pub fn period(&self) -> Time {
        self.period
    }

    /// Under `ClientPrediction`, the player whose prediction this is. That player is shown only its own entities from
    /// it, and those that it [predicts](crate::Logic::predicted_by), so a step may move the others more roughly.
    pub fn predicted_for(&self) -> Option<WorkspaceId> {
        self.store.predicted_for()
    }

    /// The entity with this id, unless it does not exist or is outside the operation's footprint.
    pub fn get(&self, id: EntityId) -> Option<Entity<'a>> {
        let Some(row) = self.store.row(id) else {
            self.filter.reads.record(|set| set.missing.extend([id]));
            return None;
        };
        Some(self.store.view().entity(row)).filter(|entity| self.filter.hands_out(*entity))
    }

    /// The entities, sorted by id.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'a>> + use<'a> {
        let store = self.store;
        let filter = self.filter;
        filter.reads.record(|set| set.has_scanned = true);
        let named = filter.footprint.into_iter().flat_map(Footprint::reads).filter_map(|id| store.row(*id));
        let all = filter.footprint.is_none().then(|| store.rows_by_id());
        let entities = named.chain(all.into_iter().flatten()).map(|row| store.view().entity(row));
        let at_end = iter::from_fn(move || {
            filter.reads.record(|set| set.has_scanned_all = true);
            None
        });
        entities
            .filter(move |entity| filter.exists(*entity))
            .inspect(move |entity| filter.record(*entity))
            .chain(at_end)
    }

    /// The entities that a player's operations have spawned.
    pub fn owned_by(&self, player: WorkspaceId) -> impl Iterator<Item = Entity<'a>> + use<'a> {
        let store = self.store;
        let filter = self.filter;
        filter.reads.record(|set| set.owners.extend([player]));
        let ids = store.owned_by(player).filter(move |id| id.is_of(player));
        ids.filter_map(|id| Some(store.view().entity(store.row(id)?))).filter(move |entity| filter.hands_out(*entity))
    }

    /// The entities as the operation's sender saw them, sorted by id. Some may have been despawned since.
    ///
    /// If the connector has no lag compensation, these are the current entities.
    pub fn seen(&self) -> impl Iterator<Item = Entity<'a>> + use<'a> {
        self.filter.reads.record(|set| set.has_looked_back = true);
        let mut entities = Vec::from_iter(self.seen.entities().filter(|it| self.filter.allows(*it)));
        entities.sort_unstable_by_key(|entity| entity.id());
        entities.into_iter()
    }

    /// Adds an entity. It belongs to the operation's player, or else to the authority.
    pub fn spawn(&mut self) -> EntityId {
        let id = self.next_spawn;
        self.next_spawn = id.later(1);
        self.writes.all.push(Write::Spawn(id));
        id
    }

    /// Ends a run of the rules, and returns their writes.
    pub(crate) fn into_writes(self) -> Vec<Write> {
        self.filter.reads.record(|set| {
            let is_spawn = |write: &&Write| matches!(write, Write::Spawn(_));
            let spawned = BTreeSet::from_iter(self.writes.all.iter().filter(is_spawn).map(Write::entity));
            let written = self.writes.all.iter().map(Write::entity);
            set.missing.extend(written.filter(|id| self.store.row(*id).is_none() && !spawned.contains(id)));
        });
        self.writes.all
    }
}

/// Restricts the entities that one run of the rules can see, by an operation's footprint and by the copy of instanced
/// areas.
#[derive(Debug, Clone, Copy)]
pub(crate) struct WorldFilter<'a> {
    pub(crate) store: &'a Store,
    pub(crate) footprint: Option<&'a Footprint>,
    pub(crate) copy: Option<(&'a Instances, u32)>,
    pub(crate) reads: Reads<'a>,
}

impl WorldFilter<'_> {
    pub(crate) fn allows(self, entity: Entity<'_>) -> bool {
        self.footprint.is_none_or(|it| it.reads().binary_search(&entity.id()).is_ok()) && self.exists(entity)
    }

    /// Whether the rules may read an entity. If so, the read is recorded.
    fn hands_out(self, entity: Entity<'_>) -> bool {
        let is_allowed = self.allows(entity);
        if is_allowed {
            self.record(entity);
        }
        is_allowed
    }

    fn record(self, entity: Entity<'_>) {
        self.reads.record(|set| set.entities.extend([entity.id()]));
    }

    /// Whether an entity is in the world of this run.
    fn exists(self, entity: Entity<'_>) -> bool {
        !self.reads.hides(entity)
            && self.copy.is_none_or(|(instances, copy)| {
                let pose = entity.parent().and_then(|_| self.store.world_pose_in_view(entity, |_| true));
                instances.shows(copy, entity.id(), pose.map_or(entity.position(), |pose| pose.position))
            })
    }
}

impl Instances {
    /// Whether an entity at `position` in the world is visible to the players in this copy of the instanced areas.
    pub fn shows(&self, copy: u32, id: EntityId, position: DVec3) -> bool {
        self.copy_of(id) == copy || !self.covers(position, 0.0)
    }
}

impl Deref for World<'_> {
    type Target = Writes;

    fn deref(&self) -> &Writes {
        &self.writes
    }
}

impl DerefMut for World<'_> {
    fn deref_mut(&mut self) -> &mut Writes {
        &mut self.writes
    }
}
