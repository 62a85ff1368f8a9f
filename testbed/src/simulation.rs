use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BinaryHeap};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use plugsync_links::{Direction, Link, Network};
use plugsync_refinery::Plan;
use plugsync_runtime::{Delivery, Fault, Node, Outbox, PeerEvent, Probe, contacts};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Keys, NodeId, Seed, Time, WorkspaceId};

use crate::agenda::{Agenda, Event, Letter};
use crate::own_clock::OwnClock;
use crate::station::Station;
use crate::{Layout, TrialError};

/// More events than this at one instant are taken for an endless loop.
const MOST_EVENTS_AT_ONCE: u32 = 50_000_000;

/// The nodes of a plan on an emulated network, on a virtual clock.
pub struct Simulation<'p> {
    plan: Arc<Plan>,
    layout: Layout,
    seed: Seed,
    probe: Option<&'p mut dyn Probe>,
    now: Time,
    stations: Vec<Station>,
    station_of: BTreeMap<NodeId, u32>,
    agenda: Agenda,
    /// When each station that has a clock of its own next moves a ping on.
    pings: BinaryHeap<Reverse<(Time, u32)>>,
    outbox: Outbox,
}

impl<'p> Simulation<'p> {
    /// Starts every workspace instance of the plan, at time zero.
    pub fn start(
        plan: Arc<Plan>,
        network: Network,
        seed: Seed,
        probe: Option<&'p mut dyn Probe>,
    ) -> Result<Self, TrialError> {
        Self::start_at(Time::ZERO, plan, network, seed, probe)
    }

    /// The same at another time, as if the clock had been running for long.
    pub fn start_at(
        now: Time,
        plan: Arc<Plan>,
        network: Network,
        seed: Seed,
        probe: Option<&'p mut dyn Probe>,
    ) -> Result<Self, TrialError> {
        let nodes: Vec<_> = plan.instances().flat_map(|workspace| plan.nodes_of(workspace)).collect();
        let layout = Layout::new(Arc::clone(&plan), network, seed);
        let (stations, station_of, agenda, pings, outbox) = Default::default();
        let mut simulation = Self { plan, layout, seed, probe, now, stations, station_of, agenda, pings, outbox };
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
        (0..self.stations.len() as u32).try_for_each(|station| {
            self.drive(station, |node, now, outbox, probe| node.evolve(now, Arc::clone(plan), outbox, probe))
        })
    }

    /// Changes the network for what is sent from now on. The nodes keep their clocks.
    pub fn set_network(&mut self, network: Network) {
        self.layout.set_network(network);
        for (from, station) in &self.station_of {
            for (to, (link, _)) in &mut self.stations[*station as usize].links {
                link.adopt(self.layout.link(*from, *to));
            }
        }
    }

    /// Tells an actor on a node what the person who steers it holds down.
    pub fn press(&self, node: NodeId, actor: ComponentId, keys: Keys) {
        self.nodes().filter(|it| it.id() == node).for_each(|node| node.press(actor, keys));
    }

