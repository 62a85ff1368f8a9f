//! A reference is never read before the entity that it names.

use std::collections::BTreeMap;

use plugsync::model::*;
use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe};
use plugsync_testbed::{Simulation, SimulationOptions};
use plugsync_workspace_model::files::read_file;
use serde::{Deserialize, Serialize};

use crate::support::{Game, LIBRARY, Reads, client, network, plan_of, script, server};

const FIELDS: &str = r#""position": Position, "velocity": Velocity, "target": Entity, "targets": List(Entity)"#;
const TARGET: FieldId = FieldId(2);
const TARGETS: FieldId = FieldId(3);
const LOSSY: &str = "Uniform(min_ms: 20, max_ms: 80), loss: 0.2";

/// Spawns 40 targets in its last store, one every third frame, and names each at once from an entity in its first
/// store. Every second target is 1,000 units away.
#[derive(Debug, Serialize, Deserialize)]
struct Aimer {}

#[typetag::serde]
impl Behaviour for Aimer {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let stores = [&wiring.stores()[0], wiring.stores().last().unwrap()].map(|store| store.handle);
        Ok(Prepared::new(move |actor| aim(actor, stores)))
    }
}

async fn aim(mut actor: Actor, [own_store, target_store]: [StoreHandle; 2]) -> Result<(), CallError> {
    let (mut writes, mut targets) = (Writes::new(), Vec::new());
    let aimer = actor.spawn(&mut writes);
    actor.write(own_store, &mut writes).await?;
    for frame in 0.. {
        actor.frame().await;
        actor.read_all().await?;
        if frame % 3 == 0 && targets.len() < 40 {
            let target = actor.spawn(&mut writes);
            writes.teleport(target, DVec3::X * 1000.0 * (targets.len() % 2) as f64);
            actor.write(target_store, &mut writes).await?;
            targets.push(Value::from(target));
            writes.set(aimer, TARGET, target);
            writes.set(aimer, TARGETS, targets.clone());
            actor.write(own_store, &mut writes).await?;
        }
    }
    Ok(())
}

fn named(view: &View) -> Vec<Option<EntityId>> {
    let values = view.entities().flat_map(|it| it.list(TARGETS).iter().cloned().chain([it.get(TARGET)]));
    values.map(|value| if let Value::Entity(id) = value { id } else { panic!("{value:?}") }).collect()
}

/// Keeps each node's last read of each connector, and checks the references in each read against them.
#[derive(Default)]
struct LastReads {
    views: BTreeMap<(NodeId, usize), View>,
    /// How many references in lists read as none.
    hidden: usize,
}

impl Probe for LastReads {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let Observation::Read { view, .. } = observation else { return };
        self.views.insert((node, connector), view.clone());
        let is_shown = |id| self.views.range((node, 0)..(node, 2)).any(|(_, view)| view.find(id).is_some());
        // The server is the writer, and reads its references as they are.
        for id in named(view).into_iter().flatten().filter(|_| node.workspace() != server(0)) {
            assert!(is_shown(id), "{node:?} reads {id} too early, at {now:?}");
        }
        self.hidden += view.entities().flat_map(|it| it.list(TARGETS)).filter(|it| **it == Value::Entity(None)).count();
    }
}

/// Runs a game whose second client joins late. Returns how many references were hidden, and how many of the 40 each
/// client reads in the end.
fn run(ron: &str) -> (usize, [usize; 2]) {
    let mut reads = LastReads::default();
    let options = SimulationOptions::without_timeout();
    let mut simulation = Simulation::start_with(options, plan_of(ron), network(LOSSY), Seed::new(1), Some(&mut reads));
    let running = simulation.as_mut().unwrap();
    running.run_until(Time::from_secs(2.5)).unwrap();
    running.join(client(1)).unwrap();
    running.run_until(Time::from_secs(if ron.contains("Pessimistic") { 150.0 } else { 15.0 })).unwrap();
    drop(simulation);
    let listed =
        |view: &View| view.entities().flat_map(|it| it.list(TARGETS)).filter(|it| **it != Value::Entity(None)).count();
    assert_eq!(listed(&reads.views[&(NodeId::new(server(0), 0), 0)]), 40);
    (reads.hidden, [0, 1].map(|it| listed(&reads.views[&(NodeId::new(client(it), 0), 0)])))
}

fn game(cccm: &str) -> Game<'_> {
    Game { fields: FIELDS, server: "Aimer", cccm, ..Game::default() }
}

#[test]
fn under_every_module_with_lost_spawns() {
    let hidden = LIBRARY.map(|cccm| {
        let (hidden, in_the_end) = run(&game(cccm).ron());
        assert_eq!(in_the_end, [40; 2], "{cccm}");
        hidden
    });
    assert!(hidden.iter().any(|count| *count > 0), "no reference was ever early");
}

#[test]
fn with_a_budget_and_with_interest() {
    let eye = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        actor.spawn(&mut writes);
        actor.write(store, &mut writes).await?;
        loop {
            actor.frame().await;
            actor.read_all().await?;
        }
    });
    for cccm in ["NonPredictive", "Interpolation"] {
        let (hidden, in_the_end) = run(&Game { attributes: "budget: Budget(bytes_per_s: 1500)", ..game(cccm) }.ron());
        assert!(hidden > 0 && in_the_end == [40; 2], "{cccm}: {hidden} {in_the_end:?}");
        let attributes = "interest: Interest(radius: 100)";
        assert_eq!(run(&Game { attributes, client: &eye, ownership: "Spawner", ..game(cccm) }.ron()).1, [20; 2]);
    }
}

