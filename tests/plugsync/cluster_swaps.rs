//! A cluster's attributes and rules change while it runs, as those of one server do.

use std::sync::Arc;

use plugsync::model::*;
use plugsync::runtime::{Hosting, Input};
use plugsync_storage::{LogWriter, replay};
use plugsync_testbed::Simulation;
use plugsync_workspace_model::Store;
use serde::{Deserialize, Serialize};

use crate::support::{
    Cluster, Decisions, EVERY_KIND, Game, Lan, Sandbox, client, edited_log, mastered_world, network, plan_of, script,
    server,
};

const ON: &str =
    "Uniform(min_ms: 5, max_ms: 40), loss: 0.05, backbone: Network(delay: Uniform(min_ms: 1, max_ms: 20), loss: 0.05)";
const STRIP: &str = "placement: Cluster(zones: Zones(area: (1000, 100), columns: 5, margin: 10))";

fn change(simulation: &mut Simulation<'_>, ron: &str) {
    let next = simulation.nodes().next().unwrap().plan().followed_by(plan_of(ron).architecture().clone());
    simulation.evolve(&next.unwrap().into()).unwrap();
}

fn run_until(simulation: &mut Simulation<'_>, seconds: f64) {
    simulation.run_until(Time::from_secs(seconds)).unwrap();
}

fn copy_of<'s>(simulation: &'s Simulation<'_>, workspace: WorkspaceId) -> &'s Store {
    simulation.node(NodeId::new(workspace, 0)).unwrap().store("things").unwrap()
}

#[test]
fn hidden_fields_are_blanked_and_exact_values_arrive_again() {
    let changes = [
        r#"quantize: {"position": 0.5, "yaw": 0.5}, deltas: true"#,
        r#"quantize: {"position": 100}, interest: Interest(radius: 0.1)"#,
        r#"quantize: {"fuel": 0.25}, visibility: {"name": Servers}, budget: Budget(bytes_per_s: 20000), deltas: true"#,
    ];
    for cccm in ["NonPredictive", "Interpolation", "DeadReckoning"] {
        let ron = |attributes: &str| {
            let attributes = &format!("placement: Cluster(zones: Zones(area: (1, 1), columns: 3)), {attributes}");
            let (client, ownership) = ("Churn(stop_s: 3.5)", "Spawner");
            let game = Game { fields: EVERY_KIND, client, clients: 3, ownership, cccm, attributes, ..Game::default() };
            Cluster::of(3, game).ron_without_server_actors()
        };
        let mut simulation = Simulation::start(plan_of(&ron("")), network(ON), Seed::new(1), None).unwrap();
        run_until(&mut simulation, 2.0);
        for (attributes, until_s) in changes.into_iter().zip([3.0, 3.015, 6.0]) {
            change(&mut simulation, &ron(attributes));
            run_until(&mut simulation, until_s);
        }
        let copy = copy_of(&simulation, client(0)).view();
        let name = FieldId(copy.schema().fields().iter().position(|field| field.name == "name").unwrap());
        let is_named = |entity: &Entity<'_>| entity.get(name) != Value::from("");
        let named = Vec::from_iter(copy.entities().filter(is_named).map(|entity| entity.id().owner()));
        assert!(!named.is_empty() && named.iter().all(|owner| *owner == client(0)), "{cccm}: {named:?}");

        change(&mut simulation, &ron(""));
        run_until(&mut simulation, 9.0);
        let mut exact = copy_of(&simulation, client(0)).emptied();
        for player in (0..3).map(client) {
            let copy = copy_of(&simulation, player);
            let own = copy.owned_by(player).map(|id| copy.row(id).unwrap()).map(|row| row..row + 1);
            let mut view = View::new(Arc::clone(copy.view().schema()));
            view.copy_from(copy.view(), &Vec::from_iter(own));
            exact.overwrite(&view, Time::ZERO);
        }
        for node in simulation.nodes() {
            assert_eq!(node.store("things").unwrap().checksum(), exact.checksum(), "{cccm} {:?}", node.id());
        }
    }
}

#[test]
fn the_borders_follow_the_interest_and_no_read_loses_a_neighbour() {
    // One player stands at every 100 units, from 50.
    let standing = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let id = actor.spawn(&mut writes);
        writes.teleport(id, DVec3::X * (50.0 + 100.0 * f64::from(actor.workspace().instance)));
        actor.write(store, &mut writes).await?;
        loop {
            actor.frame().await;
            actor.read_all().await?;
        }
    });
    let ron = |attributes: &str| {
        let attributes = &format!("{STRIP}, {attributes}");
        let game = Game { client: &standing, clients: 10, ownership: "Spawner", attributes, ..Game::default() };
        Cluster::of(5, game).ron_without_server_actors()
    };
    let (first, mut probe) = (plan_of(&ron("interest: Interest(radius: 120)")), Decisions::default());
    let mut simulation = Simulation::start(first, network(ON), Seed::new(1), Some(&mut probe)).unwrap();
    let mut now_s = 4.0;
    run_until(&mut simulation, now_s);
    // The third server has the players at 450 and 550, and needs those within 1.1 radii and the margin.
    for (attributes, seen, held) in [
        ("interest: Interest(radius: 220)", 5, 8),
        (r#"quantize: {"position": 0.5}"#, 10, 10),
        ("interest: Interest(radius: 120)", 3, 4),
    ] {
        change(&mut simulation, &ron(attributes));
        now_s += 4.0;
        run_until(&mut simulation, now_s);
        assert_eq!(
            [client(4), server(2)].map(|it| copy_of(&simulation, it).view().len()),
            [seen, held],
            "{attributes}"
        );
    }
    drop(simulation);
    let reads = Vec::from_iter(probe.reads_of(client(4)).filter(|(at, _)| *at > 4.0).map(|(_, view)| view.len()));
    assert!(reads.len() > 100 && reads.iter().all(|seen| *seen >= 3), "{reads:?}");
}

