//! A stored world with `ownership: Spawner` saves what its players send, and gives each returning player theirs back.

use std::collections::BTreeSet;

use plugsync::model::*;
use plugsync::persistence::Saved;
use plugsync::runtime::{Hosting, Input};
use plugsync_testbed::Simulation;
use plugsync_workspace_model::Store;

use crate::support::{
    EVERY_KIND, Game, LIBRARY, Lan, MODULES, SECRETS, client, network, on_disk, plan_of, script, server,
};

const STRATEGIES: [&str; 4] =
    ["Synchronous", "Periodic(every_s: 0.3)", "Distance(moved: 5)", "Synchronous(inner: Distance(moved: 5))"];

fn walkers(cccm: &str) -> Game<'_> {
    let client = "RandomWaypoints(count: 2, area: (300, 300), speed: 100)";
    Game { server: "Viewer", client, ownership: "Spawner", cccm, ..Game::default() }
}

fn hosting(game: Game<'_>, strategy: &str, saved: Saved) -> Lan {
    let mut hosting = Hosting::default();
    hosting.saved = Some(saved.clone());
    let mut lan = Lan::hosting(plan_of(&game.saved_by(strategy, 0.0)), hosting, "Constant(ms: 10)");
    lan.saved = saved;
    lan
}

fn join(lan: &mut Lan, key: Option<u8>) -> usize {
    let place = lan.join_with(SECRETS.players, lan.machines.len() as u8, |it| it.player_key = key.map(|key| [key; 16]));
    lan.run_until(lan.now.secs() + 2.0);
    place
}

fn leave(lan: &mut Lan, place: usize) {
    lan.input(place, Input::Leave);
    lan.run_until(lan.now.secs() + 1.5);
}

fn world(lan: &Lan) -> &Store {
    lan.machines[0].session.node().unwrap().store("things").unwrap()
}

fn ids(store: &Store) -> BTreeSet<EntityId> {
    store.view().ids().iter().copied().collect()
}

fn positions(view: &View, owner: WorkspaceId) -> Vec<DVec3> {
    let mut owned = Vec::from_iter(view.entities().filter(|it| it.id().owner() == owner));
    owned.sort_by_key(|it| it.id());
    owned.into_iter().map(Entity::position).collect()
}

fn is_moving(lan: &mut Lan, owner: WorkspaceId) -> bool {
    let before = positions(world(lan).view(), owner);
    lan.run_until(lan.now.secs() + 1.0);
    before != positions(world(lan).view(), owner)
}

#[test]
fn a_keyed_players_entities_stand_still_until_they_return_and_a_keyless_players_go() {
    for (cccm, strategy) in LIBRARY.into_iter().zip(STRATEGIES.into_iter().cycle()) {
        let mut lan = hosting(walkers(cccm), strategy, Saved::default());
        let regular = join(&mut lan, Some(7));
        let own = ids(world(&lan));
        let stranger = join(&mut lan, None);
        leave(&mut lan, regular);
        let watcher = lan.machines[stranger].node();
        let (.., shown) = lan.reads.0.iter().rfind(|(_, node, _)| *node == watcher).unwrap();
        let kept = positions(world(&lan).view(), client(0));
        let errors = positions(shown, client(0)).into_iter().zip(kept).map(|(shown, kept)| shown.distance(kept));
        assert_eq!(errors.filter(|error| *error < 1e-3).count(), 2, "{cccm}");
        assert!(!is_moving(&mut lan, client(0)), "{cccm}");

        leave(&mut lan, stranger);
        assert!(ids(world(&lan)) == own && ids(on_disk(&lan.saved)) == own, "{cccm}");
        join(&mut lan, Some(7));
        assert!(ids(world(&lan)) == own && is_moving(&mut lan, client(0)), "{cccm}");
    }
}

#[test]
fn after_a_crash_each_strategy_has_kept_the_keyed_players_entities_where_they_were() {
    for (cccm, strategy) in MODULES.into_iter().flat_map(|cccm| STRATEGIES.map(|strategy| (cccm, strategy))) {
        let mut first = hosting(walkers(cccm), strategy, Saved::default());
        join(&mut first, Some(7));
        let own = ids(world(&first));
        join(&mut first, None);

        let mut second = hosting(walkers(cccm), strategy, first.saved.clone());
        second.run_until(0.5);
        assert_eq!(ids(world(&second)), own, "{cccm}, {strategy}");
        // The walkers make 100 units a second, and send ten times a second.
        let bound = match strategy {
            "Synchronous" => 0.0,
            "Periodic(every_s: 0.3)" => 40.0,
            _ => 5.0,
        };
        let [before, after] = [&first, &second].map(|lan| positions(world(lan).view(), client(0)));
        assert!(before.iter().zip(after).all(|(was, is)| was.distance(is) <= bound), "{cccm}, {strategy}");
        assert!(world(&second).view().entities().all(|entity| entity.velocity() == DVec3::ZERO));

        join(&mut second, Some(7));
        assert!(ids(world(&second)) == own && is_moving(&mut second, client(0)), "{cccm}, {strategy}");
    }
}

