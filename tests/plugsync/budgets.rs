//! A client is sent as many bytes as its budget allows. Priorities accumulate, so that no entity starves.

use std::collections::BTreeMap;

use plugsync::model::*;

use crate::support::{Game, assert_near, script};

#[test]
fn the_rate_is_the_budget_even_if_that_is_less_than_an_entity_in_an_interval() {
    for budget in [150.0, 1000.0, 20_000.0] {
        let attributes = &format!("budget: Budget(bytes_per_s: {budget})");
        let server = "RandomWaypoints(count: 200, area: (500, 500), speed: 100)";
        assert_near(
            Game { server, attributes, ..Game::default() }.measure("Constant(ms: 20)").get("bytes_per_s"),
            budget,
            0.02,
        );
    }
}

#[test]
fn a_stream_of_spawns_that_exceeds_the_budget_starves_no_update() {
    let server = &script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let walker = actor.spawn(&mut writes);
        loop {
            let seconds = actor.frame().await.secs();
            writes.move_to(walker, DVec3::X * seconds, DVec3::X);
            for _ in 0..3 {
                let spark = actor.spawn(&mut writes);
                writes.move_to(spark, DVec3::Y * seconds, DVec3::Y);
            }
            actor.write(store, &mut writes).await?;
        }
    });
    for cccm in ["NonPredictive", "Interpolation"] {
        let game = Game { server, cccm, attributes: "budget: Budget(bytes_per_s: 2000)", ..Game::default() };
        let mut simulation = game.start("Constant(ms: 20)", 1, None);
        simulation.run_until(Time::from_secs(8.0)).unwrap();
        let copy = simulation.nodes().nth(1).unwrap().store("things").unwrap().view();
        let walker = copy.entities().find(|entity| entity.id().counter == 0).unwrap();
        assert!(copy.len() < 1000 && walker.position().x > 6.0, "{cccm}: {}", walker.position());
    }
}

#[test]
fn an_ample_budget_holds_nothing_back() {
    let [free, ample] = ["", "budget: Budget(bytes_per_s: 1000)"]
        .map(|attributes| Game { attributes, ..Game::default() }.measure("Constant(ms: 20)"));
    assert_eq!(
        ["fidelity", "updates_per_s"].map(|it| free.get(it)),
        ["fidelity", "updates_per_s"].map(|it| ample.get(it))
    );
}

#[test]
fn entities_are_sent_in_the_ratio_of_their_priorities_and_none_starves() {
    let server = &script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let ids = Vec::from_iter((0..60).map(|_| actor.spawn(&mut writes)));
        for id in &ids {
            writes.set(*id, FieldId(1), [1.0, 3.0, -5.0][id.counter as usize % 3]);
        }
        loop {
            let at = DVec3::X * actor.frame().await.secs();
            for id in &ids {
                writes.move_to(*id, at, DVec3::ZERO);
            }
            actor.write(store, &mut writes).await?;
        }
    });
    let (fields, attributes) =
        (r#""position": Position, "rank": Scalar"#, r#"budget: Budget(bytes_per_s: 2500, priority: "rank")"#);
    let game = Game { fields, server, cccm: "NonPredictive", interval_ms: 20.0, attributes, ..Game::default() };
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (_, _, view) in game.reads(300.0).0.iter().filter(|(_, node, _)| node.workspace().index == 1) {
        for entity in view.entities() {
            places.entry(entity.id().counter).or_default().push(entity.position().x);
        }
    }
    let updates = |rank| {
        let counts = places.iter().filter(|(id, _)| *id % 3 == rank).map(|(_, xs)| xs.chunk_by(|a, b| a == b).count());
        counts.min().unwrap() as f64
    };
    assert_near(updates(1) / updates(0), 3.0, 0.1);
    // A priority below 0.01 counts as 0.01.
    assert!(places.len() == 60 && updates(2) >= (updates(0) / 100.0).floor().max(2.0), "{}", updates(2));
}
