//! A divided world that is several pages long resumes with no server holding more than its part.

use std::cell::RefCell;
use std::sync::Arc;

use plugsync::model::*;
use plugsync::runtime::{Node, Plan};
use plugsync_testbed::Simulation;
use plugsync_workspace_model::{Master, Store, Write};
use serde::{Deserialize, Serialize};

use crate::support::chests::{run_until, start};
use crate::support::{Cluster, Game, assert_same, mastered_world, masters, on_disk, script, server};

const TREES: usize = 15_000;
/// Each server needs its fifth of the strip, and 32 units on either side.
const MOST_HELD: usize = TREES * 264 / 1000 + 10;
const PAUSES: FieldId = FieldId(1);
const AGE: FieldId = FieldId(2);
const PLAYERS_X: f64 = 650.0;

/// Trees in an order that has nothing to do with their places. A step marks a neighbour if it misses the tree in a zone's
/// middle.
#[derive(Debug, Serialize, Deserialize)]
struct Forest {
    /// Whether steps age a player's avatar until its first pause.
    ages: bool,
}

#[typetag::serde]
impl Rules for Forest {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self { ages: self.ages }, Positive::clamped(20.0))
    }
}

impl Logic for Forest {
    /// Enters at that x.
    type Operation = f64;
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for place in 0..TREES {
            let tree = world.spawn();
            world.teleport(tree, DVec3::X * (place * 7 % TREES) as f64 * 1000.0 / TREES as f64);
        }
    }

    fn apply(&self, x: &f64, _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let avatar = world.spawn();
        world.teleport(avatar, DVec3::new(*x, 50.0, 0.0));
        Some(Outcome::Done)
    }

    fn step(&self, world: &mut World<'_>) {
        let avatars = world.entities().filter(|it| it.position() == DVec3::new(PLAYERS_X, 50.0, 0.0));
        let present = avatars.filter(|it| self.ages && it.int(PAUSES) == 0);
        for (id, age) in Vec::from_iter(present.map(|it| (it.id(), it.int(AGE)))) {
            world.set(id, AGE, age + 1);
        }
        for middle in [100.0, 300.0, 500.0, 700.0, 900.0] {
            let within = |distance| world.entities().find(|it| (it.position().x - middle).abs() < distance);
            if let (None, Some(neighbour)) = (within(0.01), within(20.0).map(|it| it.id())) {
                world.set(neighbour, AGE, 1);
            }
        }
    }

    fn pause(&self, player: WorkspaceId, world: &mut World<'_>) {
        for (id, pauses) in Vec::from_iter(world.owned_by(player).map(|it| (it.id(), it.int(PAUSES)))) {
            world.set(id, PAUSES, pauses + 1);
        }
    }
}

