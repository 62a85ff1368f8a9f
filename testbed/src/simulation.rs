//! A whole game in virtual time, and the events that can happen to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_links::Network;
use plugsync_persistence::{Record, Saved};
use plugsync_refinery::Plan;
use plugsync_runtime::{
    Hosting, Limits, Node, Notice, Pass, Plays, Probe, Secrets, Session, Standing, WireTraffic, ping_pause, stored_key,
};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Keys, NodeId, Problem, Seed, Time, WorkspaceId};

use crate::error::TrialError;
use crate::event_loop::EventLoop;
use crate::joining::{hosting, joining, party};
use crate::outages::Outage;
use crate::topology::Topology;

/// How often a trial whose time is up asks whether it must go on.
pub const OVERTIME_STEP: Time = Time::from_ms(50.0);
/// Keeps the heartbeats from coinciding with the game's ticks, whose times are round numbers.
const HEARTBEAT_PHASE: Time = Time::from_ms(2.7);
/// If some clocks are off, the clients connect this much earlier still, to synchronize them.
const SYNCHRONIZING: Time = Time::from_secs(10.0);
/// Nothing in a simulation is secret.
const SECRETS: Secrets = Secrets { players: [0; 16], servers: [1; 16] };

/// How a simulation differs from a game that `plugsync serve` hosts with its defaults.
#[derive(Debug, Clone, Copy)]
pub struct SimulationOptions {
    /// The time at which the game starts.
    pub start: Time,
    /// How long a connection may stay silent before its client is dropped.
    pub timeout: Time,
    /// The index of the workspace that hosts, if not that of the first connector's authority.
    pub host: Option<u16>,
    /// Whether the caller plays the first actor of each player, who then has a key and a grace period.
    pub is_played: bool,
}

impl SimulationOptions {
    /// The defaults, but with a time-out of eleven days, so that no outage drops a client.
    pub fn without_timeout() -> Self {
        Self { timeout: Time::from_secs(1e6), ..Self::default() }
    }
}

impl Default for SimulationOptions {
    fn default() -> Self {
        Self { start: Time::ZERO, timeout: Limits::default().timeout, host: None, is_played: false }
    }
}

/// The sessions of a game's nodes on an emulated network, on a virtual clock.
pub struct Simulation<'p> {
    plan: Arc<Plan>,
    /// The plans that the host has had since it started, `plan` included.
    plans: Vec<Arc<Plan>>,
    seed: Seed,
    options: SimulationOptions,
    event_loop: EventLoop<'p>,
}

impl<'p> Simulation<'p> {
    /// Starts every workspace instance of the plan, at time zero.
    pub fn start(
        plan: Arc<Plan>,
        network: Network,
        seed: Seed,
        probe: Option<&'p mut dyn Probe>,
    ) -> Result<Self, TrialError> {
        Self::start_with(SimulationOptions::default(), plan, network, seed, probe)
    }

    /// Starts every workspace instance of the plan, as the options say.
    pub fn start_with(
        options: SimulationOptions,
        plan: Arc<Plan>,
        network: Network,
        seed: Seed,
        probe: Option<&'p mut dyn Probe>,
    ) -> Result<Self, TrialError> {
        let mut topology = Topology::new(Arc::clone(&plan), network, seed);
        if let Some(index) = options.host {
            topology = topology.hosted_by(NodeId::new(WorkspaceId { index, instance: 0 }, 0));
        }
        let instances = Vec::from_iter(plan.instances());
        let mut event_loop = EventLoop::new(topology, probe, options.start);
        event_loop.notices = options.is_played.then(BTreeMap::new);
        let mut simulation = Self { plan, plans: Vec::new(), seed, options, event_loop };
        simulation.start_game(&instances, false)?;
        Ok(simulation)
    }

