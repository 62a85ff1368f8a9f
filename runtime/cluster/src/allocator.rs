//! Keeps the list of one connector's zone servers, and publishes their shard maps.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_cccm::wire::{Decoder, Malformed, append};
use plugsync_workspace_model::NodeId;

use crate::messages::{DrainProgress, LoadReport};
use crate::shard_map::ShardMap;
use crate::{Placement, Zone, Zones};

/// The weight of the newest second in a zone's load.
const SMOOTHING: f64 = 0.5;

/// The single authority on which zone servers are alive, and on their zones. Like a node, it does no I/O.
#[derive(Debug)]
pub struct ZoneAllocator {
    placement: Placement,
    /// The last shard map that was published.
    shard_map: ShardMap,
    servers: Vec<NodeId>,
    draining: BTreeMap<NodeId, Drain>,
    /// The servers that have left since the last shard map, and had handed everything over.
    emptied: Vec<NodeId>,
    /// The servers that had zones under an earlier allocator, each with those zones.
    former_zones: BTreeMap<NodeId, BTreeSet<usize>>,
    loads: Vec<f64>,
    /// The zone loads of the current round of reports, and the servers that have reported in it.
    round: (Vec<f64>, BTreeSet<NodeId>),
    needs_publish: bool,
}

#[derive(Debug)]
struct Drain {
    /// The first version of the shard map in which the server is not serving.
    since: u64,
    /// What the server has last reported under such a version.
    progress: DrainProgress,
}

/// The status of one zone server.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    /// Its node.
    pub node: NodeId,
    /// The zones that it has, or shares.
    pub zones: Vec<usize>,
    /// Its share of those zones' load.
    pub load: f64,
    /// Whether it is giving up its zones, entities and clients.
    pub is_draining: bool,
    /// Whether it has finished draining.
    pub is_drained: bool,
}

impl ZoneAllocator {
    /// An allocator with no servers yet, for a world that may be [divided](Placement::divides).
    pub fn new(placement: &Placement, is_divided: bool) -> Self {
        let loads = vec![0.0; placement.zones().map_or(1, Zones::count)];
        let round = (loads.clone(), BTreeSet::new());
        Self {
            placement: placement.clone(),
            shard_map: ShardMap { is_divided, ..ShardMap::default() },
            servers: Vec::new(),
            draining: BTreeMap::new(),
            emptied: Vec::new(),
            former_zones: BTreeMap::new(),
            loads,
            round,
            needs_publish: false,
        }
    }

    /// The zone servers, the oldest first.
    pub fn servers(&self) -> &[NodeId] {
        &self.servers
    }

    /// Adds a zone server.
    pub fn enter(&mut self, node: NodeId) {
        self.servers.push(node);
        self.needs_publish = true;
    }

    /// Has a server start from the zones that it had under an earlier allocator.
    pub fn give_back(&mut self, node: NodeId, zones: impl Iterator<Item = usize>) {
        for zone in zones {
            self.former_zones.entry(node).or_default().insert(zone);
        }
    }

    /// Removes a zone server for good.
    pub fn leave(&mut self, node: NodeId) {
        self.needs_publish |= self.servers.contains(&node);
        self.servers.retain(|server| *server != node);
        if self.draining.remove(&node).is_some_and(|drain| drain.progress == DrainProgress::Empty) {
            self.emptied.push(node);
        }
        self.former_zones.remove(&node);
    }

    /// Whether a server could be drained, and another would be left to serve.
    pub fn can_drain(&self, node: NodeId) -> bool {
        self.servers.contains(&node) && self.servers.iter().any(|it| *it != node && !self.draining.contains_key(it))
    }

    /// Has a server give up its zones, its entities and its clients.
    pub fn drain(&mut self, node: NodeId) {
        self.draining.entry(node).or_insert(Drain { since: self.shard_map.version + 1, progress: DrainProgress::Busy });
        self.needs_publish = true;
    }

    /// Whether a server has finished draining.
    pub fn is_drained(&self, node: NodeId) -> bool {
        self.draining.get(&node).is_some_and(|drain| drain.progress != DrainProgress::Busy)
    }

    /// Handles a server's load report.
    pub fn on_report(&mut self, from: NodeId, bytes: &[u8]) -> Result<(), Malformed> {
        let LoadReport { version, loads, progress } = Decoder::new(bytes).take_last()?;
        if loads.iter().any(|(zone, _)| *zone >= self.loads.len()) {
            return Err(Malformed("the load of a zone that does not exist"));
        }
        if let Some(drain) = self.draining.get_mut(&from).filter(|drain| version >= drain.since) {
            drain.progress = progress;
        }
        let (round, reporters) = &mut self.round;
        if self.servers.contains(&from) && reporters.insert(from) {
            for (zone, load) in loads {
                round[zone] += f64::from(load);
            }
        }
        if self.servers.iter().all(|server| reporters.contains(server)) {
            for (load, newest) in self.loads.iter_mut().zip(&*round) {
                *load += SMOOTHING * (newest - *load);
            }
            round.fill(0.0);
            reporters.clear();
            self.needs_publish = true;
        }
        Ok(())
    }

