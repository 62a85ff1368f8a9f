//! Matches entities with players. A player's interest is recomputed only when something on one of its topics has
//! changed.
//!
//! An *eye* is one of a player's own entities, through which it sees. Positions are in the world, with the plane's two
//! coordinates as x and y, and the height as z.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{
    ChildIndex, DVec3, EntityId, EntityRole, Eye, Instances, Matcher, Plane, Store, WorkspaceId,
};

use crate::space::InterestSpace;
use crate::topics::{InterestTopic, TopicTable, difference};
use crate::{Geometry, Tile};

/// What decides who is interested in what.
#[derive(Debug, Clone)]
pub(crate) struct MatchCriteria {
    pub(crate) geometry: Option<Arc<dyn Geometry>>,
    pub(crate) hysteresis: f64,
    pub(crate) spaces: Vec<InterestSpace>,
    pub(crate) instances: Option<Arc<Instances>>,
    pub(crate) plane: Plane,
    pub(crate) ignores_height: bool,
    /// Whether the eyes that the geometry uses are on another connector.
    pub(crate) borrows_eyes: bool,
}

impl MatchCriteria {
    /// Criteria under which a player is interested only in its own entities.
    pub(crate) fn new(terms: &Terms) -> Self {
        Self {
            geometry: None,
            hysteresis: 0.0,
            spaces: Vec::new(),
            instances: terms.instances.clone(),
            plane: Plane::default(),
            ignores_height: false,
            borrows_eyes: false,
        }
    }

    fn to_ground(&self, point: DVec3) -> DVec3 {
        let point = self.plane.to_ground(point);
        if self.ignores_height { point.with_z(0.0) } else { point }
    }

    fn position(&self, id: EntityId, store: &Store) -> Option<DVec3> {
        Some(self.to_ground(store.known_position(store.row(id)?)?))
    }
}

pub(crate) struct TopicMatcher {
    criteria: MatchCriteria,
    table: TopicTable,
    /// Each entity's position, and its sorted topics.
    published: IndexMap<EntityId, (DVec3, Vec<InterestTopic>), RandomState>,
    children: ChildIndex,
    players: IndexMap<WorkspaceId, InterestSet, RandomState>,
    /// Each player's eyes on another connector, sorted by id.
    borrowed_eyes: BTreeMap<WorkspaceId, Vec<Eye>>,
    /// The players with a change on one of their topics, each with whether its set of entities may have changed, and
    /// not only their states.
    dirty_players: BTreeMap<WorkspaceId, bool>,
    /// Reused for the next interest set, to save allocations.
    spare: InterestSet,
    tiles: Vec<Tile>,
    work: u64,
}

/// One player's topics and entities. Each list is sorted.
#[derive(Default)]
struct InterestSet {
    topics: Vec<InterestTopic>,
    entities: Vec<EntityId>,
    pairs: Vec<MatchedPair>,
    /// The eyes that the geometry uses.
    eyes: Vec<Eye>,
}

/// An entity and an eye, each with its position when the strategy last matched them.
#[derive(Clone, Copy)]
struct MatchedPair {
    entity: (EntityId, DVec3),
    eye: (EntityId, DVec3),
}

impl TopicMatcher {
    pub(crate) fn new(criteria: MatchCriteria) -> Self {
        Self {
            criteria,
            table: TopicTable::default(),
            published: IndexMap::default(),
            children: ChildIndex::default(),
            players: IndexMap::default(),
            borrowed_eyes: BTreeMap::new(),
            dirty_players: BTreeMap::new(),
            spare: InterestSet::default(),
            tiles: Vec::new(),
            work: 0,
        }
    }

    /// Moves an entity to its current topics, or removes it if it has no row.
    ///
    /// Its old and new topics are added to `touched`, each with whether the entity may now be matched differently.
    fn publish(&mut self, id: EntityId, row: Option<usize>, store: &Store, touched: &mut Vec<(InterestTopic, bool)>) {
        let mut topics = Vec::new();
        let entity = row.map(|row| store.view().entity(row));
        let position = row.and_then(|row| store.known_position(row));
        let at = position.map_or(DVec3::ZERO, |position| self.criteria.to_ground(position));
        if entity.is_some_and(|entity| entity.role() != EntityRole::Ordinary) {
            topics.push(InterestTopic::Everyone);
        } else if let Some(entity) = entity.filter(|_| position.is_some()) {
            // An orphan is nowhere, so only its owner is sent it.
            topics.extend(
                self.criteria.geometry.iter().map(|geometry| InterestTopic::Tile(geometry.tile_of(at.with_z(0.0)))),
            );
            for space in &self.criteria.spaces {
                space.published(entity, &mut topics);
            }
            topics.sort_unstable();
        }
        let earlier = self.published.get(&id);
        let has_moved = entity.is_none() || earlier.is_none_or(|(was_at, were)| *was_at != at || *were != topics);
        touched.extend(topics.iter().cloned().chain([InterestTopic::Entity(id)]).map(|topic| (topic, has_moved)));
        if self.players.contains_key(&id.owner()) {
            // The entity may be an eye, whose fields say what its player subscribes to.
            *self.dirty_players.entry(id.owner()).or_default() |= has_moved || !self.criteria.spaces.is_empty();
        }
        if !has_moved {
            return;
        }
        for topic in difference(earlier.map_or(&[], |(_, topics)| topics), &topics) {
            self.table.edit(topic, |members| {
                members.publishers.remove(&id);
            });
            touched.push((topic.clone(), true));
        }
        for topic in &topics {
            self.table.edit(topic, |members| {
                members.publishers.insert(id, at);
            });
        }
        if entity.is_some() {
            self.published.insert(id, (at, topics));
        } else {
            self.published.swap_remove(&id);
        }
    }

