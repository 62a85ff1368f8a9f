//! However masters move and whichever node dies, no entity is lost or has two masters, and no operation runs twice.

use std::collections::BTreeSet;

use plugsync::model::{Time, WorkspaceId};
use plugsync_testbed::Simulation;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::bazaar::{self, OperationCounts, bazaar};
use crate::support::{Cluster, Decisions, assert_same, client, masters, seeded, server};

const MODULES: [&str; 3] = ["NonPredictive", "Interpolation", "ClientPrediction"];
const CLUSTERS: [&str; 7] = [
    "placement: Cluster",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 2, rows: 2))",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 4, rows: 2), balancer: ByLoad(tolerance: 0))",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 2, fringe: 30)), deltas: true",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 8)), interest: Interest(radius: 60)",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 3)), routing: Hub",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 3)), routing: Tree(fan_out: 1)",
];
const PEERS: [&str; 3] =
    ["placement: Peers", "placement: Peers, routing: Hub", "placement: Peers, routing: Tree(fan_out: 2)"];
const NETWORKS: [&str; 3] = [
    "Constant(ms: 20)",
    "Uniform(min_ms: 5, max_ms: 60), loss: 0.1, duplicate: 0.05, backbone: Network(delay: Uniform(min_ms: 0, max_ms: 10), loss: 0.05)",
    "Constant(ms: 5), backbone: Network(delay: Uniform(min_ms: 10, max_ms: 50), loss: 0.1)",
];

#[derive(Debug, Clone, Copy)]
enum ClusterEvent {
    AddServer,
    AddPlayer,
    Drain(usize),
    /// Crashes a server. The second value is the seconds until the crash is noticed.
    Crash(usize, f64),
    CrashPlayer(usize, f64),
}

fn events() -> impl Strategy<Value = Vec<(f64, ClusterEvent)>> {
    let event = prop_oneof![
        Just(ClusterEvent::AddServer),
        Just(ClusterEvent::AddPlayer),
        (0..9usize).prop_map(ClusterEvent::Drain),
        (0..9usize, 0.0..0.5).prop_map(|(which, delay)| ClusterEvent::Crash(which, delay)),
        (0..9usize, 0.0..0.5).prop_map(|(which, delay)| ClusterEvent::Crash(which, delay)),
        (0..9usize, 0.0..0.5).prop_map(|(which, delay)| ClusterEvent::CrashPlayer(which, delay)),
    ];
    prop::collection::vec((0.0..0.5, event), 4)
}

struct ClusterRun<'p> {
    simulation: Simulation<'p>,
    now_s: f64,
    /// How many instances each workspace has had.
    counts: [u32; 2],
    drained: BTreeSet<WorkspaceId>,
    departed: BTreeSet<WorkspaceId>,
    has_crashed: bool,
    has_separate_host: bool,
}

impl<'p> ClusterRun<'p> {
    fn start(cluster: Cluster<'_>, on: &str, seed: u64, probe: &'p mut Decisions) -> Self {
        bazaar::reset();
        // The game ends with its host, so the first server can stop only in the runs that have a separate host.
        let has_separate_host = seed % 2 == 1;
        let simulation = match has_separate_host {
            true => cluster.start_with_separate_host(on, seed, Some(probe)),
            false => cluster.start(on, seed, Some(probe)),
        };
        let counts = [cluster.servers, cluster.game.clients];
        Self {
            simulation,
            now_s: 0.0,
            counts,
            drained: BTreeSet::new(),
            departed: BTreeSet::new(),
            has_crashed: false,
            has_separate_host,
        }
    }

    fn wait(&mut self, seconds: f64) {
        let end = self.now_s + seconds;
        while self.now_s < end {
            self.now_s = (self.now_s + 0.01).min(end);
            self.simulation.run_until(Time::from_secs(self.now_s)).unwrap();
            masters(&self.simulation);
        }
    }

    /// Picks one of a workspace's running instances, unless removing it would leave fewer than `spare`.
    fn pick(&self, index: u16, which: usize, spare: usize) -> Option<WorkspaceId> {
        let running = self.simulation.nodes().map(|node| node.id().workspace());
        let running = Vec::from_iter(running.filter(|id| id.index == index && !self.drained.contains(id)));
        let can_stop = Vec::from_iter(running.iter().filter(|id| self.has_separate_host || **id != server(0)));
        (running.len() > spare && !can_stop.is_empty()).then(|| *can_stop[which % can_stop.len()])
    }

    fn apply(&mut self, event: ClusterEvent, is_cluster: bool) {
        let (victim, delay_s) = match event {
            ClusterEvent::AddServer | ClusterEvent::AddPlayer => {
                let index = u16::from(!is_cluster || matches!(event, ClusterEvent::AddPlayer));
                let count = &mut self.counts[usize::from(index)];
                *count += 1;
                return self.simulation.join(WorkspaceId { index, instance: *count - 1 }).unwrap();
            }
            ClusterEvent::Drain(which) => {
                let server = self.pick(0, which, 1).filter(|_| is_cluster);
                self.drained.extend(server);
                if let Some(server) = server {
                    self.simulation.drain(server).unwrap();
                }
                return;
            }
            ClusterEvent::Crash(which, delay_s) => (self.pick(0, which, is_cluster.into()), delay_s),
            ClusterEvent::CrashPlayer(which, delay_s) => (self.pick(1, which, 2), delay_s),
        };
        let Some(victim) = victim else { return };
        self.has_crashed |= victim.index == 0;
        self.departed.extend(Some(victim).filter(|it| it.index == 1));
        self.simulation.crash(victim);
        self.wait(delay_s);
        self.simulation.leave(victim).unwrap();
    }

