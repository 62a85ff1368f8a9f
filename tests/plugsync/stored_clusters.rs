//! A cluster that is saved loses nothing that it has acknowledged, whichever of its processes dies.

use std::collections::BTreeSet;

use plugsync::model::{NodeId, Seed, Time, WorkspaceId};
use plugsync::rand::RngExt;
use plugsync::rand::seq::IndexedRandom;
use plugsync_testbed::Simulation;

use crate::support::bazaar::{self, bazaar};
use crate::support::{Cluster, Decisions, Game, Measured, assert_same, client, masters, network, plan_of, server};

const MODULES: [&str; 3] = ["NonPredictive", "Interpolation", "ClientPrediction"];
const CLUSTERS: [&str; 5] = [
    "placement: Cluster",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 2, rows: 2), confirms: false)",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 4, rows: 2), balancer: ByLoad(tolerance: 0))",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 8)), interest: Interest(radius: 60)",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 3)), routing: Tree(fan_out: 1)",
];
const NETWORKS: [&str; 4] = [
    // Messages between servers overtake the host's news.
    r#"Constant(ms: 5), only: {"server[0]": (delay: Uniform(min_ms: 20, max_ms: 90), loss: 0.1)}"#,
    "Constant(ms: 20)",
    "Uniform(min_ms: 5, max_ms: 60), loss: 0.1, duplicate: 0.05, backbone: Network(delay: Uniform(min_ms: 0, max_ms: 10), loss: 0.05)",
    "Constant(ms: 5), backbone: Network(delay: Uniform(min_ms: 10, max_ms: 50), loss: 0.1)",
];
const GATEWAYS: &str = r#""gateway": Workspace(count: 2, gateway: true),"#;
const PLAYERS: u32 = 6;
/// The hagglers stop at 8 s.
const LAST_FAULT_S: f64 = 7.5;

fn saved(cluster: Cluster<'_>, strategy: &str, disk_ms: u32) -> String {
    let ron =
        cluster.ron().replace("Store(of: \"Thing\"),", &format!("Store(of: \"Thing\", persistence: {strategy}),"));
    ron.replace("\"server\": Workspace(", &format!("\"server\": Workspace(disk_ms: {disk_ms}, "))
}

struct Schedule<'p> {
    simulation: Simulation<'p>,
    now_s: f64,
    servers_started: u32,
    gateways_started: u32,
    draining: BTreeSet<WorkspaceId>,
}

impl Schedule<'_> {
    fn wait(&mut self, seconds: f64) {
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

    fn restart_host(&mut self, after_s: f64) {
        self.simulation.crash(server(0));
        self.now_s += after_s;
        self.simulation.run_until(Time::from_secs(self.now_s)).unwrap();
        bazaar::forget_open_operations(&Vec::from_iter((0..PLAYERS).map(client)));
        self.simulation.restart().unwrap();
        self.draining.clear();
    }

    /// Its players come back through another.
    fn replace_oldest_gateway(&mut self, after_s: f64) {
        let gateway = |instance| WorkspaceId { index: 2, instance };
        self.simulation.crash(gateway(self.gateways_started - 2));
        self.wait(after_s);
        self.simulation.leave(gateway(self.gateways_started - 2)).unwrap();
        let is_gone = |player: &WorkspaceId| self.simulation.node(NodeId::new(*player, 0)).is_none();
        let players = Vec::from_iter((0..PLAYERS).map(client).filter(is_gone));
        bazaar::forget_open_operations(&players);
        for player in players {
            self.simulation.rejoin(player).unwrap();
        }
        self.simulation.join(gateway(self.gateways_started)).unwrap();
        self.gateways_started += 1;
    }

    fn other_servers(&self) -> Vec<WorkspaceId> {
        let standings = self.simulation.standings().into_iter().map(|(_, it)| it.node.workspace());
        standings.filter(|id| *id != server(0) && !self.draining.contains(id)).collect()
    }
}

