//! The shard map: which zone servers exist, and which of them each entity belongs to.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{DVec3, Entity, EntityId, EntityRole, Instances, NodeId, Store, Time};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::placement::obstacle_to_dividing;
use crate::{Placement, Routing, Zones};

/// A border reaches this many radii beyond the margin, so that a shadow arrives before it comes into sight.
const BORDER_IN_RADII: f64 = 1.1;
/// Where every server holds the whole world, a stale shadow can be sent to a player. Tiles and hysteresis send entities
/// beyond the radius, so shadows are kept fresh for this many.
const FRESH_RADII: f64 = 2.0;

/// What the zone allocator tells the zone servers. Each server gets every version, before any reliable message that
/// another server sends under that version.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ShardMap {
    /// Counts from 1.
    pub(crate) version: u64,
    /// The last version that lost a server, and so started a failover.
    pub(crate) failover: u64,
    /// All zone servers, the oldest first.
    pub(crate) servers: Vec<NodeId>,
    /// How many of the last `servers` are new in this version.
    pub(crate) newcomers: usize,
    /// The servers that this version has removed, and that had handed everything over.
    pub(crate) emptied: Vec<NodeId>,
    /// Whether a server holds only a part of the world. This is fixed as the game starts, whatever is swapped later.
    pub(crate) is_divided: bool,
    /// The servers that are not being drained.
    pub(crate) serving: Vec<NodeId>,
    /// The servers of each zone.
    pub(crate) zones: Vec<Vec<NodeId>>,
}

/// Finds the server for an entity or a player, from the newest shard map and the connector's attributes.
pub(crate) struct ShardLocator {
    pub(crate) shard_map: ShardMap,
    pub(crate) routing: Routing,
    pub(crate) confirms: bool,
    zones: Option<Zones>,
    instances: Option<Arc<Instances>>,
    /// How far a player sees. `None` if a server may need an entity at any distance.
    radius: Option<f64>,
    /// In a divided world, the servers that each zone has lately been taken from, each with the time of that. They still get
    /// its entities, since they need a moment to hand over its players, or to subscribe to it.
    former_servers: BTreeMap<usize, Vec<(NodeId, Time)>>,
    are_peers: bool,
}

impl ShardLocator {
    pub(crate) fn new(terms: &Terms, placement: &Placement, routing: Routing) -> Self {
        let mut locator = Self {
            shard_map: ShardMap::default(),
            routing,
            confirms: !matches!(placement, Placement::Cluster { confirms: false, .. }),
            zones: placement.zones().cloned(),
            instances: terms.instances.clone(),
            radius: None,
            former_servers: BTreeMap::new(),
            are_peers: terms.masters == Masters::Everyone,
        };
        locator.set_terms(terms);
        locator
    }

    /// Returns whether the servers now need other entities than before.
    pub(crate) fn set_terms(&mut self, terms: &Terms) -> bool {
        let is_limited = self.zones.as_ref().is_some_and(|it| obstacle_to_dividing(it, self.routing, terms).is_none());
        let radius = terms.sending.interest.as_ref().and_then(|interest| interest.radius()).filter(|_| is_limited);
        std::mem::replace(&mut self.radius, radius) != radius
    }

    pub(crate) fn set_shard_map(&mut self, next: ShardMap, now: Time) {
        for (zone, (old, new)) in self.shard_map.zones.iter().zip(&next.zones).enumerate().filter(|_| next.is_divided) {
            for server in old.iter().filter(|server| !new.contains(server)) {
                self.former_servers.entry(zone).or_default().push((*server, now));
            }
        }
        self.shard_map = next;
    }

    /// Forgets the servers that have lost a zone by some time, and returns whether there were any.
    pub(crate) fn forget_former_servers(&mut self, until: Time) -> bool {
        let mut has_forgotten = false;
        self.former_servers.retain(|_, servers| {
            has_forgotten |= servers.extract_if(.., |(_, since)| *since <= until).count() > 0;
            !servers.is_empty()
        });
        has_forgotten
    }

    pub(crate) fn has_shard_map(&self) -> bool {
        self.shard_map.version > 0
    }

    pub(crate) fn is_divided(&self) -> bool {
        self.shard_map.is_divided
    }

    /// How far outside its zones a server needs each change of an entity. `None` means any distance.
    fn reach(&self) -> Option<f64> {
        let (zones, radius) = self.zones.as_ref().zip(self.radius)?;
        let beyond_margin = match self.is_divided() {
            true => zones.border().unwrap_or(0.0).max(BORDER_IN_RADII * radius),
            false => FRESH_RADII * radius,
        };
        Some(beyond_margin + zones.margin())
    }

    pub(crate) fn zone_count(&self) -> usize {
        self.zones.as_ref().map_or(1, Zones::count)
    }

    pub(crate) fn zone_at(&self, point: DVec3) -> usize {
        self.zones.as_ref().map_or(0, |zones| zones.at(point))
    }

    /// The home server for a player who has no entity.
    pub(crate) fn default_home(&self, player: NodeId) -> Option<NodeId> {
        choose(&self.shard_map.serving, key_of(player))
    }