    /// Publishes the descendants of entities that have changed or gone, since they have moved in the world.
    ///
    /// An entity that has changed parents needs other ancestors to be sent, even if it is where it was.
    fn publish_descendants(&mut self, changed: &[EntityId], store: &Store, touched: &mut Vec<(InterestTopic, bool)>) {
        for &id in changed {
            if self.children.set_parent(id, store.row(id).and_then(|row| store.view().entity(row).parent())) {
                touched.push((InterestTopic::Entity(id), true));
            }
        }
        for id in self.children.with_descendants(changed.iter().copied()) {
            if let Some(row) = store.row(id) {
                self.publish(id, Some(row), store, touched);
            }
        }
    }

    fn collect_matches(&mut self, player: WorkspaceId, store: &Store, interest_set: &mut InterestSet) {
        let own = store.owned_by(player).filter(|id| id.is_of(player));
        for eye in own.filter_map(|id| Some(store.view().entity(store.row(id)?))) {
            interest_set.entities.push(eye.id());
            for space in &self.criteria.spaces {
                space.subscribed(player, eye, &mut interest_set.topics);
            }
        }
        let eyes = interest_set.entities.len();
        interest_set.topics.extend(self.table.get(&InterestTopic::Everyone).map(|_| InterestTopic::Everyone));
        interest_set.topics.sort_unstable();
        interest_set.topics.dedup();
        for topic in &interest_set.topics {
            match topic {
                InterestTopic::Entity(id) => interest_set.entities.extend(store.row(*id).map(|_| *id)),
                _ => interest_set
                    .entities
                    .extend(self.table.get(topic).into_iter().flat_map(|members| members.publishers.keys())),
            }
        }
        self.work += (interest_set.topics.len() + interest_set.entities.len() - eyes) as u64;
        match self.criteria.geometry.clone() {
            Some(geometry) if geometry.needs_eyes() => {
                match self.criteria.borrows_eyes {
                    true => interest_set.eyes.extend(self.borrowed_eyes.get(&player).into_iter().flatten()),
                    false => interest_set.eyes.extend(store.own_eyes(player)),
                }
                for eye in 0..interest_set.eyes.len() {
                    let (id, at) = interest_set.eyes[eye];
                    self.match_around(&*geometry, (Some(id), self.criteria.to_ground(at)), interest_set);
                }
            }
            Some(geometry) => self.match_around(&*geometry, (None, DVec3::ZERO), interest_set),
            None => {}
        }
    }

    fn match_around(
        &mut self,
        geometry: &dyn Geometry,
        (eye, from): (Option<EntityId>, DVec3),
        interest_set: &mut InterestSet,
    ) {
        let eye = eye.filter(|_| self.criteria.hysteresis > 0.0);
        let max_distance = geometry.max_distance();
        geometry.tiles_round(from.with_z(0.0), &mut self.tiles, &mut self.work);
        for topic in self.tiles.drain(..).map(InterestTopic::Tile) {
            self.work += 1;
            for (id, at) in self.table.get(&topic).into_iter().flat_map(|members| &members.publishers) {
                self.work += 1;
                if from.distance(*at) <= max_distance && geometry.sees(from.with_z(0.0), at.with_z(0.0), &mut self.work)
                {
                    interest_set.entities.push(*id);
                    interest_set.pairs.extend(eye.map(|eye| MatchedPair { entity: (*id, *at), eye: (eye, from) }));
                }
            }
            interest_set.topics.push(topic);
        }
    }

    /// Keeps an entity that has dropped out of sight until it and its eye have together moved further than the
    /// hysteresis.
    fn apply_hysteresis(&self, earlier: &[MatchedPair], store: &Store, interest_set: &mut InterestSet) {
        interest_set.pairs.sort_by_key(|pair| pair.entity.0);
        interest_set.pairs.dedup_by_key(|pair| pair.entity.0);
        let eye = |id| {
            let index = interest_set.eyes.binary_search_by_key(&id, |(id, _)| *id).ok()?;
            Some(self.criteria.to_ground(interest_set.eyes[index].1))
        };
        let moved = |from: DVec3, to: Option<DVec3>| to.map_or(f64::INFINITY, |to| to.distance(from));
        let is_lost =
            |it: &&MatchedPair| interest_set.pairs.binary_search_by_key(&it.entity.0, |now| now.entity.0).is_err();
        let lingers = |it: &&MatchedPair| {
            moved(it.entity.1, self.criteria.position(it.entity.0, store)) + moved(it.eye.1, eye(it.eye.0))
                <= self.criteria.hysteresis
        };
        for pair in Vec::from_iter(earlier.iter().filter(is_lost).filter(lingers)) {
            interest_set.pairs.push(*pair);
            interest_set.entities.push(pair.entity.0);
            interest_set.topics.push(InterestTopic::Entity(pair.entity.0));
        }
    }

