//! How nodes come and go.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use plugsync_runtime::{Node, Outbox, PeerEvent, Probe, Standing, Visit};
use plugsync_workspace_model::{NodeId, WorkspaceId};

use super::Simulation;
use crate::capacity::Capacity;
use crate::own_clock::OwnClock;
use crate::station::Station;
use crate::wire_meter::WireMeter;
use crate::{TrialError, TrueTime};

impl Simulation<'_> {
    /// Starts one more workspace instance, which must not have run before.
    pub fn join(&mut self, workspace: WorkspaceId) -> Result<(), TrialError> {
        self.add(
            &self.plan.nodes_of(workspace).filter(|id| !self.station_of.contains_key(id)).collect::<Vec<_>>(),
            false,
        )
    }

    /// Stops a workspace instance. What it has sent still arrives, and its peers do not know until it [leaves](Self::leave).
    pub fn crash(&mut self, workspace: WorkspaceId) {
        for station in self.stations_of(workspace) {
            self.report_traffic_of(station as usize);
            let station = &mut self.stations[station as usize];
            (station.node, station.meter) = (None, None);
        }
    }

    /// Stops a workspace instance. Its peers know at once.
    pub fn leave(&mut self, workspace: WorkspaceId) -> Result<(), TrialError> {
        self.crash(workspace);
        for station in self.stations_of(workspace) {
            let Station { id, links, detours, .. } = &mut self.stations[station as usize];
            let (id, peers) = (*id, mem::take(links).into_keys().chain(mem::take(detours).into_keys()));
            for peer in Vec::from_iter(peers.filter_map(|peer| self.station_of.get(&peer).copied())) {
                self.stations[peer as usize].links.remove(&id);
                self.stations[peer as usize].detours.remove(&id);
                self.tell(peer, PeerEvent::Left(id))?;
            }
            self.registry.leave(id);
        }
        self.publish()
    }

    /// Has a server of a cluster give up all that it has. It then leaves.
    pub fn drain(&mut self, server: WorkspaceId) -> Result<(), TrialError> {
        self.registry.drain(server).map_err(|problem| TrialError::Unfit(self.now, problem.to_string()))?;
        self.publish()
    }

    /// How each master stands, on the connectors that have several, each with its connector's place.
    pub fn standings(&self) -> Vec<(usize, Standing)> {
        self.registry.standings()
    }

    pub(super) fn add(&mut self, nodes: &[NodeId], are_back: bool) -> Result<(), TrialError> {
        nodes.iter().try_for_each(|id| self.start_station(*id))?;
        for id in nodes.iter().filter(|_| are_back) {
            let visit = Visit { workspace: id.workspace(), key: None, first: Visit::first_at(self.now) };
            for told in BTreeSet::from([*id, self.layout.host()]) {
                self.stations[self.station_of[&told] as usize].node.iter_mut().for_each(|it| it.receive_visit(visit));
            }
        }
        for id in nodes {
            for (one, other) in self.registry.enter(*id) {
                self.connect(one, other)?;
                self.connect(other, one)?;
            }
            self.follow_up(self.station_of[id], Ok(()))?;
        }
        self.publish()
    }

    /// Gives the nodes the registry's news, which takes no time, and stops the servers that have been drained.
    pub(super) fn publish(&mut self) -> Result<(), TrialError> {
        let mut news = Outbox::default();
        self.registry.publish(self.now, &mut news);
        for packet in news.packets() {
            let station = self.station_of[&packet.to];
            self.drive(station, |node, now, outbox, probe| {
                node.receive(now, NodeId::REGISTRY, packet.bytes, outbox, probe)
            })?;
        }
        self.registry.drained().first().map_or(Ok(()), |server| self.leave(*server))
    }

    fn stations_of(&self, workspace: WorkspaceId) -> Vec<u32> {
        self.plan.nodes_of(workspace).filter_map(|id| self.station_of.get(&id).copied()).collect()
    }

    fn start_station(&mut self, id: NodeId) -> Result<(), TrialError> {
        let (station, host) = (self.stations.len() as u32, self.layout.host());
        let links = || [self.layout.link(id, host), self.layout.link(host, id)];
        let clock = self.layout.clock(id).map(|local| Box::new(OwnClock::start(local, links(), self.now)));
        self.pings.extend(clock.as_ref().and_then(|clock| clock.next_step()).map(|at| Reverse((at, station))));
        let start = clock.as_ref().map_or(self.now, |clock| clock.shared(self.now));
        let mut probe = self.probe.as_deref_mut().map(|probe| TrueTime { now: self.now, probe });
        let probe = probe.as_mut().map(|probe| probe as &mut dyn Probe);
        let node =
            Node::start(Arc::clone(&self.plan), id, self.seed.named("nodes"), start, Some(&self.disk.saved), probe);
        let node = Some(node.map_err(|fault| TrialError::Node { at: self.now, fault })?);
        let (capacity, (links, detours)) =
            (self.layout.deployment(id).messages_per_s.map(Capacity::new), Default::default());
        let is_metered = self.probe.is_some() && id != host;
        let meter = is_metered.then(|| Box::new(WireMeter::new(self.now)));
        self.station_of.insert(id, station);
        self.stations.push(Station { id, node, links, detours, capacity, tick: None, clock, meter });
        Ok(())
    }

    fn connect(&mut self, from: NodeId, to: NodeId) -> Result<(), TrialError> {
        let running = |id| self.station_of.get(&id).copied().filter(|at| self.stations[*at as usize].node.is_some());
        let (Some(near), Some(far)) = (running(from), running(to)) else { return Ok(()) };
        let Station { links, detours, .. } = &mut self.stations[near as usize];
        match self.layout.gateway_between(from, to) {
            Some(gateway) => _ = detours.insert(to, gateway),
            None => _ = links.entry(to).or_insert_with(|| (self.layout.link(from, to), far)),
        }
        self.tell(near, PeerEvent::Joined(to))
    }

    fn tell(&mut self, station: u32, event: PeerEvent) -> Result<(), TrialError> {
        self.drive(station, |node, now, outbox, probe| node.peer(now, event, outbox, probe))
    }
}
