//! Matches entities with players. A player is looked at again only when something on one of its topics has changed.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use plugsync_workspace_model::{DVec3, Entity, EntityId, Instances, Matcher, Store, WorkspaceId};

use crate::boards::{Boards, Topic, apart_from};
use crate::space::Space;
use crate::{Geometry, Tile};

/// What decides who is interested in what.
#[derive(Debug, Clone)]
pub(crate) struct Criteria {
    pub(crate) geometry: Option<Arc<dyn Geometry>>,
    pub(crate) hysteresis: f64,
    pub(crate) spaces: Vec<Space>,
    pub(crate) instances: Option<Arc<Instances>>,
}

pub(crate) struct Matching {
    criteria: Criteria,
    boards: Boards,
    /// Where each entity is, and its topics in order.
    published: IndexMap<EntityId, (DVec3, Vec<Topic>), RandomState>,
    players: IndexMap<WorkspaceId, Outlook, RandomState>,
    /// Each with whether its set of entities may have changed, and not only their states.
    stirred: BTreeMap<WorkspaceId, bool>,
    /// Lends its memory to the next outlook.
    spare: Outlook,
    tiles: Vec<Tile>,
    work: u64,
}

/// Each list is in order.
#[derive(Default)]
struct Outlook {
    topics: Vec<Topic>,
    entities: Vec<EntityId>,
    glimpses: Vec<Glimpse>,
}

/// An entity and an eye, each with where it was when the strategy last matched them.
#[derive(Clone, Copy)]
struct Glimpse {
    entity: (EntityId, DVec3),
    eye: (EntityId, DVec3),
}

impl Matching {
    pub(crate) fn new(criteria: Criteria) -> Self {
        let (boards, published, players, stirred, spare, tiles) = Default::default();
        Self { criteria, boards, published, players, stirred, spare, tiles, work: 0 }
    }

    /// Moves an entity to its present topics, or with `None` removes it.
    ///
    /// Those that it is or was on are added to `touched`, each with whether it may now be matched in another way.
    fn publish(&mut self, id: EntityId, entity: Option<Entity<'_>>, touched: &mut Vec<(Topic, bool)>) {
        let (mut topics, at) = (Vec::new(), entity.map_or(DVec3::ZERO, flat));
        if let Some(entity) = entity {
            topics.extend(self.criteria.geometry.iter().map(|geometry| Topic::Tile(geometry.tile_of(at))));
            self.criteria.spaces.iter().for_each(|space| space.published(entity, &mut topics));
            topics.sort_unstable();
        }
        let earlier = self.published.get(&id);
        let has_moved = entity.is_none() || earlier.is_none_or(|(was_at, were)| *was_at != at || *were != topics);
        touched.extend(topics.iter().cloned().chain([Topic::Entity(id)]).map(|topic| (topic, has_moved)));
        if self.players.contains_key(&id.owner()) {
            // It may be an eye, whose fields say what it subscribes to.
            *self.stirred.entry(id.owner()).or_default() |= has_moved || !self.criteria.spaces.is_empty();
        }
        if !has_moved {
            return;
        }
        for topic in apart_from(earlier.map_or(&[], |(_, topics)| topics), &topics) {
            self.boards.edit(topic, |board| _ = board.publishers.remove(&id));
            touched.push((topic.clone(), true));
        }
        topics.iter().for_each(|topic| self.boards.edit(topic, |board| _ = board.publishers.insert(id, at)));
        drop(if entity.is_some() { self.published.insert(id, (at, topics)) } else { self.published.swap_remove(&id) });
    }

    fn survey(&mut self, player: WorkspaceId, store: &Store, outlook: &mut Outlook) {
        let own = store.owned_by(player).filter(|id| id.is_of(player));
        for eye in own.filter_map(|id| Some(store.view().entity(store.row(id)?))) {
            outlook.entities.push(eye.id());
            self.criteria.spaces.iter().for_each(|space| space.subscribed(player, eye, &mut outlook.topics));
        }
        let eyes = outlook.entities.len();
        outlook.topics.sort_unstable();
        outlook.topics.dedup();
        for topic in &outlook.topics {
            match topic {
                Topic::Entity(id) => outlook.entities.extend(store.row(*id).map(|_| *id)),
                _ => outlook
                    .entities
                    .extend(self.boards.get(topic).into_iter().flat_map(|board| board.publishers.keys())),
            }
        }
        self.work += (outlook.topics.len() + outlook.entities.len() - eyes) as u64;
        match self.criteria.geometry.clone() {
            Some(geometry) if geometry.needs_eyes() => (0..eyes).for_each(|eye| {
                let id = outlook.entities[eye];
                self.look_round(&*geometry, (Some(id), position(id, store).unwrap_or_default()), outlook);
            }),
            Some(geometry) => self.look_round(&*geometry, (None, DVec3::ZERO), outlook),
            None => {}
        }
    }