#[test]
fn the_disk_follows_every_spawn_write_and_despawn_of_a_player() {
    for strategy in &STRATEGIES[..2] {
        let game = Game { fields: EVERY_KIND, client: "Churn(stop_s: 1.5)", ..walkers("NonPredictive") };
        let mut lan = hosting(game, strategy, Saved::default());
        let player = join(&mut lan, Some(7));
        lan.run_until(3.0);
        let (checksum, entities) = lan.machines[player].copy().unwrap();
        assert!(entities > 5 && on_disk(&lan.saved).checksum() == checksum, "{strategy}");
    }
}

/// At each visit, despawns the newest of the actor's entities and spawns two.
async fn renew(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    actor.read(store).await?;
    if let Some(newest) = actor.own_entities(store).pop() {
        writes.despawn(newest);
    }
    actor.spawn(&mut writes);
    actor.spawn(&mut writes);
    actor.write(store, &mut writes).await
}

#[test]
fn a_returning_players_first_read_has_their_entities_and_no_id_is_used_twice() {
    for (cccm, attributes) in [
        ("NonPredictive", ""),
        ("Interpolation", "deltas: true, budget: Budget(bytes_per_s: 100), interest: Interest(radius: 5)"),
        ("Pessimistic", ""),
        ("Centralized", ""),
    ] {
        let game = Game { client: &script(renew), attributes, ..walkers(cccm) };
        let (mut lan, mut all) = (hosting(game, "Synchronous", Saved::default()), BTreeSet::new());
        // The second visit replaces the first connection, the third follows a crash, and the fourth a departure.
        for visit in 1..=4 {
            if visit == 3 {
                lan = hosting(game, "Synchronous", lan.saved.clone());
            } else if visit == 4 {
                leave(&mut lan, 1);
            }
            join(&mut lan, Some(7));
            all.extend(ids(world(&lan)));
            assert_eq!((world(&lan).view().len(), all.len()), (visit + 1, 2 * visit), "{cccm}");
        }
    }
}

#[test]
fn an_absent_players_entities_outlast_a_swap_and_a_player_of_two_nodes_returns() {
    let game = |cccm| Game { client_store_node: "\"cache\"", ..walkers(cccm) };
    let mut lan = hosting(game("NonPredictive"), "Periodic", Saved::default());
    let join_both = |lan: &mut Lan, party| {
        let places = [(); 2].map(|()| lan.join_with(SECRETS.players, party, |it| it.player_key = Some([7; 16])));
        lan.run_until(lan.now.secs() + 2.0);
        places[0]
    };
    let place = join_both(&mut lan, 1);
    let own = ids(world(&lan));
    leave(&mut lan, place);
    lan.evolve(&plan_of(&game("DeadReckoning").saved_by("Periodic", 0.0)));
    join_both(&mut lan, 2);
    assert!(own.len() == 2 && ids(world(&lan)) == own && is_moving(&mut lan, client(0)));
}

/// Counts its frames in its entity's first field.
async fn count(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let id = actor.spawn(&mut writes);
    for frame in 1_i64.. {
        writes.set(id, FieldId(0), frame);
        actor.write(store, &mut writes).await?;
        actor.frame().await;
    }
    Ok(())
}

#[test]
fn under_synchronous_no_player_sees_anothers_write_before_it_is_on_disk() {
    let game = Game { fields: r#""count": Int"#, client: &script(count), clients: 2, ..walkers("NonPredictive") };
    let moments_ahead_of_the_disk = |strategy| {
        let plan = plan_of(&game.saved_by(strategy, 150.0));
        let mut simulation = Simulation::start(plan, network("Constant(ms: 5)"), Seed::new(1), None).unwrap();
        let count_in =
            |store: &Store| store.view().entities().find(|it| it.id().owner() == client(0)).unwrap().int(FieldId(0));
        let mut ahead = 0;
        let mut seen = 0;
        for hundredth in 100..300 {
            simulation.run_until(Time::from_ms(10.0 * f64::from(hundredth))).unwrap();
            let other = simulation.nodes().find(|node| node.id().workspace() == client(1)).unwrap();
            seen = count_in(other.store("things").unwrap());
            ahead += usize::from(seen > count_in(on_disk(simulation.saved())));
        }
        assert!(seen > 120, "{strategy}: {seen}");
        ahead
    };
    assert_eq!(moments_ahead_of_the_disk("Synchronous"), 0);
    assert!(moments_ahead_of_the_disk("Periodic(every_s: 0.001)") > 50);
}

#[test]
fn a_restart_in_the_testbed_makes_no_second_avatar() {
    let plan = plan_of(&Game { clients: 3, ..walkers("DeadReckoning") }.saved_by("Periodic(every_s: 0.5)", 5.0));
    let mut simulation = Simulation::start(plan, network("Constant(ms: 5), loss: 0.05"), Seed::new(1), None).unwrap();
    let copies =
        |simulation: &Simulation<'_>| Vec::from_iter(simulation.nodes().map(|it| ids(it.store("things").unwrap())));
    simulation.run_until(Time::from_secs(2.0)).unwrap();
    let before = copies(&simulation);
    simulation.crash(server(0));
    simulation.restart().unwrap();
    simulation.run_until(Time::from_secs(4.0)).unwrap();
    assert!(before[0].len() == 6 && copies(&simulation) == before);
}
