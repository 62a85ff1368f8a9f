//! Random faults for a cluster that plays the bazaar, with a supervisor that replaces whatever has stopped.

use std::collections::BTreeSet;
use std::mem;

use plugsync::model::{Assets, NodeId, Seed, Time, WorkspaceId};
use plugsync::rand::seq::IndexedRandom;
use plugsync::rand::{Rng, RngExt};
use plugsync_runtime::Probe;
use plugsync_testbed::{Outage, Simulation, SimulationOptions};

use super::{bazaar, client, masters, network, plan_of, server};

pub const MODULES: [&str; 3] = ["NonPredictive", "Interpolation", "ClientPrediction"];
/// The radii of interest that a swap chooses from. A game starts with the first.
pub const RADII: [f64; 3] = [30.0, 45.0, 100.0];
pub const PLAYERS: u32 = 6;
/// As in the test of real processes, where it is also the length of the lease.
const TIMEOUT_S: f64 = 2.0;
const GATEWAY: u16 = 2;
const GATEWAYS: usize = 2;

/// The kinds of `tests/processes/database_faults.rs`, and the changes that an operator makes.
#[derive(Debug, Clone, Copy)]
pub enum Fault {
    /// With no outage, the process is killed.
    Host(Option<Outage>),
    Server(Option<Outage>),
    Gateway(Option<Outage>),
    Player(Option<Outage>),
    Database,
    /// A server is killed while the database is away, so that the failover waits.
    ServerAndDatabase,
    AddServer,
    Drain,
    Swap,
}

pub struct Schedule<'p> {
    pub simulation: Simulation<'p>,
    pub now_s: f64,
    servers_started: u32,
    /// `None` in a game without gateways.
    gateways_started: Option<u32>,
    draining: BTreeSet<WorkspaceId>,
    /// In the testbed, players have keys from the first restart on, and only then can they return.
    have_keys: bool,
}

impl<'p> Schedule<'p> {
    pub fn start(ron: &str, on: &str, seed: u64, probe: &'p mut dyn Probe) -> Self {
        bazaar::reset();
        let (plan, options) =
            (plan_of(ron), SimulationOptions { timeout: Time::from_secs(TIMEOUT_S), ..<_>::default() });
        let count = |index: u16| plan.architecture().workspaces[usize::from(index)].count;
        let (servers_started, gateways_started) = (count(0), plan.gateways().map(count));
        let simulation = Simulation::start_with(options, plan, network(on), Seed::new(seed), Some(probe)).unwrap();
        Self { simulation, now_s: 0.0, servers_started, gateways_started, draining: BTreeSet::new(), have_keys: false }
    }

    /// Runs on. No entity may have two masters meanwhile, and no saved world may hold half a trade.
    pub fn wait(&mut self, seconds: f64) {
        let end = self.now_s + seconds;
        while self.now_s < end {
            self.now_s = (self.now_s + 0.02).min(end);
            self.simulation.run_until(Time::from_secs(self.now_s)).unwrap();
            masters(&self.simulation);
            for store in self.simulation.saved().stores.values() {
                bazaar::assert_coins_are_conserved(store.entities.view());
            }
        }
    }

    /// Runs on while operations are open. After a long outage of a slow disk there is a backlog, which must keep shrinking.
    pub fn wait_for_verdicts(&mut self) {
        let mut open = bazaar::open_operations(&self.running(1));
        while open > 0 {
            println!("{open} operations are open at {:.2} s", self.now_s);
            self.wait(5.0);
            let before = mem::replace(&mut open, bazaar::open_operations(&self.running(1)));
            assert!(open < before, "{open} operations are stuck");
        }
    }

    /// Runs on until no entity is between two masters. A balancer may move zones at any time, however small their load.
    pub fn wait_for_hand_overs(&mut self) {
        for _ in 0..50 {
            let (masters, mut stores) =
                (masters(&self.simulation), self.simulation.nodes().filter_map(|it| it.store("things")));
            if stores.all(|store| store.view().ids().iter().all(|id| masters.contains_key(id))) {
                return;
            }
            drop(stores);
            self.wait(0.05);
        }
        panic!("an entity has no master");
    }

    /// Another server takes the lease. That fences the host off from the database, which for the world is a crash.
    pub fn replace_host(&mut self, after_s: f64) {
        self.simulation.crash(server(0));
        self.now_s += after_s;
        self.simulation.run_until(Time::from_secs(self.now_s)).unwrap();
        bazaar::forget_open_operations(&Vec::from_iter((0..PLAYERS).map(client)));
        self.simulation.restart().unwrap();
        self.draining.clear();
        self.have_keys = true;
    }

