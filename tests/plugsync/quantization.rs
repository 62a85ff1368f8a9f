//! Fields are rounded to their steps on the wire, and nowhere else.

use plugsync::model::*;

use crate::support::{EVERY_KIND, Game, assert_near};

/// Rounding a point to a square grid of side s moves it by s(√2 + asinh 1)/6 on average.
#[test]
fn the_error_is_that_of_rounding() {
    let server = "RandomWaypoints(count: 40, area: (5000, 5000), speed: 100)";
    let attributes = r#"quantize: {"position": 50}"#;
    let game = Game { server, cccm: "NonPredictive", interval_ms: 5.0, attributes, ..Game::default() };
    assert_near(game.measure("Constant(ms: 0)").get("fidelity"), 50.0 * (2f64.sqrt() + libm::asinh(1.0)) / 6.0, 0.01);
}

#[test]
fn each_kind_arrives_within_half_a_step_and_its_owner_keeps_it_exact_through_a_swap() {
    let attributes = r#"quantize: {"position": 0.25, "yaw": 0.25, "attitude": 0.01, "fuel": 0.25}"#;
    let (client, ownership) = ("Churn(stop_s: 1)", "Spawner");
    let game = Game { fields: EVERY_KIND, server: "Viewer", client, ownership, attributes, ..Game::default() };
    let mut simulation = game.start("Constant(ms: 10)", 1, None);
    simulation.run_until(Time::from_secs(3.0)).unwrap();
    let [rounded, exact] = [0, 1].map(|side| simulation.nodes().nth(side).unwrap().store("things").unwrap().clone());
    assert!(exact.view().len() > 20 && rounded.checksum() != exact.checksum());
    for entity in exact.view().entities() {
        let copy = rounded.view().find(entity.id()).unwrap();
        for field in (0..exact.view().columns().len()).map(FieldId) {
            match (field.0, entity.get(field), copy.get(field)) {
                (0, Value::Vector(ours), Value::Vector(theirs)) => assert_eq!((ours * 4.0).round() / 4.0, theirs),
                (_, Value::Number(ours), Value::Number(theirs)) => assert_eq!((ours * 4.0).round() / 4.0, theirs),
                (_, Value::Rotation(ours), Value::Rotation(theirs)) => {
                    assert!(ours.angle_between(theirs) < 0.01 && theirs.is_normalized());
                }
                (_, ours, theirs) => assert_eq!(ours, theirs),
            }
        }
    }
    simulation.evolve(&game.plan().with_module("things", "Adaptive", None).unwrap().into()).unwrap();
    simulation.run_until(Time::from_secs(5.0)).unwrap();
    assert_eq!(simulation.nodes().nth(1).unwrap().store("things").unwrap().checksum(), exact.checksum());
}

#[test]
fn mistakes_are_explained() {
    let attributes = r#"
        quantize: {"positon": 1, "score": 1, "attitude": 2, "fuel": 0},
        visibility: {"nmae": Owner, "blob": Nobody},
        budget: Budget(bytes_per_s: 100, priority: "name")"#;
    let refusal = |game: Game<'_>| game.in_experiment("seed: 1").refused("check e.ron");
    let unfit = Game { cccm: "Pessimistic", attributes: "budget: Budget(bytes_per_s: 100)", ..Game::default() };
    insta::assert_snapshot!(refusal(Game { fields: EVERY_KIND, attributes, ..Game::default() }) + &refusal(unfit));
}

#[test]
fn the_finest_step_reaches_the_largest_value() {
    let game = |attributes| Game {
        server: "Waypoints(points: [(1e12, 0), (1e12, 9)], speed: 1)",
        attributes,
        ..Game::default()
    };
    assert!(game(r#"quantize: {"position": 1e-6}"#).measure("Constant(ms: 0)").get("fidelity") < 1.0);
    let finer = game(r#"quantize: {"position": 1e-7}"#).in_experiment("seed: 1").refused("check e.ron");
    assert!(finer.contains("give a step from 1e-6"), "{finer}");
}
