//! No server of a saved world holds more than its part, and the disk stands in for the one that dies.

use std::collections::BTreeSet;

use plugsync::model::*;
use plugsync::runtime::{Hosting, Input};
use plugsync_workspace_model::Store;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::chests::*;
use crate::support::{
    Cluster, EVERY_KIND, Game, Lan, SECRETS, assert_same, assert_shadows_match, client, mastered_world, masters,
    on_disk, plan_of, script, seeded, server, with_persistence,
};

/// It saves once, at the start of any test here.
const HARDLY_EVER: &str = "Periodic(every_s: 80000)";

fn saved(servers: u32, game: Game<'_>, strategy: &str) -> String {
    with_persistence(&Cluster::of(servers, game).ron_without_server_actors(), strategy)
}

fn coins_at(world: &Store, x: f64) -> Option<i64> {
    world.view().entities().find(|it| it.position().x == x).map(|it| it.int(COINS))
}

/// The first player enters in the fourth zone. At 4 s it runs some `errands`, which are given the chest at 705.
async fn visit(mut actor: Actor, store: StoreHandle, errands: fn(EntityId) -> Vec<Errand>) -> Result<(), CallError> {
    if actor.workspace().instance > 0 {
        return Ok(());
    }
    actor.submit(store, &Errand::Enter(700.0));
    while actor.frame().await.secs() < 4.0 {
        actor.read_all().await?;
    }
    let near = actor.view(store).entities().find(|it| it.position().x == 705.0).unwrap().id();
    for errand in errands(near) {
        actor.submit(store, &errand);
    }
    loop {
        actor.frame().await;
        actor.read_all().await?;
    }
}

/// Fills and smashes chests, on the border and far from it.
fn vandal() -> String {
    script(|actor, store| {
        visit(actor, store, |near| {
            vec![
                Errand::Fill(near),
                Errand::Smash(near.later(1)),
                Errand::Fill(near.later(7)),
                Errand::Smash(near.later(8)),
            ]
        })
    })
}

#[test]
fn every_server_holds_only_its_zone_and_its_border_even_the_one_that_saves() {
    let mut simulation = start(&saved(5, chests("Viewer"), "Synchronous"), 1, None);
    for end_s in [5.0, 10.0] {
        run_until(&mut simulation, end_s);
        assert_eq!(held_by(&simulation, 0), chests_in(&[(0, 232)]));
        let held = simulation.nodes().filter(|node| node.id().workspace().index == 0);
        assert!(held.filter_map(|node| node.store("things")).all(|store| store.view().len() <= 26));
        assert_eq!((masters(&simulation).len(), on_disk(simulation.saved()).view().len()), (CHESTS, CHESTS));
        simulation.crash(server(0));
        simulation.restart().unwrap();
    }
}

#[test]
fn a_failover_restores_what_only_the_dead_server_held_whenever_the_strategy_saves() {
    let vandal = vandal();
    for strategy in ["Synchronous", HARDLY_EVER, "Distance(moved: 50)"] {
        let mut simulation = start(&saved(5, chests(&vandal), strategy), 1, None);
        run_until(&mut simulation, 5.0);
        let before = mastered_world(&simulation);
        assert_eq!([705.0, 715.0, 775.0, 785.0].map(|x| coins_at(&before, x)), [Some(7), None, Some(7), None]);
        // Two neighbours die together, which would end a game that is not saved.
        for victim in [server(3), server(4)] {
            simulation.crash(victim);
            simulation.leave(victim).unwrap();
        }
        run_until(&mut simulation, 10.0);
        assert_same(simulation.host(), &mastered_world(&simulation), &before);
        assert_shadows_match(&simulation, &before, 20.0);
        assert!(held_by(&simulation, 0).len() < CHESTS / 2, "{strategy}");
    }
}