thread_local! {
    /// For each start of the host's actor, how many of its own entities its first read found.
    static FOUND_BY_HOST: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// The host's actor and two players each enter once, far from the host's zone. The host then crashes at 3 s, and restarts.
fn restarted(rules: &str, strategy: &str, seed: u64) -> (Simulation<'static>, Store) {
    let keeper = script(|mut actor, store| async move {
        actor.read_all().await?;
        let own = actor.view(store).entities().filter(|it| it.id().is_of(actor.workspace())).count();
        if actor.workspace() == server(0) {
            FOUND_BY_HOST.with_borrow_mut(|found| found.push(own));
            if own == 0 {
                actor.submit(store, &950.0);
            }
        }
        Ok(())
    });
    let player = script(|mut actor, store| async move {
        if actor.frame().await.secs() < 1.0 {
            actor.submit(store, &PLAYERS_X);
        }
        Ok(())
    });
    let attributes = "interest: Interest(radius: 20), \
        placement: Cluster(zones: Zones(area: (1000, 100), columns: 5, margin: 10, border: 0))";
    let fields = r#""position": Position, "pauses": Int, "age": Int"#;
    let game = Game { fields, rules, cccm: "NonPredictive", attributes, ..Game::default() };
    let game = Game { server: &keeper, client: &player, clients: 2, ..game };
    let mut simulation = start(&Cluster::of(5, game).saved_by(strategy, 20), seed, None);
    run_until(&mut simulation, 3.0);
    simulation.crash(server(0));
    let mut expected = on_disk(simulation.saved()).clone();
    assert_eq!(expected.view().len(), TREES + 3);
    let avatars = expected.view().entities().filter(|it| it.position().y == 50.0);
    let pauses = Vec::from_iter(avatars.map(|it| Write::Set(it.id(), PAUSES, 1.into())));
    expected.apply(&pauses, Master::first(simulation.host()), Time::ZERO);
    simulation.restart().unwrap();
    (simulation, expected)
}

#[test]
fn no_server_ever_holds_more_than_its_part_and_nothing_runs_on_a_part_of_the_world() {
    let (mut simulation, expected) = restarted("Forest(ages: true)", "Synchronous", 1);
    for ms in (3000..7000).step_by(5) {
        run_until(&mut simulation, f64::from(ms) / 1000.0);
        for node in simulation.nodes() {
            let held = node.store("things").map_or(0, |store| store.view().len());
            assert!(held <= MOST_HELD, "{:?} holds {held} at {ms} ms", node.id());
        }
        let at_host = simulation.node(simulation.host()).unwrap().store("things").unwrap().view();
        assert!(at_host.entities().all(|it| it.position().x != PLAYERS_X), "a departure has run at the host");
    }
    assert_same(simulation.host(), &mastered_world(&simulation), &expected);
    assert_same(simulation.host(), on_disk(simulation.saved()), &expected);
    assert_eq!(FOUND_BY_HOST.take(), [0, 1]);
}

#[test]
fn servers_may_die_join_and_drain_while_the_world_is_loading() {
    let mut faults_while_loading = 0;
    for (seed, ms) in (3000..3200).step_by(20).chain((3200..3500).step_by(50)).enumerate() {
        let (mut simulation, expected) = restarted("Forest(ages: false)", "Periodic(every_s: 0.5)", seed as u64);
        run_until(&mut simulation, f64::from(ms) / 1000.0);
        faults_while_loading += usize::from((1..TREES).contains(&masters(&simulation).len()));
        // It has the players' avatars, and so their departures.
        let victim = server(3);
        simulation.crash(victim);
        match seed % 4 {
            0 => simulation.join(server(5)).unwrap(),
            1 => simulation.drain(server(1)).unwrap(),
            2 => simulation.evolve(&simulation.node(simulation.host()).map(swapped).unwrap()).unwrap(),
            _ => run_until(&mut simulation, f64::from(ms + 100) / 1000.0),
        }
        simulation.leave(victim).unwrap();
        run_until(&mut simulation, 7.0);
        assert_same(simulation.host(), &mastered_world(&simulation), &expected);
        assert_same(simulation.host(), on_disk(simulation.saved()), &expected);
        let players = simulation.nodes().filter(|node| node.id().workspace().index == 1);
        assert_eq!(players.filter(|node| !node.store("things").unwrap().view().is_empty()).count(), 2);
    }
    assert!(faults_while_loading >= 3, "{faults_while_loading}");
}

fn swapped(host: &Node) -> Arc<Plan> {
    Arc::new(host.plan().with_module("things", "Interpolation", None).unwrap())
}

#[test]
fn a_host_that_crashes_while_it_is_loading_loses_nothing() {
    let (mut simulation, expected) = restarted("Forest(ages: false)", "Synchronous", 2);
    run_until(&mut simulation, 3.1);
    assert!((1..TREES).contains(&masters(&simulation).len()));
    simulation.crash(server(0));
    simulation.restart().unwrap();
    run_until(&mut simulation, 6.0);
    assert_same(simulation.host(), &mastered_world(&simulation), &expected);
}
