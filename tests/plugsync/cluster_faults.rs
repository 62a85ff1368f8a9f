//! A cluster loses nothing that it has acknowledged, whichever of its processes dies, is paused or is cut off.

use std::collections::BTreeSet;
use std::ops::Range;

use plugsync::model::{Seed, View, WorkspaceId};
use plugsync::rand::RngExt;
use plugsync::rand::seq::IndexedRandom;
use plugsync_testbed::Outage::{CutOff, Paused};

use crate::support::bazaar::{self, bazaar};
use crate::support::schedule::{Fault, MODULES, PLAYERS, RADII, Schedule};
use crate::support::{Cluster, Decisions, Game, Measured, assert_same, assert_shadows_match, mastered_world};

/// Every server of these holds the whole world.
const WHOLE: [&str; 4] = [
    "placement: Cluster",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 2, rows: 2), confirms: false)",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 8)), interest: Interest(radius: 30)",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 3)), routing: Tree(fan_out: 1)",
];
const DIVIDED: [&str; 3] = [
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 8, border: 0)), interest: Interest(radius: 30)",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 4, rows: 2, border: 0), balancer: ByLoad(tolerance: 0)),
     interest: Interest(radius: 30)",
    "placement: Cluster(zones: Zones(area: (400, 400), columns: 2, rows: 2, fringe: 10, border: 40)),
     interest: Interest(radius: 30), deltas: true",
];
const NETWORKS: [&str; 4] = [
    // Messages between servers overtake the host's news.
    r#"Constant(ms: 5), only: {"server[0]": (delay: Uniform(min_ms: 20, max_ms: 90), loss: 0.1)}"#,
    "Constant(ms: 20)",
    "Uniform(min_ms: 5, max_ms: 60), loss: 0.1, duplicate: 0.05, backbone: Network(delay: Uniform(min_ms: 0, max_ms: 10), loss: 0.05)",
    "Constant(ms: 5), backbone: Network(delay: Uniform(min_ms: 10, max_ms: 50), loss: 0.1)",
];
const GATEWAYS: &str = r#""gateway": Workspace(count: 2, gateway: true),"#;
const HAGGLER: &str = "Haggler(stop_s: 14)";
const LAST_FAULT_S: f64 = 12.0;
/// The faults that a cluster survives with no database.
const OF_SERVERS: [Fault; 7] = [
    Fault::Server(None),
    Fault::Server(None),
    Fault::Server(Some(Paused)),
    Fault::Server(Some(CutOff)),
    Fault::AddServer,
    Fault::Drain,
    Fault::Swap,
];
const OF_OTHERS: [Fault; 12] = [
    Fault::Host(None),
    Fault::Host(None),
    Fault::Host(Some(Paused)),
    Fault::Host(Some(CutOff)),
    Fault::Gateway(None),
    Fault::Gateway(Some(Paused)),
    Fault::Gateway(Some(CutOff)),
    Fault::Player(None),
    Fault::Player(Some(CutOff)),
    Fault::Database,
    Fault::Database,
    Fault::ServerAndDatabase,
];

