use std::collections::BTreeMap;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use plugsync_links::{Link, Network};
use plugsync_refinery::Plan;
use plugsync_runtime::{Delivery, Fault, Node, Outbox, PeerEvent, Probe, contacts};
use plugsync_workspace_model::{NodeId, Seed, Time, WorkspaceId};

use crate::TrialError;
use crate::agenda::{Agenda, Event, Letter};

/// More events than this at one instant are taken for an endless loop.
const MOST_EVENTS_AT_ONCE: u32 = 50_000_000;

/// The nodes of a plan on an emulated network, on a virtual clock.
pub struct Simulation<'p> {
    plan: Arc<Plan>,
    network: Network,
    seed: Seed,
    probe: Option<&'p mut dyn Probe>,
    now: Time,
    stations: Vec<Station>,
    station_of: BTreeMap<NodeId, u32>,
    agenda: Agenda,
    outbox: Outbox,
}

struct Station {
    /// `None` once it has left.
    node: Option<Node>,
    /// The way to each peer, and the peer's station.
    links: BTreeMap<NodeId, (Link, u32)>,
    /// The tick on the agenda that counts. Any other for this station is out of date.
    tick: Option<Time>,
}

impl<'p> Simulation<'p> {
    /// Starts every workspace instance of the plan, at time zero.
    pub fn start(
        plan: Arc<Plan>,
        network: Network,
        seed: Seed,
        probe: Option<&'p mut dyn Probe>,
    ) -> Result<Self, TrialError> {
        let nodes: Vec<_> = plan.instances().flat_map(|workspace| plan.nodes_of(workspace)).collect();
        let (stations, station_of, agenda, outbox) = Default::default();
        let mut simulation = Self { plan, network, seed, probe, now: Time::ZERO, stations, station_of, agenda, outbox };
        simulation.add(&nodes)?;
        Ok(simulation)
    }

    /// Starts one more workspace instance, which must not have run before.
    pub fn join(&mut self, workspace: WorkspaceId) -> Result<(), TrialError> {
        self.add(&self.plan.nodes_of(workspace).filter(|id| !self.station_of.contains_key(id)).collect::<Vec<_>>())
    }

    /// Stops a workspace instance. Its peers know at once.
    pub fn leave(&mut self, workspace: WorkspaceId) -> Result<(), TrialError> {
        let leavers = self.plan.nodes_of(workspace).filter_map(|id| Some((id, *self.station_of.get(&id)?)));
        let leavers: Vec<_> = leavers.collect();
        leavers.iter().for_each(|(_, station)| self.stations[*station as usize].node = None);
        for (id, station) in leavers {
            for (_, peer) in std::mem::take(&mut self.stations[station as usize].links).into_values() {
                self.stations[peer as usize].links.remove(&id);
                self.tell(peer, PeerEvent::Left(id))?;
            }
        }
        Ok(())
    }

    /// Changes every node to a plan that [follows](Plan::followed_by) the present one.
    pub fn evolve(&mut self, plan: &Arc<Plan>) -> Result<(), TrialError> {
        self.plan = Arc::clone(plan);
        for station in 0..self.stations.len() {
            let Some(node) = &mut self.stations[station].node else { continue };
            let outcome = node.evolve(self.now, Arc::clone(plan), &mut self.outbox, self.probe.as_deref_mut());
            self.follow_up(station as u32, outcome)?;
        }
        Ok(())
    }