    /// The nodes that are running.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.stations.iter().filter_map(|station| station.node.as_ref())
    }

    /// Lets everything happen that is due before `end`.
    pub fn run_until(&mut self, end: Time) -> Result<(), TrialError> {
        while let Some(&Reverse((at, station))) = self.pings.peek().filter(|Reverse((at, _))| *at < end) {
            self.run_nodes_until(at)?;
            self.pings.pop();
            self.move_ping(station)?;
        }
        self.run_nodes_until(end)
    }

    fn run_nodes_until(&mut self, end: Time) -> Result<(), TrialError> {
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
                    let due = &mut self.stations[station as usize];
                    let Some(_) = due.tick.take_if(|tick| *tick == now) else { continue };
                    (station, due.drive(now, probe, |node, now, probe| node.tick(now, outbox, probe)))
                }
                Event::Arrival { letter } => {
                    let Letter { from, station, bytes } = self.agenda.collect(letter);
                    let to = &mut self.stations[*station as usize];
                    (*station, to.drive(now, probe, |node, now, probe| node.receive(now, *from, bytes, outbox, probe)))
                }
            };
            self.follow_up(station, outcome)?;
        }
        self.now = self.now.max(end);
        Ok(())
    }

    fn move_ping(&mut self, station: u32) -> Result<(), TrialError> {
        let Station { node: Some(node), clock, .. } = &mut self.stations[station as usize] else { return Ok(()) };
        let (guest, host, Some(mut clock)) = (node.id(), self.layout.host(), clock.take()) else { return Ok(()) };
        clock.step(|direction| match direction {
            Direction::Up => self.link(guest, host),
            Direction::Down => self.link(host, guest),
        });
        self.pings.extend(clock.next_step().map(|at| Reverse((at, station))));
        self.stations[station as usize].clock = Some(clock);
        // A correction may have brought its next timer forward.
        self.follow_up(station, Ok(()))
    }

    fn link(&self, from: NodeId, to: NodeId) -> Option<&Link> {
        self.stations[*self.station_of.get(&from)? as usize].links.get(&to).map(|(link, _)| link)
    }

    fn add(&mut self, nodes: &[NodeId]) -> Result<(), TrialError> {
        nodes.iter().try_for_each(|id| self.start_station(*id))?;
        for id in nodes {
            for other in contacts(&self.plan, *id) {
                self.connect(*id, other)?;
                self.connect(other, *id)?;
            }
            self.follow_up(self.station_of[id], Ok(()))?;
        }
        Ok(())
    }

    fn start_station(&mut self, id: NodeId) -> Result<(), TrialError> {
        let (station, host) = (self.stations.len() as u32, self.layout.host());
        let links = || [self.layout.link(id, host), self.layout.link(host, id)];
        let clock = self.layout.clock(id).map(|local| Box::new(OwnClock::start(local, links(), self.now)));
        self.pings.extend(clock.as_ref().and_then(|clock| clock.next_step()).map(|at| Reverse((at, station))));
        let start = clock.as_ref().map_or(self.now, |clock| clock.shared(self.now));
        let node = Node::new(Arc::clone(&self.plan), id, self.seed.named("nodes"), start);
        let node = node.map_err(|fault| TrialError::Node { at: self.now, fault })?;
        self.station_of.insert(id, station);
        self.stations.push(Station { node: Some(node), links: BTreeMap::new(), tick: None, clock });
        Ok(())
    }

    fn connect(&mut self, from: NodeId, to: NodeId) -> Result<(), TrialError> {
        let running = |id| self.station_of.get(&id).copied().filter(|at| self.stations[*at as usize].node.is_some());
        let (Some(near), Some(far)) = (running(from), running(to)) else { return Ok(()) };
        self.stations[near as usize].links.entry(to).or_insert_with(|| (self.layout.link(from, to), far));
        self.tell(near, PeerEvent::Joined(to))
    }

    fn tell(&mut self, station: u32, event: PeerEvent) -> Result<(), TrialError> {
        self.drive(station, |node, now, outbox, probe| node.peer(now, event, outbox, probe))
    }

    fn drive(
        &mut self,
        station: u32,
        call: impl FnOnce(&mut Node, Time, &mut Outbox, Option<&mut (dyn Probe + '_)>) -> Result<(), Fault>,
    ) -> Result<(), TrialError> {
        let (called, probe) = (&mut self.stations[station as usize], self.probe.as_deref_mut());
        let outcome = called.drive(self.now, probe, |node, now, probe| call(node, now, &mut self.outbox, probe));
        self.follow_up(station, outcome)
    }

    /// Sends what a node has produced, and schedules its next tick.
    #[inline(always)]
    fn follow_up(&mut self, station: u32, outcome: Result<(), Fault>) -> Result<(), TrialError> {
        let sender = &mut self.stations[station as usize];
        let Station { node: Some(node), links, .. } = sender else { return Ok(()) };
        if !self.outbox.is_empty() {
            // A module may send aside, to a node that is no contact.
            let lay = |to| Some((self.layout.link(node.id(), to), *self.station_of.get(&to)?));
            send(node.id(), &mut self.outbox, (links, lay), self.now, &mut self.agenda);
        }
        if let Some(next) = sender.next_tick(self.now).filter(|next| sender.tick.is_none_or(|tick| *next < tick)) {
            sender.tick = Some(next);
            self.agenda.schedule(next, Event::Tick { station });
        }
        match outcome {
            Err(fault) => Err(TrialError::Node { at: self.now, fault }),
            Ok(()) if self.agenda.is_flooded() => Err(TrialError::Flooded(self.now)),
            Ok(()) => Ok(()),
        }
    }
}

/// Empties a node's outbox onto its links, and lays those that it lacks.
fn send(
    from: NodeId,
    outbox: &mut Outbox,
    (links, lay): (&mut BTreeMap<NodeId, (Link, u32)>, impl Fn(NodeId) -> Option<(Link, u32)>),
    now: Time,
    agenda: &mut Agenda,
) {
    let mut last: Option<(&[u8], Rc<[u8]>)> = None;
    for packet in outbox.packets() {
        let (link, station) = match links.entry(packet.to) {
            Entry::Occupied(laid) => laid.into_mut(),
            Entry::Vacant(place) => match lay(packet.to) {
                Some(link) => place.insert(link),
                None => continue,
            },
        };
        let arrivals = match packet.delivery {
            Delivery::Datagram => link.datagram(now, packet.bytes.len()),
            Delivery::Reliable => link.reliable(now, packet.bytes.len()).into(),
        };
        for at in arrivals {
            last.take_if(|(original, _)| !ptr::eq(*original, packet.bytes));
            let (_, copy) = last.get_or_insert_with(|| (packet.bytes, packet.bytes.into()));
            agenda.post(at, Letter { from, station: *station, bytes: Rc::clone(copy) });
        }
    }
    outbox.clear();
}