#[derive(Clone, Copy, PartialEq)]
enum Scenario {
    /// The world is saved with this strategy, and any process fails.
    Saved(&'static str),
    /// The world is divided and saved with this strategy, and only the servers besides the host fail.
    SavedByLivingHost(&'static str),
    /// The world is divided and not saved, and only those servers fail.
    Unsaved,
}

/// Runs one random schedule of faults. Returns what `audit` makes of the world.
fn survive(seed: u64, scenario: Scenario, audit: impl FnOnce(&View, &BTreeSet<WorkspaceId>) -> usize) -> usize {
    let random = &mut Seed::new(seed).random();
    let is_any_fault = matches!(scenario, Scenario::Saved(_));
    let placements = if is_any_fault { &[&WHOLE[..], &DIVIDED].concat() } else { &DIVIDED[..] };
    let [cccm, placement, on] = [&MODULES, placements, &NETWORKS].map(|options| *options.choose(random).unwrap());
    let workspaces = if random.random() { GATEWAYS } else { "" };
    let game = Game { client: HAGGLER, client_hz: 5.0, ..bazaar(cccm, placement) };
    let cluster = Cluster { workspaces, ..Cluster::of(random.random_range(3..=5), game) };
    let disk_ms = *[1, 5, 80].choose(random).unwrap();
    let ron = match scenario {
        Scenario::Saved(strategy) | Scenario::SavedByLivingHost(strategy) => cluster.saved_by(strategy, disk_ms),
        Scenario::Unsaved => cluster.ron(),
    };
    println!("schedule {seed}: {cccm}, {placement}, {on}");
    let mut probe = Decisions::default();
    let mut run = Schedule::start(&ron, on, seed, &mut probe);
    run.wait(0.6);
    let (faults, gap_s) = match scenario {
        Scenario::Saved(_) => {
            run.replace_host(0.1);
            ([&OF_SERVERS[..], &OF_OTHERS].concat(), 0.1..1.0)
        }
        Scenario::SavedByLivingHost(_) => ([&OF_SERVERS[..], &[Fault::ServerAndDatabase]].concat(), 0.1..1.0),
        // A server must have a new backup before the next dies.
        Scenario::Unsaved => (OF_SERVERS.to_vec(), 1.5..2.0),
    };
    while run.now_s < LAST_FAULT_S {
        run.wait(random.random_range(gap_s.clone()));
        let fault = *faults.choose(random).unwrap();
        println!("schedule {seed}: {fault:?} at {:.2} s", run.now_s);
        run.suffer(fault, random);
    }
    run.wait(3.0);
    run.replace_stopped();
    run.wait(5.0);
    run.wait_for_verdicts();
    run.wait(5.0);
    run.wait_for_hand_overs();

    let stores = Vec::from_iter(run.simulation.nodes().filter_map(|node| Some((node.id(), node.store("things")?))));
    let absent = run.absent_players();
    assert_eq!(stores.iter().filter(|(node, _)| node.workspace().index == 1).count() + absent.len(), PLAYERS as usize);
    let world = mastered_world(&run.simulation);
    assert_shadows_match(&run.simulation, &world, RADII[0]);
    let holds_all = |index| WHOLE.contains(&placement) && (index == 0 || !placement.contains("interest"));
    for (node, store) in stores.iter().filter(|(node, _)| holds_all(node.workspace().index)) {
        assert_same(*node, store, &world);
    }
    for stored in run.simulation.saved().stores.values() {
        assert_same(run.simulation.host(), &stored.entities, &world);
    }
    // A player with a key has not left for the rules, but will never hear its open verdicts.
    if is_any_fault {
        bazaar::forget_open_operations(&Vec::from_iter(absent));
        return audit(world.view(), &BTreeSet::new());
    }
    audit(world.view(), &absent)
}

fn lose_nothing(seeds: Range<u64>, scenario: Scenario) {
    let count = seeds.end - seeds.start;
    let done: usize =
        seeds.map(|seed| survive(seed, scenario, |world, departed| bazaar::audit(world, departed).done)).sum();
    assert!(done as u64 > 40 * count, "only {done} operations were acknowledged");
}

/// The seeds of `PLUGSYNC_SCHEDULES`, such as `0..100`, in two threads.
fn lose_nothing_at_length(default: Range<u64>, scenario: Scenario) {
    let parse = |text: String| text.split_once("..").map(|(from, to)| from.parse().unwrap()..to.parse().unwrap());
    let seeds = std::env::var("PLUGSYNC_SCHEDULES").ok().and_then(parse).unwrap_or(default);
    let middle = seeds.start.midpoint(seeds.end);
    std::thread::scope(|scope| {
        for half in [seeds.start..middle, middle..seeds.end].into_iter().filter(|half| !half.is_empty()) {
            scope.spawn(move || lose_nothing(half, scenario));
        }
    });
}

#[test]
fn a_saved_cluster_loses_no_acknowledged_operation() {
    lose_nothing(0..24, Scenario::Saved("Synchronous"));
}

#[test]
fn a_divided_world_that_is_not_saved_outlasts_one_server_after_another() {
    lose_nothing(0..16, Scenario::Unsaved);
}

#[test]
#[ignore = "takes half an hour"]
fn ten_thousand_schedules_of_a_saved_cluster() {
    lose_nothing_at_length(0..10_000, Scenario::Saved("Synchronous"));
}

#[test]
#[ignore = "takes some minutes"]
fn two_thousand_schedules_of_a_divided_world_that_is_not_saved() {
    lose_nothing_at_length(0..2000, Scenario::Unsaved);
}

#[test]
#[ignore = "takes some minutes"]
fn a_thousand_schedules_of_a_divided_world_that_is_saved_in_the_background() {
    lose_nothing_at_length(0..1000, Scenario::SavedByLivingHost("Periodic(every_s: 3)"));
}

#[test]
fn a_server_that_dies_loses_no_acknowledged_operation_though_the_disk_lacks_it_yet() {
    // In 197 an entity gets a new master by an indirect route. In 597 a failover overtakes a hand-over.
    for seeds in [0..6, 197..198, 597..598] {
        lose_nothing(seeds, Scenario::SavedByLivingHost("Periodic(every_s: 3)"));
    }
}

#[test]
fn a_periodic_save_never_holds_half_a_trade() {
    for seed in 0..12 {
        let entities = survive(seed, Scenario::Saved("Periodic(every_s: 0.13)"), |world, _| world.len());
        assert!(entities >= 12, "schedule {seed}");
    }
}

#[test]
fn an_experiment_measures_what_a_restart_of_a_cluster_loses() {
    let losses = |strategy| {
        let game = Game { attributes: "placement: Cluster", ..Game::of_trades("NonPredictive") };
        let architecture = Cluster::of(3, game).saved_by(strategy, 0);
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