    /// The nodes that are running.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.stations.iter().filter_map(|station| station.node.as_ref())
    }

    /// Lets everything happen that is due before `end`.
    pub fn run_until(&mut self, end: Time) -> Result<(), TrialError> {
        let mut at_once = 0;
        while let Some((now, event)) = self.agenda.next_before(end) {
            at_once = if now == self.now { at_once + 1 } else { 0 };
            if at_once > MOST_EVENTS_AT_ONCE {
                return Err(TrialError::Frozen(now));
            }
            self.now = now;
            let (outbox, probe) = (&mut self.outbox, self.probe.as_deref_mut());
            let (station, outcome) = match event {
                Event::Tick { station } => {
                    let Station { node: Some(node), tick, .. } = &mut self.stations[station as usize] else { continue };
                    let Some(_) = tick.take_if(|tick| *tick == now) else { continue };
                    (station, node.tick(now, outbox, probe))
                }
                Event::Arrival { letter } => {
                    let letter = self.agenda.collect(letter);
                    let Some(node) = &mut self.stations[letter.station as usize].node else { continue };
                    (letter.station, node.receive(now, letter.from, &letter.bytes, outbox, probe))
                }
            };
            self.follow_up(station, outcome)?;
        }
        self.now = self.now.max(end);
        Ok(())
    }

    fn add(&mut self, nodes: &[NodeId]) -> Result<(), TrialError> {
        for id in nodes {
            let node = Node::new(Arc::clone(&self.plan), *id, self.seed.named("nodes"), self.now);
            let node = node.map_err(|fault| TrialError::Node { at: self.now, fault })?;
            self.station_of.insert(*id, self.stations.len() as u32);
            self.stations.push(Station { node: Some(node), links: BTreeMap::new(), tick: None });
        }
        for id in nodes {
            for other in contacts(&self.plan, *id) {
                self.connect(*id, other)?;
                self.connect(other, *id)?;
            }
            self.follow_up(self.station_of[id], Ok(()))?;
        }
        Ok(())
    }

    fn connect(&mut self, from: NodeId, to: NodeId) -> Result<(), TrialError> {
        let running = |id| self.station_of.get(&id).copied().filter(|at| self.stations[*at as usize].node.is_some());
        let (Some(near), Some(far)) = (running(from), running(to)) else { return Ok(()) };
        let seed = self.seed.named("links").named(&format!("{from:?}>{to:?}"));
        self.stations[near as usize].links.entry(to).or_insert_with(|| (Link::new(self.network.clone(), seed), far));
        self.tell(near, PeerEvent::Joined(to))
    }

    fn tell(&mut self, station: u32, event: PeerEvent) -> Result<(), TrialError> {
        let Some(node) = &mut self.stations[station as usize].node else { return Ok(()) };
        let outcome = node.peer(self.now, event, &mut self.outbox, self.probe.as_deref_mut());
        self.follow_up(station, outcome)
    }

    /// Sends what a node has produced, and schedules its next tick.
    #[inline(always)]
    fn follow_up(&mut self, station: u32, outcome: Result<(), Fault>) -> Result<(), TrialError> {
        let Station { node: Some(node), links, tick } = &mut self.stations[station as usize] else { return Ok(()) };
        if !self.outbox.is_empty() {
            send(node.id(), &mut self.outbox, links, self.now, &mut self.agenda);
        }
        if let Some(next) = node.next_tick().filter(|next| tick.is_none_or(|tick| *next < tick)) {
            *tick = Some(next);
            self.agenda.schedule(next, Event::Tick { station });
        }
        match outcome {
            Err(fault) => Err(TrialError::Node { at: self.now, fault }),
            Ok(()) if self.agenda.is_flooded() => Err(TrialError::Flooded(self.now)),
            Ok(()) => Ok(()),
        }
    }
}

/// Empties a node's outbox onto its links.
fn send(from: NodeId, outbox: &mut Outbox, links: &mut BTreeMap<NodeId, (Link, u32)>, now: Time, agenda: &mut Agenda) {
    let mut last: Option<(&[u8], Rc<[u8]>)> = None;
    for packet in outbox.packets() {
        let Some((link, station)) = links.get_mut(&packet.to) else { continue };
        let arrival = match packet.delivery {
            Delivery::Datagram => link.datagram(now),
            Delivery::Reliable => link.reliable(now, packet.bytes.len()),
        };
        let Some(at) = arrival else { continue };
        last.take_if(|(original, _)| !ptr::eq(*original, packet.bytes));
        let (_, copy) = last.get_or_insert_with(|| (packet.bytes, packet.bytes.into()));
        agenda.post(at, Letter { from, station: *station, bytes: Rc::clone(copy) });
    }
    outbox.clear();
}