    pub fn suffer(&mut self, fault: Fault, random: &mut impl Rng) {
        // Half of the outages outlast the time-out.
        let (length_s, notice_s) = (random.random_range(0.1..1.8 * TIMEOUT_S), random.random_range(0.0..0.4));
        let other_server = self.other_servers().choose(random).copied();
        match fault {
            Fault::Host(None) => self.replace_host(notice_s),
            Fault::Host(outage) => {
                self.simulation.set_outage(server(0), outage).unwrap();
                self.wait(length_s.min(TIMEOUT_S));
                match length_s < 0.5 * TIMEOUT_S {
                    true => self.simulation.set_outage(server(0), None).unwrap(),
                    false => self.replace_host(0.0),
                }
            }
            Fault::Server(outage) => self.strike(other_server, outage, (length_s, notice_s)),
            Fault::Gateway(outage) => {
                self.strike(self.running(GATEWAY).choose(random).copied(), outage, (length_s, notice_s))
            }
            Fault::Player(outage) => self.strike(self.running(1).choose(random).copied(), outage, (length_s, notice_s)),
            Fault::Database => {
                self.simulation.set_disk_away(true).unwrap();
                self.wait(length_s);
                self.simulation.set_disk_away(false).unwrap();
            }
            Fault::ServerAndDatabase => {
                self.simulation.set_disk_away(true).unwrap();
                self.strike(other_server, None, (0.0, notice_s));
                self.wait(length_s);
                self.simulation.set_disk_away(false).unwrap();
            }
            Fault::AddServer => self.add_server(),
            Fault::Drain => {
                if let Some(victim) = other_server {
                    self.draining.insert(victim);
                    self.simulation.drain(victim).unwrap();
                }
            }
            Fault::Swap => {
                let plan = self.simulation.node(NodeId::new(server(0), 0)).unwrap().plan();
                let next =
                    plan.with_module("things", MODULES.choose(random).unwrap(), Some(random.random_range(30.0..80.0)));
                let (next, radius) = (next.unwrap(), format!("Interest(radius: {})", RADII.choose(random).unwrap()));
                let mut attributes = vec![("deltas", if random.random() { "true" } else { "false" })];
                attributes.extend(
                    next.architecture().syncs[0].terms.sending.interest.as_ref().map(|_| ("interest", &*radius)),
                );
                let next = next.with_attributes("things", attributes, &mut Assets::none()).unwrap();
                let next = plan.followed_by(next.architecture().clone());
                self.simulation.evolve(&next.unwrap().into()).unwrap();
            }
        }
        self.wait(0.2);
        self.replace_stopped();
    }

    fn strike(&mut self, victim: Option<WorkspaceId>, outage: Option<Outage>, (length_s, notice_s): (f64, f64)) {
        let Some(victim) = victim else { return };
        if outage.is_some() {
            self.simulation.set_outage(victim, outage).unwrap();
            self.wait(length_s);
            self.simulation.set_outage(victim, None).unwrap();
        } else {
            self.simulation.crash(victim);
            self.wait(notice_s);
            self.simulation.leave(victim).unwrap();
        }
    }

    /// Starts gateways and a server in place of those that have stopped, and has every player return who has been dropped.
    pub fn replace_stopped(&mut self) {
        let missing = GATEWAYS.saturating_sub(self.running(GATEWAY).len());
        if let Some(started) = &mut self.gateways_started {
            for _ in 0..missing {
                self.simulation.join(WorkspaceId { index: GATEWAY, instance: *started }).unwrap();
                *started += 1;
            }
        }
        let dropped = Vec::from_iter(self.absent_players().into_iter().filter(|_| self.have_keys));
        bazaar::forget_open_operations(&dropped);
        for player in dropped {
            self.simulation.rejoin(player).unwrap();
        }
        if self.other_servers().len() < 2 {
            self.add_server();
        }
    }

    /// A lossy link can keep a player silent for the whole time-out, with no fault.
    pub fn absent_players(&self) -> BTreeSet<WorkspaceId> {
        let present = self.running(1);
        (0..PLAYERS).map(client).filter(|player| !present.contains(player)).collect()
    }

    fn add_server(&mut self) {
        self.simulation.join(server(self.servers_started)).unwrap();
        self.servers_started += 1;
    }

    fn running(&self, workspace: u16) -> Vec<WorkspaceId> {
        self.simulation.running().filter(|id| id.index == workspace).collect()
    }

    fn other_servers(&self) -> Vec<WorkspaceId> {
        let standings = self.simulation.standings().into_iter().map(|(_, it)| it.node.workspace());
        standings.filter(|id| *id != server(0) && !self.draining.contains(id)).collect()
    }
}