#[test]
fn when_the_entity_is_in_another_store() {
    let pairs = [
        ("NonPredictive", "Interpolation(delay_ms: 600)"),
        ("NonPredictive", "Centralized"),
        ("Centralized", "Interpolation(delay_ms: 600)"),
    ];
    for (referring, named) in pairs {
        let ron = game(referring).ron().replace(r#""things": Store"#, r#""loot": Store(of: "Thing"), "things": Store"#);
        let calls = r#"Call(from: "server.game", to: "server.loot"), Call(from: "client.game", to: "client.loot"),"#;
        let sync = format!(
            r#"Sync(name: "loot", stores: ["server.loot", "client.loot"], authority: "server.loot", interval_ms: 300, cccm: {named})"#
        );
        // The client reads the loot first, so that its last read of it is no older than the references.
        let ron = ron.replace("        Call(from: \"client.game\", to: \"client.things\"),\n", "");
        let ron =
            ron.replace("    ],\n)", &format!(r#"{calls} Call(from: "client.game", to: "client.things"), {sync}])"#));
        let (hidden, in_the_end) = run(&ron);
        assert_eq!(in_the_end, [40; 2], "{referring} and {named}");
        // A remote read is ahead of the references, and an interpolated one is behind them.
        assert!(hidden > 0 || named == "Centralized", "{referring} and {named}");
    }
}

#[test]
fn a_reference_to_an_entity_that_is_gone_stays_for_its_writer_and_where_copies_are_equal() {
    let mourner = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let [aimer, target] = [(); 2].map(|()| actor.spawn(&mut writes));
        writes.set(aimer, TARGET, target);
        actor.write(store, &mut writes).await?;
        while actor.frame().await.secs() < 1.0 {}
        writes.despawn(target);
        loop {
            actor.write(store, &mut writes).await?;
            actor.frame().await;
            actor.read_all().await?;
        }
    });
    for cccm in LIBRARY {
        let reads = Game { server: &mourner, ..game(cccm) }.reads(3.0);
        let last = |reader| &reads.0.iter().rfind(|(_, node, _)| node.workspace() == reader).unwrap().2;
        let gone = last(server(0)).ids()[0].later(1);
        assert_eq!(named(last(server(0))), [Some(gone)], "{cccm}");
        assert_eq!(named(last(client(0))), [(cccm == "Pessimistic").then_some(gone)], "{cccm}");
    }
}

/// Spawns two entities at the start, at the origin and 1,000 units away. The first names the second.
#[derive(Debug, Serialize, Deserialize)]
struct Pair {}

#[typetag::serde]
impl Rules for Pair {
    fn prepare(&self, _: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Self {}, Positive::clamped(10.0))
    }
}

impl Logic for Pair {
    type Operation = ();
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        let [near, far] = [(); 2].map(|()| world.spawn());
        world.teleport(far, DVec3::X * 1000.0);
        world.set(near, TARGET, far);
    }

    fn apply(&self, (): &(), _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        world.spawn();
        Some(Outcome::Done)
    }
}

/// A game in which a player is sent the far entity of `loot`, and not the one of `things`, which has the same id.
fn two_pairs(references: &str) -> String {
    let eye = script(|mut actor, store| async move {
        actor.submit(store, &());
        loop {
            actor.frame().await;
            actor.read_all().await?;
        }
    });
    let attributes = "interest: Interest(radius: 100)";
    let ron = Game { rules: "Pair", server: "Viewer", client: &eye, attributes, ..game("NonPredictive") }.ron();
    let types =
        format!(r#"rules: Pair, references: {{{references}}}), "Loot": Type(fields: {{{FIELDS}}}, rules: Pair)"#);
    let sync = r#"Sync(name: "loot", stores: ["server.loot", "client.loot"], authority: "server.loot", interval_ms: 50,
        cccm: NonPredictive)])"#;
    let ron = ron.replace(r#""things": Store"#, r#""loot": Store(of: "Loot"), "things": Store"#);
    ron.replace("rules: Pair)", &types).replace("    ],\n)", sync)
}

#[test]
fn a_declared_type_says_which_store_counts() {
    for (target, references_read) in [("Thing", 0), ("Loot", 1)] {
        let (plan, mut reads) = (plan_of(&two_pairs(&format!(r#""target": "{target}""#))), Reads::default());
        let simulation = Simulation::start(plan, network("Constant(ms: 20)"), Seed::new(1), Some(&mut reads));
        simulation.unwrap().run_until(Time::from_secs(1.0)).unwrap();
        let (.., view) = reads.0.iter().rfind(|(_, node, _)| node.workspace() == client(0)).unwrap();
        assert_eq!((view.len(), named(view).into_iter().flatten().count()), (2, references_read), "{target}");
    }
}

#[test]
fn mistakes_in_declared_types_are_explained() {
    for (references, expected) in [
        (r#""tagret": "Loot""#, "`tagret`"),
        (r#""position": "Loot""#, "`position` holds no references"),
        (r#""targets": "Lot""#, "`Lot`"),
    ] {
        let error = Plan::from_ron("test", &two_pairs(references), &mut Assets::new(read_file)).err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