#[test]
fn a_shadow_whose_master_died_while_changing_it_becomes_what_the_disk_has() {
    let (vandal, mut outcomes) = (vandal(), BTreeSet::new());
    for crash_ms in (4000..4240).step_by(6) {
        let mut simulation = start(&saved(5, chests(&vandal), "Synchronous"), 1, None);
        run_until(&mut simulation, f64::from(crash_ms) / 1000.0);
        simulation.crash(server(3));
        run_until(&mut simulation, 4.5);
        let stored = on_disk(simulation.saved()).clone();
        outcomes.insert((coins_at(&stored, 785.0), held_by(&simulation, 4).contains(&785)));
        simulation.leave(server(3)).unwrap();
        run_until(&mut simulation, 8.0);
        assert_same(simulation.host(), &mastered_world(&simulation), &stored);
        assert_shadows_match(&simulation, &stored, 20.0);
    }
    assert!(outcomes.contains(&(None, true)), "no crash fell between the disk's news and the neighbour's");
}

#[test]
fn an_operations_movement_is_saved_with_the_rest_of_it() {
    let pusher = script(|actor, store| visit(actor, store, |near| vec![Errand::PayToPush(near, near.later(1))]));
    let mut simulation = start(&saved(5, chests(&pusher), HARDLY_EVER), 1, None);
    run_until(&mut simulation, 5.0);
    simulation.leave(server(3)).unwrap();
    run_until(&mut simulation, 6.0);
    assert_eq!([705.0, 716.0].map(|x| coins_at(on_disk(simulation.saved()), x)), [Some(0), Some(1)]);
}