    fn subscribe(&mut self, player: WorkspaceId, earlier: &[InterestTopic], topics: &[InterestTopic]) {
        for topic in difference(earlier, topics) {
            self.table.edit(topic, |members| {
                members.subscribers.remove(&player);
            });
        }
        for topic in difference(topics, earlier) {
            self.table.edit(topic, |members| {
                members.subscribers.insert(player);
            });
        }
    }

    fn recompute(&mut self, player: WorkspaceId, store: &Store) {
        let earlier = self.players.get_mut(&player).map(mem::take).unwrap_or_default();
        let mut interest_set = mem::take(&mut self.spare);
        interest_set.topics.clear();
        interest_set.entities.clear();
        interest_set.pairs.clear();
        interest_set.eyes.clear();
        self.collect_matches(player, store, &mut interest_set);
        self.apply_hysteresis(&earlier.pairs, store, &mut interest_set);
        if store.view().schema().parent().is_some() {
            add_ancestors(store, &mut interest_set);
        }
        interest_set.topics.sort_unstable();
        interest_set.topics.dedup();
        interest_set.entities.sort_unstable();
        interest_set.entities.dedup();
        if let Some(instances) = &self.criteria.instances {
            let is_shown = |id, row| instances.shows(instances.copy_for(player), id, store.world_position(row));
            interest_set.entities.retain(|id| store.row(*id).is_some_and(|row| is_shown(*id, row)));
        }
        if earlier.topics != interest_set.topics {
            self.subscribe(player, &earlier.topics, &interest_set.topics);
        }
        self.players.insert(player, interest_set);
        self.spare = earlier;
    }
}

impl Matcher for TopicMatcher {
    fn update(&mut self, store: &Store, rows: &[usize]) {
        let mut touched = Vec::new();
        let ids = store.view().ids();
        for row in rows {
            self.publish(ids[*row], Some(*row), store, &mut touched);
        }
        let mut gone = Vec::new();
        if self.published.len() > ids.len() {
            gone.extend(self.published.keys().copied().filter(|id| store.row(*id).is_none()));
            for id in &gone {
                self.publish(*id, None, store, &mut touched);
            }
        }
        if store.view().schema().parent().is_some() {
            let changed = Vec::from_iter(rows.iter().map(|row| ids[*row]).chain(gone));
            self.publish_descendants(&changed, store, &mut touched);
        }
        touched.sort_unstable();
        touched.dedup();
        for (topic, has_moved) in touched {
            let subscribers = self.table.get(&topic).into_iter().flat_map(|members| &members.subscribers);
            for player in subscribers {
                *self.dirty_players.entry(*player).or_default() |= has_moved;
            }
        }
    }

    fn join(&mut self, player: WorkspaceId) {
        self.players.entry(player).or_default();
        self.dirty_players.insert(player, true);
    }

    fn set_eyes(&mut self, player: WorkspaceId, eyes: &mut dyn Iterator<Item = Eye>) {
        let eyes = Vec::from_iter(eyes);
        if *self.borrowed_eyes.entry(player).or_default() != eyes {
            self.borrowed_eyes.insert(player, eyes);
            self.dirty_players.insert(player, true);
        }
    }

    fn leave(&mut self, player: WorkspaceId) {
        self.borrowed_eyes.remove(&player);
        self.dirty_players.remove(&player);
        if let Some(interest_set) = self.players.swap_remove(&player) {
            self.subscribe(player, &interest_set.topics, &[]);
        }
    }

    fn next_due_player(&self) -> Option<WorkspaceId> {
        self.dirty_players.keys().next().copied()
    }

    fn entities_for(&mut self, player: WorkspaceId, store: &Store) -> &[EntityId] {
        if self.dirty_players.remove(&player) == Some(true) || !self.players.contains_key(&player) {
            self.recompute(player, store);
        }
        self.players.get(&player).map_or(&[], |interest_set| &interest_set.entities)
    }

    fn take_work(&mut self) -> u64 {
        mem::take(&mut self.work)
    }
}

/// Adds the ancestors of a player's entities, without which they cannot be shown.
///
/// The player also subscribes to each entity by its id, and so becomes due when one of them changes parents.
fn add_ancestors(store: &Store, interest_set: &mut InterestSet) {
    let rows = interest_set.entities.iter().filter_map(|id| store.row(*id));
    let ancestors = Vec::from_iter(rows.flat_map(|row| store.ancestors(row)));
    interest_set.topics.extend(interest_set.entities.iter().chain(&ancestors).copied().map(InterestTopic::Entity));
    interest_set.entities.extend(ancestors.into_iter().filter(|id| store.row(*id).is_some()));
}