/// Runs one random schedule of faults. Returns how many operations were acknowledged.
fn survive(seed: u64, strategy: &str, audit: impl FnOnce(&plugsync::model::View) -> usize) -> usize {
    let random = &mut Seed::new(seed).random();
    let [cccm, placement, on] = [&MODULES[..], &CLUSTERS, &NETWORKS].map(|options| *options.choose(random).unwrap());
    let workspaces = if random.random() { GATEWAYS } else { "" };
    let cluster = Cluster { workspaces, ..Cluster::of(3, bazaar(cccm, placement)) };
    let plan = plan_of(&saved(cluster, strategy, *[1, 5, 80].choose(random).unwrap()));
    bazaar::reset();
    let mut probe = Decisions::default();
    let simulation = Simulation::start(plan, network(on), Seed::new(seed), Some(&mut probe)).unwrap();
    let mut run =
        Schedule { simulation, now_s: 0.0, servers_started: 3, gateways_started: 2, draining: BTreeSet::new() };
    // In the testbed, players have keys from the first restart on.
    run.wait(0.6);
    run.restart_host(0.1);
    loop {
        run.wait(random.random_range(0.3..1.5));
        if run.now_s > LAST_FAULT_S {
            break;
        }
        let pause_s = random.random_range(0.0..0.4);
        match (random.random_range(0..8), run.other_servers().choose(random).copied()) {
            (0 | 1, _) => run.restart_host(pause_s),
            (2, Some(victim)) => {
                run.simulation.crash(victim);
                run.wait(pause_s);
                run.simulation.leave(victim).unwrap();
            }
            (3, Some(victim)) => {
                run.draining.insert(victim);
                run.simulation.drain(victim).unwrap();
            }
            (4, _) => {
                let player = client(random.random_range(0..PLAYERS));
                run.simulation.crash(player);
                run.wait(pause_s);
                bazaar::forget_open_operations(&[player]);
                run.simulation.rejoin(player).unwrap();
            }
            (5, _) => {
                let plan = run.simulation.node(NodeId::new(server(0), 0)).unwrap().plan();
                let next =
                    plan.with_module("things", MODULES.choose(random).unwrap(), Some(random.random_range(30.0..80.0)));
                run.simulation.evolve(&next.unwrap().into()).unwrap();
            }
            (6, _) if workspaces == GATEWAYS => run.replace_oldest_gateway(pause_s),
            _ => {
                run.simulation.join(server(run.servers_started)).unwrap();
                run.servers_started += 1;
            }
        }
    }
    run.wait(15.0);
    let stores = Vec::from_iter(run.simulation.nodes().filter_map(|node| Some((node.id(), node.store("things")?))));
    assert_eq!(stores.iter().filter(|(node, _)| node.workspace().index == 1).count(), PLAYERS as usize);
    let world = &run.simulation.saved().stores.values().next().unwrap().entities;
    for (node, store) in
        stores.iter().filter(|(node, _)| !placement.contains("interest") || node.workspace().index == 0)
    {
        assert_same(*node, store, world);
    }
    audit(world.view())
}

fn lose_nothing(seeds: std::ops::Range<u64>) {
    let (count, mut done) = (seeds.end - seeds.start, 0);
    for seed in seeds {
        println!("schedule {seed}");
        done += survive(seed, "Synchronous", |world| bazaar::audit(world, &BTreeSet::new()).done);
    }
    assert!(done as u64 > 40 * count, "only {done} operations were acknowledged");
}

#[test]
fn every_acknowledged_operation_survives_random_faults() {
    lose_nothing(0..24);
}

#[test]
#[ignore = "takes half an hour"]
fn every_acknowledged_operation_survives_ten_thousand_schedules() {
    std::thread::scope(|scope| {
        for half in [0..5000, 5000..10_000] {
            scope.spawn(|| lose_nothing(half));
        }
    });
}

#[test]
fn a_periodic_save_never_holds_half_a_trade() {
    for seed in 0..12 {
        let entities = survive(seed, "Periodic(every_s: 0.13)", |world| world.len());
        assert!(entities >= 12, "schedule {seed}");
    }
}

#[test]
fn an_experiment_measures_what_a_restart_of_a_cluster_loses() {
    let losses = |strategy| {
        let game = Game { attributes: "placement: Cluster", ..Game::of_trades("NonPredictive") };
        let architecture = saved(Cluster::of(3, game), strategy, 0);
        let events = r#"events: [At(s: 7, crash: "server", restart_after_s: 1)], metrics: [RecoveryLosses]"#;
        let start = "duration_s: 12, warmup_s: 2, replications: 3, networks: {\"low\": \"low\"}";
        let measured =
            Measured::of(&format!("Experiment(name: \"e\", {start}, architecture: {architecture}, {events})"));
        (measured.mean(&["recovery_losses"]), measured.mean(&["violations"]))
    };
    let (synchronous, periodic) = (losses("Synchronous"), losses("Periodic(every_s: 4)"));
    // The market and each of the four stalls have traded in the 3 s since the last periodic save.
    assert_eq!(periodic, (5.0, 0.0));
    assert!(synchronous.0 < 1.0 && synchronous.1 == 0.0, "{synchronous:?}");
}
