//! Keeps the list of one connector's keepers, and draws their charts.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_cccm::wire::{Decoder, Malformed, append};
use plugsync_workspace_model::NodeId;

use crate::chart::Chart;
use crate::note::Report;
use crate::{Placement, Zone, Zones};

/// The weight of the newest second in a zone's load.
const SMOOTHING: f64 = 0.5;

/// The one judge of which keepers are alive. Like a node, it does no I/O.
#[derive(Debug)]
pub struct ZoneAllocator {
    placement: Placement,
    /// The last that was published.
    chart: Chart,
    keepers: Vec<NodeId>,
    /// Each with the version of the first chart that says so, and whether it has since reported that it is idle.
    draining: BTreeMap<NodeId, (u64, bool)>,
    loads: Vec<f64>,
    /// The loads of the round that is being reported, and who has reported them.
    round: (Vec<f64>, BTreeSet<NodeId>),
    is_stirred: bool,
}

/// How one keeper stands.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    /// Its node.
    pub node: NodeId,
    /// The zones that it has, or shares.
    pub zones: Vec<usize>,
    /// Its part of their load.
    pub load: f64,
    /// Whether it is giving up all that it has.
    pub is_draining: bool,
    /// Whether it has done so.
    pub is_drained: bool,
}

impl ZoneAllocator {
    /// One that knows of no keeper yet.
    pub fn new(placement: &Placement) -> Self {
        let (loads, (chart, keepers, draining)) =
            (vec![0.0; placement.zones().map_or(1, Zones::count)], Default::default());
        let round = (loads.clone(), BTreeSet::new());
        Self { placement: placement.clone(), chart, keepers, draining, loads, round, is_stirred: false }
    }

    /// The keepers, the oldest first.
    pub fn keepers(&self) -> &[NodeId] {
        &self.keepers
    }

    /// Adds a keeper.
    pub fn enter(&mut self, node: NodeId) {
        self.keepers.push(node);
        self.is_stirred = true;
    }

    /// Strikes a keeper off, for good.
    pub fn leave(&mut self, node: NodeId) {
        self.is_stirred |= self.keepers.contains(&node);
        self.keepers.retain(|keeper| *keeper != node);
        self.draining.remove(&node);
    }

    /// Whether a keeper could be drained, and another would be left to serve.
    pub fn can_drain(&self, node: NodeId) -> bool {
        self.keepers.contains(&node) && self.keepers.iter().any(|it| *it != node && !self.draining.contains_key(it))
    }

    /// Has a keeper give up its zones, its entities and its tenants.
    pub fn drain(&mut self, node: NodeId) {
        self.draining.entry(node).or_insert((self.chart.version + 1, false));
        self.is_stirred = true;
    }

    /// Whether it has done so.
    pub fn is_drained(&self, node: NodeId) -> bool {
        self.draining.get(&node).is_some_and(|(_, is_idle)| *is_idle)
    }

    /// Takes a keeper's report.
    pub fn hear(&mut self, from: NodeId, bytes: &[u8]) -> Result<(), Malformed> {
        let Report { version, loads, is_idle } = Decoder::new(bytes).take_last()?;
        if loads.iter().any(|(zone, _)| *zone >= self.loads.len()) {
            return Err(Malformed("the load of a zone that does not exist"));
        }
        if let Some((since, is_drained)) = self.draining.get_mut(&from) {
            *is_drained = is_idle && version >= *since;
        }
        let (round, reporters) = &mut self.round;
        if self.keepers.contains(&from) && reporters.insert(from) {
            loads.into_iter().for_each(|(zone, load)| round[zone] += f64::from(load));
        }
        if self.keepers.iter().all(|keeper| reporters.contains(keeper)) {
            self.loads.iter_mut().zip(&*round).for_each(|(load, newest)| *load += SMOOTHING * (newest - *load));
            round.fill(0.0);
            reporters.clear();
            self.is_stirred = true;
        }
        Ok(())
    }

    /// The next chart, if anything has changed. Every keeper must get it, before anything that another sends under it.
    pub fn publish(&mut self) -> Option<Vec<u8>> {
        if !std::mem::take(&mut self.is_stirred) || self.keepers.is_empty() {
            return None;
        }
        if self.keepers.iter().all(|keeper| self.draining.contains_key(keeper)) {
            self.draining.clear();
        }
        let serving = Vec::from_iter(self.keepers.iter().copied().filter(|it| !self.draining.contains_key(it)));
        let mut chart = Chart { keepers: self.keepers.clone(), zones: self.assign(&serving), serving, ..self.chart };
        if chart == self.chart {
            return None;
        }
        chart.version += 1;
        if self.chart.keepers.iter().any(|keeper| !chart.keepers.contains(keeper)) {
            chart.inquest = chart.version;
        }
        let mut bytes = Vec::new();
        append(&chart, &mut bytes);
        self.chart = chart;
        Some(bytes)
    }

    /// How each keeper stands.
    pub fn standings(&self) -> Vec<Standing> {
        let standing = |node: &NodeId| {
            let zones =
                Vec::from_iter((0..self.chart.zones.len()).filter(|zone| self.chart.zones[*zone].contains(node)));
            let load =
                zones.iter().fold(0.0, |sum, zone| sum + self.loads[*zone] / self.chart.zones[*zone].len() as f64);
            let (is_draining, is_drained) = (self.draining.contains_key(node), self.is_drained(*node));
            Standing { node: *node, zones, load, is_draining, is_drained }
        };
        self.keepers.iter().map(standing).collect()
    }

    fn assign(&self, serving: &[NodeId]) -> Vec<Vec<NodeId>> {
        let Placement::Cluster { zones, balancer, .. } = &self.placement else { return vec![serving.into()] };
        // The oldest server is the global one. It has the fringe and, unless it is alone, nothing else.
        let global = serving.first().filter(|_| zones.as_ref().is_some_and(Zones::has_fringe));
        let servers = &serving[usize::from(global.is_some() && serving.len() > 1)..];
        let zone = |place: usize| {
            let keepers = self.chart.zones.get(place).into_iter().flatten();
            let servers = keepers.filter_map(|keeper| servers.iter().position(|server| server == keeper)).collect();
            Zone { load: self.loads[place], servers }
        };
        let mut grid = Vec::from_iter((0..zones.as_ref().map_or(1, Zones::in_grid)).map(zone));
        balancer.balance(servers.len(), &mut grid);
        mend(servers.len(), &mut grid);
        let named = grid.iter().map(|zone| zone.servers.iter().map(|server| servers[*server]).collect());
        named.chain(global.map(|global| vec![*global])).collect()
    }
}

/// Leaves each zone with servers that exist, whatever a balancer has done.
fn mend(servers: usize, zones: &mut [Zone]) {
    let mut counts = vec![0; servers];
    for zone in &mut *zones {
        zone.servers =
            BTreeSet::from_iter(zone.servers.drain(..).filter(|server| *server < servers)).into_iter().collect();
        zone.servers.iter().for_each(|server| counts[*server] += 1);
    }
    for zone in zones.iter_mut().filter(|zone| zone.servers.is_empty()) {
        zone.servers.extend((0..servers).min_by_key(|server| counts[*server]));
        zone.servers.iter().for_each(|server| counts[*server] += 1);
    }
}