    /// Has a host and its first clients connect in the moments before now, and starts the game now.
    fn start_game(&mut self, instances: &[WorkspaceId], are_returning: bool) -> Result<(), TrialError> {
        let (topology, start) = (&self.event_loop.topology, self.event_loop.now());
        let host = topology.host();
        let nodes = instances.iter().flat_map(|instance| self.plan.nodes_of(*instance));
        let mut clients = Vec::from_iter(nodes.filter(|node| *node != host));
        // A gateway must be open before its players connect.
        clients.sort_by_key(|client| !topology.is_server(*client));
        let has_clocks = clients.iter().any(|client| topology.clock(*client).is_some());
        // The clients connect one by one over one pause between pings, so that their heartbeats are spread evenly.
        let connecting = ping_pause(clients.len(), self.options.timeout) - HEARTBEAT_PHASE;
        let opening = start - connecting - if has_clocks { SYNCHRONIZING } else { Time::ZERO };

        let mut hosting = hosting(self.seed, self.options.timeout, instances.iter().copied());
        hosting.workspace =
            self.options.host.map(|index| self.plan.architecture().workspaces[usize::from(index)].name.clone());
        hosting.least_players = usize::MAX;
        hosting.awaits_cluster = !are_returning;
        hosting.saved = Some(self.event_loop.disk.saved.clone());
        hosting.is_in_testbed = true;
        if self.options.is_played {
            hosting.grace = Hosting::default().grace;
        }
        let session = Session::host(Arc::clone(&self.plan), SECRETS, hosting, opening).map_err(|it| self.unfit(&it))?;
        self.plans = vec![Arc::clone(&self.plan)];
        self.event_loop.reset(opening);
        self.event_loop.spawn(host, session, start)?;
        let step = connecting.nanos() / clients.len().max(1) as i64;
        for (client, place) in clients.into_iter().zip(0..) {
            self.event_loop.run_until(opening + Time::from_nanos(step * place))?;
            self.connect(client, are_returning, start)?;
        }
        self.event_loop.run_until(start)?;
        self.take_traffic();
        self.event_loop.with_host(Session::stop_waiting_for_players)?;
        Ok(())
    }

    fn connect(&mut self, node: NodeId, is_returning: bool, start: Time) -> Result<(), TrialError> {
        let (topology, party) = (&self.event_loop.topology, party(node.workspace()));
        let secret = if topology.is_server(node) { SECRETS.servers } else { SECRETS.players };
        let clock = topology.clock(node);
        let mut joining = joining(&self.plan, self.plans.clone(), node);
        let is_played = self.options.is_played && !topology.is_server(node);
        joining.player_key = (is_returning || is_played).then_some(party);
        joining.plays = if is_played { Plays::FirstActor } else { Plays::Nobody };
        joining.is_in_testbed = true;
        joining.has_shared_clock = clock.is_none();
        let now = clock.map_or(self.event_loop.now(), |clock| clock.reading(self.event_loop.now()));
        self.event_loop.spawn(node, Session::join(Pass { secret, party }, joining, now), start)
    }

    fn unfit(&self, problem: &Problem) -> TrialError {
        TrialError::Unfit(self.event_loop.now(), problem.to_string())
    }

    /// Lets everything happen that is due before `end`.
    pub fn run_until(&mut self, end: Time) -> Result<(), TrialError> {
        self.event_loop.run_until(end)
    }

    /// Runs on for as long as the probe awaits an answer.
    pub(crate) fn run_overtime(&mut self) -> Result<(), TrialError> {
        while self.event_loop.probe.as_ref().is_some_and(|probe| probe.awaits_answers(self.event_loop.now())) {
            self.run_until(self.event_loop.now() + OVERTIME_STEP)?;
        }
        Ok(())
    }

    /// Starts one more workspace instance, which must not have run before.
    pub fn join(&mut self, instance: WorkspaceId) -> Result<(), TrialError> {
        self.event_loop.with_host(|host, _, _| host.reserve(party(instance), instance))?;
        for node in Vec::from_iter(self.plan.nodes_of(instance)) {
            if self.event_loop.process(node).is_none() {
                self.connect(node, false, self.event_loop.now())?;
            }
        }
        Ok(())
    }

    /// Starts a workspace instance again that has crashed or left, with the key that it had.
    pub fn rejoin(&mut self, instance: WorkspaceId) -> Result<(), TrialError> {
        self.leave(instance)?;
        self.event_loop.with_host(|host, _, _| host.reserve(party(instance), instance))?;
        Vec::from_iter(self.plan.nodes_of(instance))
            .into_iter()
            .try_for_each(|node| self.connect(node, true, self.event_loop.now()))
    }