const SUM: FieldId = FieldId(1);
const STEPS: FieldId = FieldId(2);

/// Each fifth of the strip has a counter, to whose sum each step adds `by`. A departure spawns one more, whose sum
/// is `farewell`.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Counters {
    by: i64,
    farewell: i64,
}

#[typetag::serde]
impl Rules for Counters {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(self.clone(), Positive::clamped(20.0))
    }
}

impl Logic for Counters {
    type Operation = ();
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        for x in [100.0, 300.0, 500.0, 700.0, 900.0] {
            let counter = world.spawn();
            world.teleport(counter, DVec3::X * x);
        }
    }

    fn apply(&self, (): &(), _: WorkspaceId, _: &mut World<'_>) -> Option<Outcome> {
        Some(Outcome::Won(self.by as _))
    }

    fn step(&self, world: &mut World<'_>) {
        for counter in world.entities() {
            world.set(counter.id(), SUM, counter.int(SUM) + self.by);
            world.set(counter.id(), STEPS, counter.int(STEPS) + 1);
        }
    }

    fn leave(&self, _: WorkspaceId, world: &mut World<'_>) {
        let counter = world.spawn();
        world.set(counter, SUM, self.farewell);
    }
}

fn counters(cccm: &str, client: &str, by: i64) -> String {
    let (fields, rules) =
        (r#""position": Position, "sum": Int, "steps": Int"#, &format!("Counters(by: {by}, farewell: 7)"));
    let game = Game { fields, rules, cccm, client, clients: 3, attributes: STRIP, ..Game::default() };
    Cluster::of(3, game).ron_without_server_actors()
}

#[test]
fn every_server_changes_to_the_new_rules() {
    for cccm in ["NonPredictive", "ClientPrediction"] {
        let first = plan_of(&counters(cccm, "Viewer", 1));
        let mut simulation = Simulation::start(first, network(ON), Seed::new(1), None).unwrap();
        run_until(&mut simulation, 2.0);
        change(&mut simulation, &counters(cccm, "Viewer", 1000));
        run_until(&mut simulation, 5.0);
        let world = mastered_world(&simulation);
        assert_eq!(world.view().len(), 5);
        for counter in world.view().entities() {
            // Of the 20 steps a second, those of 2 s are under the old rules and those of 3 s under the new.
            let (old, new) = (counter.int(SUM) % 1000, counter.int(SUM) / 1000);
            assert_eq!(old + new, counter.int(STEPS), "{cccm}");
            assert!((30..=44).contains(&old) && (56..=61).contains(&new), "{cccm}: {old} and {new}");
        }
        let seen = copy_of(&simulation, client(0)).view();
        assert!(seen.len() == 5 && seen.entities().all(|counter| counter.int(SUM) > 50_000), "{cccm}");
    }
}

#[test]
fn a_replay_runs_operations_steps_and_departures_under_the_rules_that_their_server_had() {
    let asking = &script(|mut actor, store| async move {
        loop {
            actor.frame().await;
            actor.read_all().await?;
            actor.submit(store, &());
        }
    });
    let (sandbox, plan) = (Sandbox::new(), plan_of(&counters("NonPredictive", asking, 1)));
    let mut hosting = Hosting::default();
    hosting.is_logged = true;
    let mut lan = Lan::hosting(Arc::clone(&plan), hosting, "Constant(ms: 60)");
    lan.log = Some(LogWriter::create(&sandbox.path("a.log"), &plan, Time::MAX).unwrap());
    for _ in 0..2 {
        lan.add_server("server");
    }
    let players = [(); 6].map(|()| lan.join());
    lan.run_until(4.0);
    let next = plan.followed_by(plan_of(&counters("NonPredictive", asking, 2)).architecture().clone()).unwrap();
    lan.log.as_mut().unwrap().log_next_plan(&next);
    lan.evolve(&next);
    lan.run_until(6.0);
    for player in players {
        lan.input(player, Input::Leave);
    }
    lan.run_until(12.0);
    lan.log.take().unwrap().finish(Some((lan.now, lan.machines[0].session.node().unwrap()))).unwrap();

    let divergence = |from: &str, to: &str| {
        sandbox.write("b.log", edited_log(&sandbox.path("a.log"), from, to));
        let session = replay(&sandbox.path("b.log"), Time::ZERO..=Time::MAX, &mut drop).unwrap();
        session.divergence.ok_or(session.operations)
    };
    assert!(matches!(divergence("", ""), Err(operations) if operations > 300), "{:?}", divergence("", ""));
    assert!(divergence("farewell: 7", "farewell: 8").unwrap().contains("a departure has another effect"));
    assert!(divergence("by: 1,", "by: 3,").unwrap().contains("a step has another effect"));
}
