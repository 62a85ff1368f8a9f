use plugsync_workspace_model::Fraction;
use serde::{Deserialize, Serialize};

use super::Fixed;
use crate::{Balancer, Zone};

/// Moves zones from the busiest server to the idlest, and shares a zone whose load is more than one server's share.
#[derive(Debug, Serialize, Deserialize)]
#[serde(default)]
struct ByLoad {
    /// A change must relieve the busiest server by this share of the mean load, since every move costs hand-overs.
    tolerance: Fraction,
    share: bool,
}

impl Default for ByLoad {
    fn default() -> Self {
        Self { tolerance: Fraction::clamped(0.1), share: true }
    }
}

#[typetag::serde]
impl Balancer for ByLoad {
    fn balance(&self, servers: usize, zones: &mut [Zone]) {
        if zones.iter().all(|zone| zone.servers.is_empty()) {
            Fixed {}.balance(if self.share { servers } else { servers.min(zones.len()) }, zones);
        }
        let mut loads = ServerLoads(vec![0.0; servers]);
        for zone in zones.iter() {
            loads.add(zone, 1.0);
        }
        for zone in zones.iter_mut().filter(|zone| zone.servers.is_empty()) {
            loads.assign(zone, vec![loads.idlest()]);
        }
        let mean = loads.0.iter().sum::<f64>() / servers as f64;
        let min_gain = self.tolerance.get() * mean;
        for zone in zones.iter_mut().filter(|zone| zone.servers.len() > 1 && zone.load > 0.0) {
            let fewer = zone.servers[..zone.servers.len() - 1].to_vec();
            // Unshare at half the gain that would share the zone again, so that the assignment cannot oscillate.
            if loads.gain(zone, &fewer) > -min_gain / 2.0 {
                loads.assign(zone, fewer);
            }
        }
        for _ in 0..zones.len() + servers {
            let Some((_, zone, servers)) = self.best_relief(zones, &loads, mean).filter(|it| it.0 > min_gain) else {
                break;
            };
            loads.assign(&mut zones[zone], servers);
        }
    }
}

impl ByLoad {
    /// The change that relieves the busiest server most: its gain, the zone, and the zone's new servers.
    fn best_relief(&self, zones: &[Zone], loads: &ServerLoads, mean: f64) -> Option<(f64, usize, Vec<usize>)> {
        let busiest = loads.busiest();
        let idlest = loads.idlest();
        let is_movable = |zone: &Zone| zone.servers.contains(&busiest) && busiest != idlest;
        let reliefs = zones.iter().enumerate().filter(|(_, zone)| is_movable(zone)).flat_map(|(index, zone)| {
            let shared = Vec::from_iter(zone.servers.iter().copied().filter(|it| *it != idlest).chain([idlest]));
            let moved = Vec::from_iter(shared.iter().copied().filter(|server| *server != busiest));
            let is_crowded = self.share && zone.load / zone.servers.len() as f64 > mean;
            [moved].into_iter().chain(is_crowded.then_some(shared)).map(move |it| (loads.gain(zone, &it), index, it))
        });
        reliefs.max_by(|one, other| one.0.total_cmp(&other.0))
    }
}

/// The load of each server.
struct ServerLoads(Vec<f64>);

impl ServerLoads {
    fn add(&mut self, zone: &Zone, times: f64) {
        for server in &zone.servers {
            self.0[*server] += times * zone.load / zone.servers.len() as f64;
        }
    }

    fn assign(&mut self, zone: &mut Zone, servers: Vec<usize>) {
        self.add(zone, -1.0);
        zone.servers = servers;
        self.add(zone, 1.0);
    }

    /// How much giving a zone to `servers` would lower the highest load among its old and new servers.
    fn gain(&self, zone: &Zone, servers: &[usize]) -> f64 {
        let part = |of: &[usize], server| if of.contains(server) { zone.load / of.len() as f64 } else { 0.0 };
        let concerned = || zone.servers.iter().chain(servers);
        let after = concerned().map(|server| self.0[*server] - part(&zone.servers, server) + part(servers, server));
        concerned().map(|server| self.0[*server]).fold(0.0, f64::max) - after.fold(0.0, f64::max)
    }

    fn idlest(&self) -> usize {
        (0..self.0.len()).min_by(|one, other| self.0[*one].total_cmp(&self.0[*other])).unwrap_or_default()
    }

    fn busiest(&self) -> usize {
        (0..self.0.len()).max_by(|one, other| self.0[*one].total_cmp(&self.0[*other])).unwrap_or_default()
    }
}