#[test]
fn no_player_sees_movement_that_a_hand_over_has_kept_from_a_slow_disk() {
    let walker = script(|mut actor, store| async move {
        let mut writes = Writes::default();
        let id = actor.spawn(&mut writes);
        loop {
            // Both players cross a border every 2 s, in sight of each other.
            writes.move_to(id, DVec3::X * actor.frame().await.secs() * 100.0, DVec3::ZERO);
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game {
        client: &walker,
        client_hz: 20.0,
        clients: 2,
        ownership: "Spawner",
        attributes: STRIP,
        ..Game::default()
    };
    let ron = saved(5, game, "Synchronous").replace(r#""server": Workspace("#, r#""server": Workspace(disk_ms: 80, "#);
    for seed in 0..4 {
        let (mut simulation, mut sightings) = (start(&ron, seed, None), 0);
        for ms in (1000..9000).step_by(5) {
            run_until(&mut simulation, f64::from(ms) / 1000.0);
            for node in simulation.nodes().filter(|node| node.id().workspace().index == 1) {
                let seen = node.store("things").unwrap().view().entities();
                for entity in seen.filter(|it| it.id().owner() != node.id().workspace()) {
                    let stored = on_disk(simulation.saved()).view().find(entity.id()).unwrap();
                    assert!(entity.position().x <= stored.position().x, "seed {seed} at {ms} ms");
                    sightings += 1;
                }
            }
        }
        assert!(sightings > 500, "{sightings}");
    }
}

#[test]
fn a_failover_waits_for_the_disk() {
    let mut simulation = start(&saved(5, chests("Viewer"), HARDLY_EVER), 1, None);
    run_until(&mut simulation, 5.0);
    simulation.set_disk_away(true).unwrap();
    simulation.leave(server(3)).unwrap();
    run_until(&mut simulation, 8.0);
    assert_eq!(masters(&simulation).len(), CHESTS - 20);
    simulation.set_disk_away(false).unwrap();
    run_until(&mut simulation, 9.0);
    assert_eq!(masters(&simulation).len(), CHESTS);
}

#[test]
fn a_host_that_is_given_no_disk_still_outlasts_a_server() {
    let plan = plan_of(&saved(3, chests("Viewer"), "Synchronous"));
    let mut lan = Lan::hosting(plan, Hosting::default(), "Constant(ms: 10)");
    let servers = [lan.add_server("server"), lan.add_server("server")];
    lan.join();
    lan.run_until(5.0);
    assert!(lan.machines[0].copy().unwrap().1 < CHESTS / 2);
    for server in servers {
        lan.input(server, Input::Leave);
    }
    lan.run_until(6.0);
    assert_eq!(lan.machines[0].copy().unwrap().1, CHESTS);
}

/// Eight players walk for 4 s, each at a speed of 100, and then stand still.
fn walkers(strategy: &str) -> Lan {
    let walker = script(|mut actor, store| async move {
        let from = DVec3::X * 70.0 * f64::from(actor.workspace().instance);
        let mut writes = Writes::default();
        let id = actor.spawn(&mut writes);
        loop {
            let walked = actor.frame().await.secs().min(4.0) * 100.0;
            writes.move_to(id, from + DVec3::X * walked, DVec3::ZERO);
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game {
        client: &walker,
        client_hz: 10.0,
        clients: 8,
        ownership: "Spawner",
        attributes: STRIP,
        ..Game::default()
    };
    let mut hosting = Hosting::default();
    hosting.saved = Some(Default::default());
    let mut lan = Lan::hosting(plan_of(&saved(3, game, strategy)), hosting, "Constant(ms: 10)");
    lan.add_server("server");
    lan.add_server("server");
    for party in 10..18 {
        lan.join_with(SECRETS.players, party, |it| it.player_key = Some([party; 16]));
    }
    lan
}

/// How far each walker's stored position is behind its last.
fn errors(lan: &Lan) -> Vec<f64> {
    let stored = lan.saved.stores.values().next().unwrap().entities.view().entities();
    stored.map(|it| 400.0 + 70.0 * f64::from(it.id().owner().instance) - it.position().x).collect()
}

#[test]
fn each_server_saves_its_movement_as_the_strategy_says_through_hand_overs() {
    for (strategy, most) in [("Periodic(every_s: 2)", 0.0), ("Synchronous", 0.0), ("Distance(moved: 45)", 44.0)] {
        let mut lan = walkers(strategy);
        lan.run_until(7.0);
        let errors = errors(&lan);
        assert!(errors.len() == 8 && errors.iter().all(|error| (0.0..=most).contains(error)), "{strategy}: {errors:?}");
        assert!(most == 0.0 || errors.iter().any(|error| *error > 0.0), "{strategy} has saved every step");
    }
}

#[test]
fn a_host_that_stops_first_gathers_the_movement_of_all_servers() {
    let mut lan = walkers(HARDLY_EVER);
    lan.run_until(5.0);
    assert!(errors(&lan).iter().all(|error| *error > 300.0));
    let gather = |lan: &mut Lan| {
        let now = lan.machines[0].local(lan.now);
        lan.machines[0].session.gather_unsaved(now)
    };
    assert!(!gather(&mut lan));
    lan.run_until(5.2);
    assert!(gather(&mut lan));
    lan.input(0, Input::Leave);
    assert_eq!(errors(&lan), [0.0; 8]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_disk_ends_up_with_what_the_players_wrote_whoever_dies_meanwhile(
        strategy in select(&["Synchronous", "Periodic(every_s: 1.5)"][..]),
        balancer in select(&["Fixed", "ByLoad(tolerance: 0)"][..]),
        cccm in select(&["NonPredictive", "DeadReckoning", "Interpolation"][..]),
        crashes in vec((0.0..2.0, 0..8u32), 1..=3),
        seed: u64,
    ) {
        let zones = "Zones(area: (1, 1), columns: 6, rows: 2)";
        let attributes = &format!("interest: Interest(radius: 0.05), placement: Cluster(zones: {zones}, balancer: {balancer})");
        let game = Game { cccm, fields: EVERY_KIND, attributes, ownership: "Spawner", ..Game::default() };
        let game = Game { client: "Churn(stop_s: 4)", client_hz: 5.0, clients: 5, interval_ms: 50.0, ..game };
        let (mut simulation, mut now_s) = (start(&saved(5, game, strategy), seed, None), 0.0);
        for ((wait_s, player), victim) in crashes.into_iter().zip(1..) {
            now_s += wait_s;
            run_until(&mut simulation, now_s);
            // Now and then a player dies with the server, and its entities must leave the disk.
            for victim in [server(victim), client(player)] {
                simulation.crash(victim);
                simulation.leave(victim).unwrap();
            }
        }
        run_until(&mut simulation, 20.0);
        let world = mastered_world(&simulation);
        prop_assert!(!world.view().is_empty());
        assert_same(simulation.host(), on_disk(simulation.saved()), &world);
        assert_shadows_match(&simulation, &world, 0.05);
    }
}
