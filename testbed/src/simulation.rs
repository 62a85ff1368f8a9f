mod disk;
mod members;
mod sending;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use plugsync_links::{Direction, Link, Network};
use plugsync_refinery::Plan;
use plugsync_runtime::{Fault, Node, Outbox, Probe, Registry};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Keys, NodeId, Seed, Time};

use crate::agenda::{Agenda, Event};
use crate::station::Station;
use crate::{Topology, TrialError};
use disk::Disk;

/// More events than this at one instant are taken for an endless loop.
const MOST_EVENTS_AT_ONCE: u32 = 50_000_000;
/// How often a trial whose time is up asks whether it must go on.
pub const OVERTIME_STEP: Time = Time::from_ms(50.0);

/// The nodes of a plan on an emulated network, on a virtual clock.
pub struct Simulation<'p> {
    plan: Arc<Plan>,
    layout: Topology,
    seed: Seed,
    probe: Option<&'p mut dyn Probe>,
    now: Time,
    stations: Vec<Station>,
    station_of: BTreeMap<NodeId, u32>,
    agenda: Agenda,
    /// When each station that has a clock of its own next moves a ping on.
    pings: BinaryHeap<Reverse<(Time, u32)>>,
    outbox: Outbox,
    registry: Registry,
    disk: Disk,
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
        let layout = Topology::new(Arc::clone(&plan), network, seed);
        let (stations, station_of, agenda, pings, outbox, disk) = Default::default();
        let registry = Registry::new(Arc::clone(&plan));
        let mut simulation =
            Self { plan, layout, seed, probe, now, stations, station_of, agenda, pings, outbox, registry, disk };
        simulation.add(&nodes, false)?;
        Ok(simulation)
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

    /// One node, if it is running.
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.stations[*self.station_of.get(&id)? as usize].node.as_ref()
    }

    /// Tells an actor on a node what the person who steers it holds down.
    pub fn press(&self, node: NodeId, actor: ComponentId, keys: Keys) {
        self.node(node).into_iter().for_each(|node| node.press(actor, keys));
    }

    /// The nodes that are running.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.stations.iter().filter_map(|station| station.node.as_ref())
    }

    /// Tells the probe what each node's link has carried since the last call.
    pub fn report_traffic(&mut self) {
        for station in 0..self.stations.len() {
            self.report_traffic_of(station);
        }
    }

    fn report_traffic_of(&mut self, station: usize) {
        if let (Station { id, meter: Some(meter), .. }, Some(probe)) = (&mut self.stations[station], &mut self.probe) {
            probe.carried(self.now, id.workspace(), meter.take(self.now));
        }
    }

    /// Runs on for as long as the probe awaits an answer.
    pub(crate) fn run_overtime(&mut self) -> Result<(), TrialError> {
        while self.probe.as_ref().is_some_and(|probe| probe.awaits_answers(self.now)) {
            self.run_until(self.now + OVERTIME_STEP)?;
        }
        Ok(())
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
                    let letter = self.agenda.collect(letter);
                    let to = &mut self.stations[letter.station as usize];
                    if !letter.is_received || letter.to != to.id {
                        let letter = letter.clone();
                        self.hold_up(letter)?;
                        continue;
                    }
                    let (from, bytes) = (letter.from, &letter.bytes);
                    (
                        letter.station,
                        to.drive(now, probe, |node, now, probe| node.receive(now, from, bytes, outbox, probe)),
                    )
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

    /// The first link on the way from one node to another.
    fn link(&self, from: NodeId, to: NodeId) -> Option<&Link> {
        let Station { links, detours, .. } = &self.stations[*self.station_of.get(&from)? as usize];
        links.get(detours.get(&to).unwrap_or(&to)).map(|(link, _)| link)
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
        if !self.outbox.is_empty() {
            self.send(station)?;
        }
        let sender = &mut self.stations[station as usize];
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