    fn look_round(&mut self, geometry: &dyn Geometry, (eye, from): (Option<EntityId>, DVec3), outlook: &mut Outlook) {
        let eye = eye.filter(|_| self.criteria.hysteresis > 0.0);
        geometry.tiles_round(from, &mut self.tiles, &mut self.work);
        for topic in self.tiles.drain(..).map(Topic::Tile) {
            self.work += 1;
            for (id, at) in self.boards.get(&topic).into_iter().flat_map(|board| &board.publishers) {
                self.work += 1;
                if geometry.sees(from, *at, &mut self.work) {
                    outlook.entities.push(*id);
                    outlook.glimpses.extend(eye.map(|eye| Glimpse { entity: (*id, *at), eye: (eye, from) }));
                }
            }
            outlook.topics.push(topic);
        }
    }

    /// Keeps what has dropped out of sight until it and its eye have together moved further than the hysteresis.
    fn linger(&self, earlier: &[Glimpse], store: &Store, outlook: &mut Outlook) {
        outlook.glimpses.sort_by_key(|glimpse| glimpse.entity.0);
        outlook.glimpses.dedup_by_key(|glimpse| glimpse.entity.0);
        let moved = |(id, from): (EntityId, DVec3)| position(id, store).map_or(f64::INFINITY, |to| to.distance(from));
        let is_lost = |it: &&Glimpse| outlook.glimpses.binary_search_by_key(&it.entity.0, |now| now.entity.0).is_err();
        let lingers = |it: &&Glimpse| moved(it.entity) + moved(it.eye) <= self.criteria.hysteresis;
        for glimpse in Vec::from_iter(earlier.iter().filter(is_lost).filter(lingers)) {
            outlook.glimpses.push(*glimpse);
            outlook.entities.push(glimpse.entity.0);
            outlook.topics.push(Topic::Entity(glimpse.entity.0));
        }
    }

    fn subscribe(&mut self, player: WorkspaceId, earlier: &[Topic], topics: &[Topic]) {
        apart_from(earlier, topics)
            .for_each(|topic| self.boards.edit(topic, |board| _ = board.subscribers.remove(&player)));
        apart_from(topics, earlier)
            .for_each(|topic| self.boards.edit(topic, |board| _ = board.subscribers.insert(player)));
    }

    fn look_again(&mut self, player: WorkspaceId, store: &Store) {
        let (earlier, mut outlook) =
            (self.players.get_mut(&player).map(mem::take).unwrap_or_default(), mem::take(&mut self.spare));
        outlook.topics.clear();
        outlook.entities.clear();
        outlook.glimpses.clear();
        self.survey(player, store, &mut outlook);
        self.linger(&earlier.glimpses, store, &mut outlook);
        outlook.topics.sort_unstable();
        outlook.topics.dedup();
        outlook.entities.sort_unstable();
        outlook.entities.dedup();
        if let Some(instances) = &self.criteria.instances {
            let is_shown = |row| instances.shows(instances.copy_for(player), store.view().entity(row));
            outlook.entities.retain(|id| store.row(*id).is_some_and(is_shown));
        }
        if earlier.topics != outlook.topics {
            self.subscribe(player, &earlier.topics, &outlook.topics);
        }
        self.players.insert(player, outlook);
        self.spare = earlier;
    }
}

impl Matcher for Matching {
    fn update(&mut self, store: &Store, rows: &[usize]) {
        let mut touched = Vec::new();
        rows.iter().map(|row| store.view().entity(*row)).for_each(|it| self.publish(it.id(), Some(it), &mut touched));
        if self.published.len() > store.view().len() {
            let gone = Vec::from_iter(self.published.keys().copied().filter(|id| store.row(*id).is_none()));
            gone.into_iter().for_each(|id| self.publish(id, None, &mut touched));
        }
        touched.sort_unstable();
        touched.dedup();
        for (topic, has_moved) in touched {
            let subscribers = self.boards.get(&topic).into_iter().flat_map(|board| &board.subscribers);
            subscribers.for_each(|player| *self.stirred.entry(*player).or_default() |= has_moved);
        }
    }

    fn join(&mut self, player: WorkspaceId) {
        self.players.entry(player).or_default();
        self.stirred.insert(player, true);
    }

    fn leave(&mut self, player: WorkspaceId) {
        self.stirred.remove(&player);
        self.players.swap_remove(&player).into_iter().for_each(|outlook| self.subscribe(player, &outlook.topics, &[]));
    }

    fn stirred(&self) -> Option<WorkspaceId> {
        self.stirred.keys().next().copied()
    }

    fn look(&mut self, player: WorkspaceId, store: &Store) -> &[EntityId] {
        if self.stirred.remove(&player) == Some(true) || !self.players.contains_key(&player) {
            self.look_again(player, store);
        }
        self.players.get(&player).map_or(&[], |outlook| &outlook.entities)
    }

    fn take_work(&mut self) -> u64 {
        mem::take(&mut self.work)
    }
}

fn flat(entity: Entity<'_>) -> DVec3 {
    entity.position().with_z(0.0)
}

fn position(id: EntityId, store: &Store) -> Option<DVec3> {
    Some(flat(store.view().entity(store.row(id)?)))
}