    /// The next shard map, if anything has changed. Every server must get it before anything that another server sends
    /// under it.
    pub fn publish(&mut self) -> Option<Vec<u8>> {
        if !std::mem::take(&mut self.needs_publish) || self.servers.is_empty() {
            return None;
        }
        if self.servers.iter().all(|server| self.draining.contains_key(server)) {
            self.draining.clear();
        }
        let serving = Vec::from_iter(self.servers.iter().copied().filter(|it| !self.draining.contains_key(it)));
        let mut shard_map =
            ShardMap { servers: self.servers.clone(), zones: self.assign(&serving), serving, ..self.shard_map.clone() };
        if shard_map == self.shard_map {
            return None;
        }
        shard_map.version += 1;
        shard_map.emptied = std::mem::take(&mut self.emptied);
        shard_map.newcomers = shard_map.servers.iter().filter(|it| !self.shard_map.servers.contains(it)).count();
        if self.shard_map.servers.iter().any(|server| !shard_map.servers.contains(server)) {
            shard_map.failover = shard_map.version;
        }
        let mut bytes = Vec::new();
        append(&shard_map, &mut bytes);
        self.shard_map = shard_map;
        Some(bytes)
    }

    /// The status of each server.
    pub fn standings(&self) -> Vec<Standing> {
        let standing = |node: &NodeId| {
            let zones = Vec::from_iter(
                (0..self.shard_map.zones.len()).filter(|zone| self.shard_map.zones[*zone].contains(node)),
            );
            let load =
                zones.iter().fold(0.0, |sum, zone| sum + self.loads[*zone] / self.shard_map.zones[*zone].len() as f64);
            let is_draining = self.draining.contains_key(node);
            let is_drained = self.is_drained(*node);
            Standing { node: *node, zones, load, is_draining, is_drained }
        };
        self.servers.iter().map(standing).collect()
    }

    fn assign(&self, serving: &[NodeId]) -> Vec<Vec<NodeId>> {
        let Placement::Cluster { zones, balancer, .. } = &self.placement else { return vec![serving.into()] };
        // The oldest server is the global one. It has the fringe and, unless it is alone, nothing else.
        let global = serving.first().filter(|_| zones.as_ref().is_some_and(Zones::has_fringe));
        let mut servers = serving[usize::from(global.is_some() && serving.len() > 1)..].to_vec();
        // A balancer that goes by the servers' order then keeps each in the part of the world that it had.
        servers.sort_by_key(|server| {
            self.former_zones.get(server).and_then(BTreeSet::first).copied().unwrap_or(usize::MAX)
        });
        let returning = Vec::from_iter(self.former_zones.iter().filter(|(it, _)| !self.shard_map.servers.contains(it)));
        let zone = |index: usize| {
            let mut current =
                Vec::from_iter(returning.iter().filter(|(_, had)| had.contains(&index)).map(|(it, _)| *it));
            if current.is_empty() {
                current.extend(self.shard_map.zones.get(index).into_iter().flatten());
            }
            let servers =
                current.into_iter().filter_map(|node| servers.iter().position(|server| server == node)).collect();
            Zone { load: self.loads[index], servers }
        };
        let mut grid = Vec::from_iter((0..zones.as_ref().map_or(1, Zones::in_grid)).map(zone));
        balancer.balance(servers.len(), &mut grid);
        repair_assignment(servers.len(), &mut grid);
        let named = grid.iter().map(|zone| zone.servers.iter().map(|server| servers[*server]).collect());
        named.chain(global.map(|global| vec![*global])).collect()
    }
}

/// Gives each zone at least one server, and only servers that exist, whatever a balancer has done.
fn repair_assignment(servers: usize, zones: &mut [Zone]) {
    let mut counts = vec![0; servers];
    for zone in &mut *zones {
        zone.servers =
            BTreeSet::from_iter(zone.servers.drain(..).filter(|server| *server < servers)).into_iter().collect();
        for server in &zone.servers {
            counts[*server] += 1;
        }
    }
    for zone in zones.iter_mut().filter(|zone| zone.servers.is_empty()) {
        zone.servers.extend((0..servers).min_by_key(|server| counts[*server]));
        for server in &zone.servers {
            counts[*server] += 1;
        }
    }
}