    /// Lets the game come to rest, and checks that all nodes agree on a world in which every entity has a master.
    fn finish(mut self, has_interest: bool) -> OperationCounts {
        self.wait(40.0);
        let stores =
            Vec::from_iter(self.simulation.nodes().filter_map(|node| Some((node.id(), node.store("things")?))));
        let (_, world) = *stores.iter().max_by_key(|(_, store)| store.view().len()).unwrap();
        for (node, store) in &stores {
            assert!(!self.drained.contains(&node.workspace()), "{node:?} is still being drained");
            if !has_interest || node.workspace().index == 0 {
                assert_same(*node, store, world);
            }
            assert!(store.view().entities().all(|it| world.view().find(it.id()).unwrap().position() == it.position()));
        }
        let counts = bazaar::audit(world.view(), &self.departed);
        assert!(counts.done > 40 && (self.has_crashed || counts.interrupted == 0), "{counts:?}");
        let entities = world.view().len();
        self.await_masters(entities);
        counts
    }

    /// Checks that each entity has a master at some time within 3 s. A balancer may move zones at any time, and an
    /// entity has no master while it is handed over.
    fn await_masters(&mut self, entities: usize) {
        let mut mastered = BTreeSet::new();
        for _ in 0..30 {
            mastered.extend(masters(&self.simulation).into_keys());
            self.wait(0.1);
        }
        assert_eq!(mastered.len(), entities, "an entity has no master");
    }
}

fn survive(cluster: Cluster<'_>, on: &str, seed: u64, events: &[(f64, ClusterEvent)]) {
    let mut probe = Decisions::default();
    let mut run = ClusterRun::start(cluster, on, seed, &mut probe);
    for (pause_s, event) in events {
        // The state recovered after one crash must reach a second node before the next crash.
        run.wait(1.2 + pause_s);
        run.apply(*event, cluster.servers > 1);
    }
    run.finish(cluster.game.attributes.contains("interest"));
    assert!(probe.hand_overs > 10);
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn a_cluster_survives_random_events(
        cccm in select(&MODULES[..]), placement in select(&CLUSTERS[..]), on in select(&NETWORKS[..]),
        servers in 2..5u32, seed: u64, events in events(),
    ) {
        survive(Cluster::of(servers, bazaar(cccm, placement)), on, seed, &events);
    }

    #[test]
    fn peers_survive_random_events(
        cccm in select(&MODULES[..]), placement in select(&PEERS[..]), on in select(&NETWORKS[..]),
        seed: u64, events in events(),
    ) {
        survive(Cluster::of(1, bazaar(cccm, placement)), on, seed, &events);
    }

    /// Such crashes may lose the most recent writes, so only the probe and the count of masters are checked.
    #[test]
    fn crashes_during_a_failover_leave_one_master_for_each_entity(
        placement in select(&CLUSTERS[..]), seed: u64, victims in prop::collection::vec((0.0..0.1, 0..9usize), 3),
    ) {
        let mut probe = Decisions::default();
        let mut run = ClusterRun::start(Cluster::of(5, bazaar("NonPredictive", placement)), NETWORKS[2], seed, &mut probe);
        run.wait(3.0);
        for (pause_s, which) in victims {
            run.apply(ClusterEvent::Crash(which, 0.0), true);
            run.wait(pause_s);
        }
        run.wait(25.0);
        let mut servers = run.simulation.nodes().filter(|node| node.id().workspace().index == 0);
        let [first, second] = [(); 2].map(|()| servers.next().unwrap().store("things").unwrap());
        assert_eq!(first.checksum(), second.checksum());
        let entities = first.view().len();
        drop(servers);
        run.await_masters(entities);
    }
}

#[test]
fn a_crash_interrupts_only_the_operations_that_were_on_their_way() {
    let mut probe = Decisions::default();
    let mut run = ClusterRun::start(Cluster::of(2, bazaar("NonPredictive", CLUSTERS[1])), NETWORKS[0], 1, &mut probe);
    run.wait(3.0);
    run.apply(ClusterEvent::Crash(0, 0.5), true);
    // Each of six players submits eight operations a second, for half a second and a round trip.
    assert!((1..=6 * 5).contains(&run.finish(false).interrupted));
    assert_eq!(probe.deciders.iter().rfind(|(id, _)| id.player == client(0)).unwrap().1, &server(1));
}

#[test]
fn a_partition_that_heals_loses_nothing() {
    let on = r#"Constant(ms: 20), only: {"server[1]": Network(outages: [Outage(at_s: 2, for_s: 3)])}"#;
    let mut probe = Decisions::default();
    assert_eq!(
        ClusterRun::start(Cluster::of(3, bazaar("NonPredictive", CLUSTERS[1])), on, 1, &mut probe)
            .finish(false)
            .interrupted,
        0
    );
}