    /// The server that a row's entity, now at `holder`, must move to. `None` if it may stay.
    pub(crate) fn destination(&self, store: &Store, row: usize, holder: NodeId) -> Option<NodeId> {
        let (id, position) = (store.view().ids()[row], store.world_position(row));
        let is_a_players = id.is_of(id.owner()) && self.shard_map.servers.iter().all(|it| it.workspace() != id.owner());
        let own_node = || self.shard_map.serving.iter().find(|node| node.workspace() == id.owner());
        if let Some(owner) = (self.are_peers && id.is_of(id.owner())).then(own_node).flatten() {
            return Some(*owner).filter(|owner| *owner != holder);
        }
        // A player's entities stay together in a zone that is shared.
        let key = key_of(NodeId::new(id.owner(), 0)) ^ if is_a_players { 0 } else { id.counter };
        let server = |offset: DVec3| self.server_at(position + offset, id, key);
        let corners = self.zones.as_ref().map_or([DVec3::ZERO; 4], Zones::margin_corners);
        server(DVec3::ZERO).filter(|it| *it != holder && corners.into_iter().all(|it| server(it) != Some(holder)))
    }

    /// The one server whose steps may spawn an entity at `point`.
    pub(crate) fn spawner_at(&self, point: DVec3, id: EntityId) -> Option<NodeId> {
        self.server_at(point, id, 0)
    }

    fn server_at(&self, point: DVec3, id: EntityId, key: u64) -> Option<NodeId> {
        match self.instances.as_ref().filter(|instances| instances.covers(point, 0.0)) {
            Some(instances) => self.server_of_copy(instances.copy_of(id)),
            None => choose(self.shard_map.zones.get(self.zone_at(point))?, key),
        }
    }

    fn server_of_copy(&self, copy: u32) -> Option<NodeId> {
        self.shard_map.serving.get((copy as usize).checked_rem(self.shard_map.serving.len())?).copied()
    }

    /// The zone of a point that is more than the margin away from a server's zones. `None` too if every server is near
    /// every point.
    pub(crate) fn remote_zone_at(&self, point: DVec3, server: NodeId) -> Option<usize> {
        let zones = self.zones.as_ref().filter(|_| self.radius.is_some())?;
        let is_own = |zone: usize| self.shard_map.zones.get(zone).is_some_and(|servers| servers.contains(&server));
        (!zones.near(point, zones.margin()).any(is_own)).then(|| zones.at(point))
    }

    /// Whether the subscribers of a zone need an entity at some point.
    pub(crate) fn is_near_zone(&self, point: DVec3, zone: usize) -> bool {
        self.zones
            .as_ref()
            .zip(self.reach())
            .is_some_and(|(zones, reach)| zones.near(point, reach).any(|it| it == zone))
    }

    pub(crate) fn zones_of(&self, server: NodeId) -> impl Iterator<Item = usize> {
        (0..self.shard_map.zones.len()).filter(move |zone| self.shard_map.zones[*zone].contains(&server))
    }

    /// Adds the servers whose clients or steps may need an entity. `subscribers` gives further servers for a zone.
    pub(crate) fn add_near_servers<'a>(
        &self,
        entity: Entity<'_>,
        subscribers: impl Fn(usize) -> &'a [NodeId],
        servers: &mut Vec<NodeId>,
    ) {
        let reach = self.reach().filter(|_| entity.role() == EntityRole::Ordinary);
        let (Some((reach, zones)), point) = (reach.zip(self.zones.as_ref()), entity.position()) else {
            return servers.extend(&self.shard_map.servers);
        };
        match self.instances.as_ref().filter(|instances| instances.covers(point, reach)) {
            Some(instances) if !instances.covers(point, 0.0) => return servers.extend(&self.shard_map.servers),
            Some(instances) => servers.extend(self.server_of_copy(instances.copy_of(entity.id()))),
            None => {}
        }
        for zone in zones.near(point, reach) {
            servers.extend(self.shard_map.zones.get(zone).into_iter().flatten().chain(subscribers(zone)));
            servers.extend(self.former_servers.get(&zone).into_iter().flatten().map(|(server, _)| server));
        }
    }

    /// The peer that a server sends every change at once, so that little is lost if the server dies.
    pub(crate) fn backup_of(&self, index: usize) -> Option<NodeId> {
        let ShardMap { servers, serving, .. } = &self.shard_map;
        let next = self.routing.backup(index, servers.len()).map(|index| servers[index]);
        if !self.is_divided() {
            return next;
        }
        // A server that is being drained cannot stop while it is a backup.
        let mut others = servers[index + 1..].iter().chain(&servers[..index]);
        // The oldest server is usually the host, which keeps running when it has been drained.
        others.find(|server| serving.contains(server)).or(servers[..index].first()).copied().or(next)
    }
}

fn key_of(node: NodeId) -> u64 {
    let (index, instance, part) = node.into();
    u64::from(index) << 48 | u64::from(instance) << 16 | u64::from(part)
}

/// Rendezvous hashing: when a server joins or leaves, only its own share of the keys moves.
fn choose(servers: &[NodeId], key: u64) -> Option<NodeId> {
    match servers {
        [only] => Some(*only),
        _ => servers.iter().copied().max_by_key(|server| xxh3_64_with_seed(&key.to_le_bytes(), key_of(*server))),
    }
}
