//! The shard map: which zone servers exist, and which of them each entity belongs to.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{DVec3, Entity, EntityId, Instances, NodeId, Store};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Placement, Routing, Zones};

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
    /// How far outside a server's zones its clients may be sent entities. `None` means any distance.
    reach: Option<f64>,
    /// For some zones, the home servers of players who see into the zone through an entity other than their first.
    remote_viewers: BTreeMap<usize, Vec<NodeId>>,
    are_peers: bool,
}

impl ShardLocator {
    pub(crate) fn new(terms: &Terms, placement: &Placement, routing: Routing) -> Self {
        let zones = placement.zones().cloned();
        let radius = terms.sending.interest.as_ref().and_then(|interest| interest.radius());
        // Tiles and hysteresis send entities beyond the radius, and a shadow must be up to date before it comes into
        // sight.
        let reach = radius.zip(zones.as_ref()).map(|(radius, zones)| 2.0 * radius + zones.margin());
        Self {
            shard_map: ShardMap::default(),
            routing,
            confirms: !matches!(placement, Placement::Cluster { confirms: false, .. }),
            zones,
            instances: terms.instances.clone(),
            // A relay does not know what the servers behind its neighbours need. A child in a zone needs its ancestors,
            // which may be any distance away.
            reach: reach.filter(|_| !routing.relays() && terms.schema.parent().is_none()),
            remote_viewers: BTreeMap::new(),
            are_peers: terms.masters == Masters::Everyone,
        }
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

    /// Rebuilds `remote_viewers` from each player and its home server. A player's home follows only its first entity.
    pub(crate) fn find_remote_viewers(&mut self, homes: impl Iterator<Item = (NodeId, NodeId)>, store: &Store) {
        self.remote_viewers.clear();
        let Some(zones) = self.zones.as_ref().filter(|_| self.reach.is_some()) else { return };
        for (player, home) in homes.map(|(player, home)| (player.workspace(), home)) {
            let first = store.owned_by(player).find(|id| id.is_of(player));
            for row in store.owned_by(player).filter(|id| Some(*id) != first).filter_map(|id| store.row(id)) {
                let homes = self.remote_viewers.entry(zones.at(store.view().entity(row).position())).or_default();
                homes.extend((!homes.contains(&home)).then_some(home));
            }
        }
    }

    /// Fills `servers` with the servers whose clients may be sent an entity. Returns `false` instead if that is all of
    /// them.
    pub(crate) fn interested_servers(&self, entity: Entity<'_>, servers: &mut Vec<NodeId>) -> bool {
        let (Some((reach, zones)), point) = (self.reach.zip(self.zones.as_ref()), entity.position()) else {
            return false;
        };
        servers.clear();
        match self.instances.as_ref().filter(|instances| instances.covers(point, reach)) {
            Some(instances) if !instances.covers(point, 0.0) => return false,
            Some(instances) => servers.extend(self.server_of_copy(instances.copy_of(entity.id()))),
            None => {}
        }
        for zone in zones.near(point, reach) {
            servers.extend(self.shard_map.zones.get(zone).into_iter().chain(self.remote_viewers.get(&zone)).flatten());
        }
        true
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
