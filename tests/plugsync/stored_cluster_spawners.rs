//! A cluster saves the entities that its players write, and gives each returning player theirs back.

use std::collections::{BTreeMap, BTreeSet};

use plugsync::model::*;
use plugsync::rand::RngExt;
use plugsync::rand::seq::IndexedRandom;
use plugsync::runtime::{Hosting, Input};
use plugsync_refinery::Plan;
use plugsync_testbed::Simulation;
use plugsync_workspace_model::Store;

use crate::support::{
    Cluster, Game, Lan, SECRETS, assert_same, assert_shadows_match, client, mastered_world, masters, network, on_disk,
    plan_of, server, with_persistence,
};

const PLACEMENTS: [&str; 3] = [
    "placement: Cluster(zones: Zones(area: (300, 300), columns: 3, rows: 2)), interest: Interest(radius: 30)",
    "placement: Cluster(zones: Zones(area: (300, 300), columns: 3, rows: 2), balancer: ByLoad), deltas: true",
    "placement: Cluster(zones: Zones(area: (300, 300), columns: 3)), routing: Tree(fan_out: 1)",
];
const MODULES: [&str; 3] = ["NonPredictive", "DeadReckoning", "Interpolation"];
const ON: &str =
    "Uniform(min_ms: 5, max_ms: 60), loss: 0.05, backbone: Network(delay: Uniform(min_ms: 1, max_ms: 30), loss: 0.05)";
const PLAYERS: u32 = 4;

fn walkers<'a>(cccm: &'a str, attributes: &'a str) -> Game<'a> {
    let client = "RandomWaypoints(count: 2, area: (300, 300), speed: 100)";
    Game {
        client,
        client_hz: 20.0,
        clients: PLAYERS,
        ownership: "Spawner",
        interval_ms: 50.0,
        cccm,
        attributes,
        ..Game::default()
    }
}

fn positions(store: &Store) -> BTreeMap<EntityId, DVec3> {
    store.view().entities().map(|it| (it.id(), it.position())).collect()
}

#[test]
fn players_keep_their_entities_through_crashes_of_themselves_their_servers_and_the_host() {
    for seed in 0..std::env::var("PLUGSYNC_SCHEDULES").map_or(24, |count| count.parse().unwrap()) {
        let random = &mut Seed::new(seed).random();
        let strategies = ["Synchronous", "Periodic(every_s: 0.3)"];
        let [cccm, placement, strategy] =
            [&MODULES[..], &PLACEMENTS, &strategies].map(|it| *it.choose(random).unwrap());
        println!("schedule {seed}: {cccm}, {placement}, {strategy}");
        let plan =
            plan_of(&with_persistence(&Cluster::of(3, walkers(cccm, placement)).ron_without_server_actors(), strategy));
        let mut simulation = Simulation::start(plan, network(ON), Seed::new(seed), None).unwrap();
        let (mut now_s, mut servers_started) = (0.0, 3);
        let mut wait = |simulation: &mut Simulation<'_>, seconds: f64| {
            now_s += seconds;
            simulation.run_until(Time::from_secs(now_s)).unwrap();
            masters(simulation);
        };
        wait(&mut simulation, 3.0);
        let ids = BTreeSet::from_iter(positions(on_disk(simulation.saved())).into_keys());
        assert_eq!(ids.len(), 2 * PLAYERS as usize);
        // In the testbed, players have keys from the first restart on.
        for fault in [0].into_iter().chain([(); 8].map(|()| random.random_range(0..5))) {
            let others = simulation.standings().into_iter().map(|(_, it)| it.node.workspace()).skip(1);
            let (victim, player) =
                (Vec::from_iter(others).choose(random).copied(), client(random.random_range(0..PLAYERS)));
            match (fault, victim) {
                (0, _) => {
                    simulation.crash(server(0));
                    simulation.restart().unwrap();
                }
                (1, Some(victim)) => {
                    simulation.crash(victim);
                    simulation.leave(victim).unwrap();
                    simulation.join(server(servers_started)).unwrap();
                    servers_started += 1;
                }
                (2, _) => {
                    let plan = simulation.node(simulation.host()).unwrap().plan();
                    let next = plan.with_module(
                        "things",
                        MODULES.choose(random).unwrap(),
                        Some(random.random_range(30.0..80.0)),
                    );
                    simulation.evolve(&next.unwrap().into()).unwrap();
                }
                _ => {
                    simulation.crash(player);
                    simulation.rejoin(player).unwrap();
                }
            }
            // The next fault may come before a player has its entities back.
            wait(&mut simulation, *[0.02, 0.15, 0.4, 1.0].choose(random).unwrap());
        }
        wait(&mut simulation, 6.0);
        let before = positions(on_disk(simulation.saved()));
        wait(&mut simulation, 1.5);
        let after = positions(on_disk(simulation.saved()));
        assert_eq!(BTreeSet::from_iter(after.keys().copied()), ids);
        assert!(ids.iter().all(|id| before[id] != after[id]), "some entity is no longer written");

        // Once the players have gone, the servers agree with the disk, and nothing moves.
        for player in (0..PLAYERS).map(client) {
            simulation.leave(player).unwrap();
        }
        wait(&mut simulation, 6.0);
        let world = mastered_world(&simulation);
        assert_same(simulation.host(), on_disk(simulation.saved()), &world);
        assert_shadows_match(&simulation, &world, 0.0);
        assert!(world.view().len() == ids.len() && world.view().entities().all(|it| it.velocity() == DVec3::ZERO));
    }
}

#[test]
fn the_entities_of_a_player_without_a_key_leave_the_disk_with_the_player() {
    let ron = with_persistence(
        &Cluster::of(2, walkers("NonPredictive", PLACEMENTS[0])).ron_without_server_actors(),
        "Synchronous",
    );
    let mut hosting = Hosting::default();
    hosting.saved = Some(Default::default());
    let mut lan = Lan::hosting(plan_of(&ron), hosting, "Constant(ms: 10)");
    lan.add_server("server");
    let players = [(1, Some([7; 16])), (2, None), (3, None), (4, None)]
        .map(|(party, key)| lan.join_with(SECRETS.players, 10 + party, |it| it.player_key = key));
    let stored = |lan: &Lan| lan.saved.stores.values().next().unwrap().entities.view().len();
    lan.run_until(4.0);
    assert_eq!(stored(&lan), 8);
    for player in players {
        lan.input(player, Input::Leave);
    }
    lan.run_until(6.0);
    assert_eq!(stored(&lan), 2);
}

#[test]
fn a_store_whose_entities_a_cluster_could_not_return_is_refused() {
    let refusal = |ron: String| {
        Plan::from_ron("test", &with_persistence(&ron, "Synchronous"), &mut Assets::none()).unwrap_err().summary()
    };
    let game = walkers("NonPredictive", "placement: Cluster");
    assert!(refusal(Cluster::of(2, game).ron()).contains("what their actors write"));
    let split = Cluster::of(2, Game { client_store_node: "\"cache\"", ..game });
    assert!(refusal(split.ron_without_server_actors()).contains("to one node"));
}