    /// Calls a node's session, if it is running, with its local time. What results is carried out.
    pub fn with_session<T>(
        &mut self,
        node: NodeId,
        call: impl FnOnce(&mut Session, Time, Option<&mut (dyn Probe + '_)>) -> T,
    ) -> Result<Option<T>, TrialError> {
        self.event_loop.with_session(node, call)
    }

    /// The notices of a node's session since the last call. They are kept only if the game [is played](SimulationOptions::is_played).
    pub fn take_notices(&mut self, node: NodeId) -> Vec<Notice> {
        self.event_loop.notices.as_mut().and_then(|notices| notices.remove(&node)).unwrap_or_default()
    }

    /// The host's node.
    pub fn host(&self) -> NodeId {
        self.event_loop.topology.host()
    }

    /// Has a workspace instance say goodbye to the host, and stop. If it has crashed, the host notices that now.
    pub fn leave(&mut self, instance: WorkspaceId) -> Result<(), TrialError> {
        self.plan.nodes_of(instance).try_for_each(|node| self.event_loop.shut_down(node))
    }

    /// Kills a workspace instance. What it has sent still arrives. The host notices when the instance
    /// [leaves](Self::leave), or at the time-out if that is sooner.
    pub fn crash(&mut self, instance: WorkspaceId) {
        for node in self.plan.nodes_of(instance) {
            self.event_loop.kill(node);
        }
    }

    /// Pauses a workspace instance or cuts it off, until this is called with `None`.
    pub fn set_outage(&mut self, instance: WorkspaceId, outage: Option<Outage>) -> Result<(), TrialError> {
        self.plan.nodes_of(instance).try_for_each(|node| self.event_loop.set_outage(node, outage))
    }

    /// While the disk is away, no transaction ends.
    pub fn set_disk_away(&mut self, is_away: bool) -> Result<(), TrialError> {
        self.event_loop.set_disk_away(is_away)
    }

    /// Starts the host again from its disk, after it has [crashed](Self::crash). Every player comes back at once, and a
    /// cluster's other servers start again too.
    pub fn restart(&mut self) -> Result<(), TrialError> {
        let present = self.event_loop.processes().filter(|process| !process.has_left).map(|it| it.id.workspace());
        let instances = BTreeSet::from_iter(present.chain([self.event_loop.topology.host().workspace()]));
        self.event_loop.report_traffic();
        let now = self.event_loop.now();
        let saved = &mut self.event_loop.disk.saved;
        for id in &instances {
            saved.apply(&Record::Player { id: *id, key: stored_key(&party(*id)) });
        }
        saved.time = now;
        self.start_game(&Vec::from_iter(instances), true)
    }

    /// Has a server of a cluster hand over its entities and players. It then leaves, unless it is the host.
    pub fn drain(&mut self, server: WorkspaceId) -> Result<(), TrialError> {
        let outcome = self.event_loop.with_host(|host, now, probe| host.drain_server_observed(now, server, probe))?;
        outcome.unwrap_or(Ok(())).map_err(|problem| self.unfit(&problem))
    }

    /// Has the host change every node to a plan that [follows](Plan::followed_by) the present one.
    pub fn evolve(&mut self, plan: &Arc<Plan>) -> Result<(), TrialError> {
        self.plan = Arc::clone(plan);
        self.plans.push(Arc::clone(plan));
        for session in self.event_loop.sessions_mut() {
            session.add_known_plan(Arc::clone(plan));
        }
        let outcome = self.event_loop.with_host(|host, now, probe| host.evolve_observed(now, plan, probe))?;
        outcome.unwrap_or(Ok(())).map_err(|problem| self.unfit(&problem))
    }

    /// Changes the network for what is sent from now on. The nodes keep their clocks.
    pub fn set_network(&mut self, network: Network) {
        self.event_loop.topology.set_network(network);
        self.event_loop.refresh_links();
    }

    /// One node, if it is running.
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.event_loop.process(id)?.node()
    }

    /// The workspace instance of each process that has not stopped, even if it is still joining.
    pub fn running(&self) -> impl Iterator<Item = WorkspaceId> {
        self.event_loop.processes().filter(|process| process.session.is_some()).map(|process| process.id.workspace())
    }

    /// The nodes that are running.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.event_loop.processes().filter_map(|process| process.node())
    }

    /// Tells an actor on a node which keys its player holds down.
    pub fn press(&self, node: NodeId, actor: ComponentId, keys: Keys) {
        if let Some(node) = self.node(node) {
            node.press(actor, keys);
        }
    }

    /// The zones and load of each master on the connectors that have several, with the connector's index.
    pub fn standings(&self) -> Vec<(usize, Standing)> {
        let host = self.event_loop.process(self.event_loop.topology.host()).and_then(|host| host.session.as_deref());
        host.map_or_else(Vec::new, Session::standings)
    }

    /// What is durable on the disk.
    pub fn saved(&self) -> &Saved {
        &self.event_loop.disk.saved
    }

    /// The two ends of each connection, and what it has carried since the last call or [report](Self::report_traffic).
    pub fn take_traffic(&mut self) -> Vec<([NodeId; 2], WireTraffic)> {
        self.event_loop.take_traffic()
    }

    /// Tells the probe what each client's link has carried since the last call.
    pub fn report_traffic(&mut self) {
        self.event_loop.report_traffic();
    }
}
