//! Who the keepers are, and which of them each entity belongs with.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::architecture::{Masters, Terms};
use plugsync_workspace_model::{DVec3, Entity, EntityId, Instances, NodeId, Store};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Placement, Routing, Zones};

/// What the registrar tells the keepers. Each gets every chart, before any reliable message that another sends under it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Chart {
    /// From 1.
    pub(crate) version: u64,
    /// The version of the last chart that lost a keeper.
    pub(crate) inquest: u64,
    /// The oldest first.
    pub(crate) keepers: Vec<NodeId>,
    /// Those that are not being drained.
    pub(crate) serving: Vec<NodeId>,
    /// The keepers of each zone.
    pub(crate) zones: Vec<Vec<NodeId>>,
}

/// The newest chart, with the attributes that it is read by.
pub(crate) struct Atlas {
    pub(crate) chart: Chart,
    pub(crate) routing: Routing,
    pub(crate) confirms: bool,
    zones: Option<Zones>,
    instances: Option<Arc<Instances>>,
    /// How far from a keeper's zones its tenants may be sent entities. `None` is any distance.
    reach: Option<f64>,
    /// For some zones, the homes of players who see there through a further entity of theirs.
    onlookers: BTreeMap<usize, Vec<NodeId>>,
    are_peers: bool,
}

impl Atlas {
    pub(crate) fn new(terms: &Terms, placement: &Placement, routing: Routing) -> Self {
        let zones = placement.zones().cloned();
        let radius = terms.sending.interest.as_ref().and_then(|interest| interest.radius());
        // Tiles and hysteresis send entities beyond the radius, and a shadow must be fresh before it comes into sight.
        let reach = radius.zip(zones.as_ref()).map(|(radius, zones)| 2.0 * radius + zones.margin());
        Self {
            chart: Chart::default(),
            routing,
            confirms: !matches!(placement, Placement::Cluster { confirms: false, .. }),
            zones,
            instances: terms.instances.clone(),
            // A relay does not know what those behind its neighbours need.
            reach: reach.filter(|_| !routing.relays()),
            onlookers: BTreeMap::new(),
            are_peers: terms.masters == Masters::Everyone,
        }
    }

    pub(crate) fn zone_count(&self) -> usize {
        self.zones.as_ref().map_or(1, Zones::count)
    }

    pub(crate) fn zone_at(&self, point: DVec3) -> usize {
        self.zones.as_ref().map_or(0, |zones| zones.at(point))
    }

    /// The keeper that takes in a player who has no entity.
    pub(crate) fn greeter(&self, player: NodeId) -> Option<NodeId> {
        choose(&self.chart.serving, key_of(player))
    }

    /// The keeper that an entity at `holder` is to go to, unless it may stay.
    pub(crate) fn destination(&self, entity: Entity<'_>, holder: NodeId) -> Option<NodeId> {
        let (id, margin) = (entity.id(), self.zones.as_ref().map_or(0.0, Zones::margin));
        let is_a_players = id.is_of(id.owner()) && self.chart.keepers.iter().all(|it| it.workspace() != id.owner());
        let own_node = || self.chart.serving.iter().find(|node| node.workspace() == id.owner());
        if let Some(owner) = (self.are_peers && id.is_of(id.owner())).then(own_node).flatten() {
            return Some(*owner).filter(|owner| *owner != holder);
        }
        // A player's entities stay together in a zone that is shared.
        let key = key_of(NodeId::new(id.owner(), 0)) ^ if is_a_players { 0 } else { id.counter };
        let keeper = |offset: [f64; 2]| {
            self.keeper_at(entity.position() + margin * DVec3::new(offset[0], offset[1], 0.0), id, key)
        };
        let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
        keeper([0.0; 2]).filter(|it| *it != holder && corners.into_iter().all(|it| keeper(it) != Some(holder)))
    }

    /// The one keeper whose steps may spawn an entity there.
    pub(crate) fn founder_at(&self, point: DVec3, id: EntityId) -> Option<NodeId> {
        self.keeper_at(point, id, 0)
    }

    fn keeper_at(&self, point: DVec3, id: EntityId, key: u64) -> Option<NodeId> {
        match self.instances.as_ref().filter(|instances| instances.covers(point, 0.0)) {
            Some(instances) => self.keeper_of_copy(instances.copy_of(id)),
            None => choose(self.chart.zones.get(self.zone_at(point))?, key),
        }
    }

    fn keeper_of_copy(&self, copy: u32) -> Option<NodeId> {
        self.chart.serving.get((copy as usize).checked_rem(self.chart.serving.len())?).copied()
    }

    /// Takes each player with its home, which follows only the first of its entities.
    pub(crate) fn find_onlookers(&mut self, homes: impl Iterator<Item = (NodeId, NodeId)>, store: &Store) {
        self.onlookers.clear();
        let Some(zones) = self.zones.as_ref().filter(|_| self.reach.is_some()) else { return };
        for (player, home) in homes.map(|(player, home)| (player.workspace(), home)) {
            let first = store.owned_by(player).find(|id| id.is_of(player));
            for row in store.owned_by(player).filter(|id| Some(*id) != first).filter_map(|id| store.row(id)) {
                let homes = self.onlookers.entry(zones.at(store.view().entity(row).position())).or_default();
                homes.extend((!homes.contains(&home)).then_some(home));
            }
        }
    }

    /// Fills `keepers` with those whose tenants may be sent an entity. Returns `false` instead if that is all of them.
    pub(crate) fn narrow_down(&self, entity: Entity<'_>, keepers: &mut Vec<NodeId>) -> bool {
        let (Some((reach, zones)), point) = (self.reach.zip(self.zones.as_ref()), entity.position()) else {
            return false;
        };
        keepers.clear();
        match self.instances.as_ref().filter(|instances| instances.covers(point, reach)) {
            Some(instances) if !instances.covers(point, 0.0) => return false,
            Some(instances) => keepers.extend(self.keeper_of_copy(instances.copy_of(entity.id()))),
            None => {}
        }
        for zone in zones.round(point, reach) {
            keepers.extend(self.chart.zones.get(zone).into_iter().chain(self.onlookers.get(&zone)).flatten());
        }
        true
    }
}

fn key_of(node: NodeId) -> u64 {
    let (index, instance, part) = node.into();
    u64::from(index) << 48 | u64::from(instance) << 16 | u64::from(part)
}

/// Rendezvous hashing: when a keeper comes or goes, only its own share changes hands.
fn choose(keepers: &[NodeId], key: u64) -> Option<NodeId> {
    match keepers {
        [only] => Some(*only),
        _ => keepers.iter().copied().max_by_key(|keeper| xxh3_64_with_seed(&key.to_le_bytes(), key_of(*keeper))),
    }
}
