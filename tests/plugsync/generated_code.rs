//! Generated code is current, compiles, and reads back what it writes.

#[rustfmt::skip]
mod awkward;

use std::fs;

use plugsync::model::*;
use plugsync::runtime::Plan;
use plugsync_testbed::Simulation;

use crate::support::{Sandbox, network, plan_of, project, script};
use awkward::odd_thing::{Bag, Fields, Handlers, MakeMood, Operation, Option_};

const AWKWARD: &str = include_str!("generated_code/awkward.ron");

#[derive(Debug, serde::Serialize, serde::Deserialize)]
struct Awkward {}

#[typetag::serde]
impl Rules for Awkward {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        Rulebook::new(Fields::bind(schema, "Awkward")?, Positive::clamped(20.0))
    }
}

impl Logic for Fields {
    type Operation = Operation;
    const STEPS: bool = false;

    fn apply(&self, operation: &Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        operation.dispatch(self, player, world)
    }
}

impl Handlers for Fields {
    fn on_make(
        &self,
        number: i64,
        mood: MakeMood,
        at: DVec3,
        tags: Vec<String>,
        _: WorkspaceId,
        world: &mut World<'_>,
    ) -> Option<Outcome> {
        let id = world.spawn();
        self.position.set(world, id, at);
        self.attitude.set(world, id, DQuat::from_xyzw(0.0, 1.0, 0.0, 0.0));
        self.größe.set(world, id, 1.5);
        self.type_.set(world, id, number);
        self.self_.set(world, id, mood == MakeMood::Wild);
        self._2nd_name.set(world, id, tags.concat());
        self.blob.set(world, id, vec![1, 2]);
        self.option.set(world, id, Option_::Read_);
        self.bag.set(world, id, vec![vec![Bag::B, Bag::A], vec![]]);
        Some(Outcome::Done)
    }

    fn on_loop(&self, _: WorkspaceId, _: &mut World<'_>) -> Option<Outcome> {
        None
    }

    fn on_aim_at(&self, target: EntityId, _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        self.target.set(world, target, Some(target));
        Some(Outcome::Done)
    }
}

#[test]
fn operations_reach_their_handlers_and_every_kind_reads_back() {
    let player = script(|mut actor, store| async move {
        let tags = vec!["a".into(), "b".into()];
        actor.submit(store, &Operation::Make { world_: -7, mood: MakeMood::Wild, at: DVec3::ONE, tags });
        loop {
            actor.frame().await;
            let first = actor.read(store).await?.ids().first().copied();
            actor.submit(store, &first.map_or(Operation::Loop, |target| Operation::AimAt { target }));
        }
    });
    let plan = plan_of(&AWKWARD.replace("Viewer", &player));
    let mut simulation = Simulation::start(plan, network("Constant(ms: 5)"), Seed::new(1), None).unwrap();
    simulation.run_until(Time::from_secs(2.0)).unwrap();
    let view = simulation.nodes().last().unwrap().store("things").unwrap().view();
    let (fields, it) = (Fields::bind(view.schema(), "the test").unwrap(), view.entity(0));
    assert_eq!((fields.position.get(it), fields.attitude.get(it).y, fields.größe.get(it)), (DVec3::ONE, 1.0, 1.5));
    assert_eq!((fields.type_.get(it), fields.self_.get(it), fields._2nd_name.get(it)), (-7, true, "ab"));
    assert_eq!((fields.blob.get(it), fields.target.get(it)), (&[1, 2][..], Some(it.id())));
    assert_eq!((fields.option.get(it), fields.bag.get(it)), (Option_::Read_, vec![vec![Bag::B, Bag::A], vec![]]));
    assert_eq!(it.get(fields.option.id()), Value::Choice(2));
}

#[test]
fn code_does_not_bind_to_another_type_or_another_seed() {
    let complaint =
        |from, to| Plan::from_ron("test", &AWKWARD.replace(from, to), &mut Assets::none()).unwrap_err().to_string();
    assert!(complaint("\"type\": Int", "\"type\": Scalar").contains("Awkward needs a field `type` of kind Int"));
    assert!(complaint("wire_seed: 3", "wire_seed: 4").contains("Awkward was generated for another `wire_seed`"));
}

#[test]
fn the_committed_code_is_what_the_program_generates() {
    let stock = ["list", "manhattan", "trade"]
        .map(|it| (format!("experiments/{it}/{it}.ron"), format!("experiments/src/{it}/generated.rs")));
    let others = [
        ("experiments/arena/arena.ron", "experiments/src/arena/generated.rs"),
        ("experiments/town/town.ron", "experiments/town/game/src/generated.rs"),
        ("tests/plugsync/generated_code/awkward.ron", "tests/plugsync/generated_code/awkward.rs"),
    ];
    for (ron, code) in stock.into_iter().chain(others.map(|(ron, code)| (ron.into(), code.into()))) {
        let generated = Sandbox::new().ok(&format!("generate '{}'", project(&ron).display()));
        assert!(generated == fs::read_to_string(project(&code)).unwrap(), "run `plugsync generate {ron} --out {code}`");
    }
}

#[test]
fn a_wire_seed_only_reorders_the_generated_lines() {
    let sandbox = Sandbox::new();
    let [mut first, mut second] = ["3", "4"].map(|seed| {
        sandbox.write("a.ron", AWKWARD.replace("wire_seed: 3", &format!("wire_seed: {seed}")));
        Vec::from_iter(sandbox.ok("generate a.ron").lines().filter(|it| !it.contains("pub const")).map(String::from))
    });
    assert_ne!(first, second);
    first.sort();
    second.sort();
    assert_eq!(first, second);
}

#[test]
fn only_generated_files_are_replaced_and_bad_names_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("a.ron", AWKWARD);
    for _ in 0..2 {
        sandbox.ok("generate a.ron --out a.rs");
    }
    assert_eq!(sandbox.read("a.rs"), sandbox.ok("generate a.ron"));
    let mut complaints = vec![sandbox.refused("generate a.ron --out a.ron")];
    for types in
        [r#"fields: {"hit points": Int, "HitPoints": Int}"#, r#"fields: {"?": Int}"#, r#"fields: {}, operation: {}"#]
    {
        sandbox.write("b.ron", format!("Architecture(types: {{\"T\": Type({types})}})"));
        complaints.push(sandbox.refused("generate b.ron --out a.rs"));
    }
    assert_eq!((sandbox.read("a.ron"), sandbox.read("a.rs")), (AWKWARD.into(), sandbox.ok("generate a.ron")));
    insta::assert_snapshot!(complaints.concat());
}
