//! A client is sent the entities in its area of interest, and nothing about any other entity.

use std::cell::RefCell;

use plugsync::model::*;

use crate::support::{Game, NodePair, Sandbox, assert_near, project, script};

const AT_THE_ORIGIN: &str = "Waypoints(points: [(0, 0), (0, 0.001)], speed: 0.001)";
/// From x = −300 to 300 and back, along y = 0.5.
const PASSER_BY: &str = "Waypoints(points: [(-300, 0.5), (300, 0.5)], speed: 100)";

fn watching<'a>(server: &'a str, attributes: &'a str) -> Game<'a> {
    Game { server, client: AT_THE_ORIGIN, ownership: "Spawner", attributes, ..Game::default() }
}

/// One entity walks near the origin. Another walks further off and is replaced now and then, at rates that depend on
/// `WAY`.
async fn walk<const WAY: u32>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let (near, mut far) = (actor.spawn(&mut writes), actor.spawn(&mut writes));
    for frame in 1.. {
        let seconds = actor.frame().await.secs();
        if frame % (10 * WAY) == 0 {
            writes.despawn(far);
            far = actor.spawn(&mut writes);
        }
        writes.move_to(near, DVec3::X * seconds, DVec3::X);
        writes.move_to(far, DVec3::Y * (120.0 + seconds * f64::from(WAY)), DVec3::Y);
        actor.write(store, &mut writes).await?;
    }
    Ok(())
}

#[test]
fn an_entity_outside_a_clients_interest_is_in_no_byte() {
    for more in ["", "deltas: true", "budget: Budget(bytes_per_s: 300)"] {
        let received = |server: String, radius: u32| {
            NodePair::packets_to_client(&watching(&server, &format!("interest: Interest(radius: {radius}), {more}")))
        };
        assert!(received(script(walk::<1>), 100) == received(script(walk::<3>), 100), "{more}");
        assert!(
            received(script(walk::<1>), 100).len() > 5
                && received(script(walk::<1>), 200) != received(script(walk::<3>), 200)
        );
    }
}

#[test]
fn game_code_is_told_when_entities_appear_and_disappear() {
    thread_local!(static SIGHTINGS: RefCell<Vec<(bool, f64)>> = RefCell::default());
    let client = &script(|mut actor, store| async move {
        let (mut writes, mut sightings) = (Writes::new(), Sightings::default());
        let own = actor.spawn(&mut writes);
        actor.write(store, &mut writes).await?;
        loop {
            let seconds = actor.frame().await.secs();
            let others =
                sightings.since_last(actor.read(store).await?).iter().filter(|it| **it != Sighting::Appeared(own));
            SIGHTINGS
                .with_borrow_mut(|seen| seen.extend(others.map(|it| (matches!(it, Sighting::Appeared(_)), seconds))));
        }
    });
    let game = Game {
        client,
        interval_ms: 20.0,
        ..watching(PASSER_BY, "interest: Interest(radius: 100, hysteresis: 50), deltas: true")
    };
    game.reads(12.0);
    let seen = SIGHTINGS.take();
    assert_eq!(Vec::from_iter(seen.iter().map(|it| it.0)), [true, false, true, false]);
    assert!(seen.iter().zip([2.0, 4.5, 8.0, 10.5]).all(|((_, seconds), due)| (seconds - due).abs() < 0.06), "{seen:?}");
}

/// The passer-by is in sight for 2 s at a time, and appears half an interval and a delay late.
#[test]
fn only_entities_that_are_really_visible_count_as_missing() {
    let measure = |interest: &str| {
        let attributes = &format!("interest: Interest(radius: 100, hysteresis: 0, {interest})");
        let sandbox = Game { interval_ms: 20.0, ..watching(PASSER_BY, attributes) }
            .in_experiment(r#"networks: {"n": Network(delay: Constant(ms: 190))}"#);
        sandbox.write("wall.ron", r##"Map(cell: 25, rows: ["..#."])"##);
        sandbox.ok("run e.ron --no-plots --out out --duration-s 29 --replications 8");
        let of_client = |metric| sandbox.records("out/readers.csv", &[("reader", "client.game"), ("metric", metric)]);
        ["missing", "updates_per_s"].map(|metric| of_client(metric)[0].number("mean"))
    };
    let [missing, updates] = measure("");
    assert_near(missing, 0.2 / 2.0, 0.1);
    assert_eq!(measure("strategy: Everything")[0], 0.0);
    // The wall hides the passer-by from x = 50 on, so it is in sight for 1.5 s. `Distance` ignores walls, so it sends
    // the passer-by early when it comes from behind the wall.
    let [by_ray, fewer] = measure(r#"map: "wall.ron", strategy: RayVisibility"#);
    assert_near(by_ray, 0.2 / 1.5, 0.1);
    assert_near(measure(r#"map: "wall.ron""#)[0], 0.1 / 1.5, 0.1);
    // The client's own avatar costs 50 updates a second. The passer-by costs as many while it is in sight, which is a
    // third of the time without the wall and a quarter with it.
    assert_near((updates - 50.0) / (fewer - 50.0), 4.0 / 3.0, 0.05);
}

#[test]
fn at_rest_each_client_holds_exactly_what_is_near_through_loss_joins_and_swaps() {
    let walker = &script(|mut actor, store| async move {
        use plugsync::rand::RngExt;
        let (mut writes, mut random, end) = (Writes::new(), actor.seed().random(), actor.now() + Time::from_secs(3.0));
        let id = actor.spawn(&mut writes);
        while actor.frame().await < end {
            writes.move_to(id, DVec3::new(random.random(), random.random(), 0.0) * 200.0, DVec3::ZERO);
            actor.write(store, &mut writes).await?;
        }
        loop {
            actor.frame().await;
        }
    });
    for (seed, more) in
        (0..12).zip(["", "deltas: true", "deltas: true, budget: Budget(bytes_per_s: 400)"].iter().cycle())
    {
        let attributes = &format!("interest: Interest(radius: 90, hysteresis: 0), {more}");
        let game =
            Game { client: walker, clients: 8, client_hz: 9.0, interval_ms: 30.0, ..watching(walker, attributes) };
        let mut simulation = game.start("Uniform(min_ms: 0, max_ms: 300), loss: 0.2, duplicate: 0.1", seed, None);
        simulation.run_until(Time::from_secs(1.0)).unwrap();
        simulation.leave(WorkspaceId { index: 1, instance: 3 }).unwrap();
        simulation.join(WorkspaceId { index: 1, instance: 8 }).unwrap();
        simulation.run_until(Time::from_secs(seed as f64 / 2.0 + 1.0)).unwrap();
        simulation.evolve(&game.plan().with_module("things", "Interpolation", None).unwrap().into()).unwrap();
        simulation.run_until(Time::from_secs(60.0)).unwrap();
        let places =
            |view: &View| std::collections::BTreeMap::from_iter(view.entities().map(|it| (it.id(), it.position())));
        let mut copies = simulation.nodes().map(|node| (node.id(), places(node.store("things").unwrap().view())));
        let (_, truth) = copies.next().unwrap();
        assert_eq!(truth.len(), 9);
        for (node, copy) in copies {
            let (eye, mut near) = (*truth.iter().find(|(id, _)| id.spawner == node).unwrap().1, truth.clone());
            near.retain(|_, at| at.distance(eye) <= 90.0);
            assert_eq!(copy, near, "seed {seed}");
        }
    }
}

#[test]
fn the_arena_is_played_with_prediction_on_a_part_of_the_world() {
    let sandbox = Sandbox::new();
    let run = |interest: &str| {
        let arena = project("experiments/arena/game.ron");
        sandbox.ok(&format!("run '{}' --cccm arena=ClientPrediction --network low --duration-s 20 --replications 2 --no-plots --out out {interest}", arena.display()));
        sandbox.summary("out")
    };
    let (whole, part) = (run(""), run("--set 'arena.interest=Interest(radius: 100)' --set arena.deltas=true"));
    assert!(
        part.mean(&["arena", "updates_per_s"]) < 0.7 * whole.mean(&["arena", "updates_per_s"])
            && part.mean(&["arena", "violations"]) == 0.0
    );
    assert!(
        part.mean(&["arena", "feedback_ms"]) < 1.2 * whole.mean(&["arena", "feedback_ms"])
            && part.mean(&["arena", "success"]) > 0.0
    );
}

#[test]
fn mistakes_are_explained() {
    let refusal = |ownership, interest: &str, map: &str| {
        let attributes = &format!("\ninterest: Interest({interest})\n");
        let sandbox = Game { ownership, attributes, ..Game::default() }.in_experiment("seed: 1");
        sandbox.write("m.ron", map);
        sandbox.refused("check e.ron")
    };
    let interests = [
        "",
        "strategy: SquareTiles",
        "radius: 9, strategy: RayVisibility",
        "radius: 9, strategy: Rays",
        r#"radius: 9, map: "none.ron""#,
        r#"spaces: [Space(subscribe: "velocity")]"#,
    ];
    let maps =
        [r##""#.", "#""##, "\"..\",\n\".x\"", r##""#""##, ""].map(|rows| format!("Map(cell: 1, rows: [{rows}])"));
    let of_maps = maps.map(|map| refusal("Spawner", r#"radius: 9, map: "m.ron""#, &map));
    let eyeless = refusal("Authority", "radius: 9", "");
    insta::assert_snapshot!(interests.map(|it| refusal("Spawner", it, "")).concat() + &of_maps.concat() + &eyeless);
}

#[test]
fn a_map_that_is_only_drawn_or_empty_is_shown_its_form() {
    let sandbox = watching(PASSER_BY, r#"interest: Interest(radius: 9, map: "m.ron")"#).in_experiment("seed: 1");
    for map in ["####\n#..#\n", ""] {
        sandbox.write("m.ron", map);
        assert!(sandbox.refused("check e.ron").contains("Map(cell: 10, rows: ["), "{map}");
    }
}

#[test]
fn a_run_warns_only_if_nothing_was_ever_sent() {
    for (strategy, is_warned) in [("Distance", true), ("Everything", false)] {
        let (file, flags) =
            (project("experiments/world/roamers.ron"), "--set client.count=2 --no-plots --duration-s 6");
        let interest = format!("avatars.interest=Interest(radius: 0.1, strategy: {strategy})");
        let output = Sandbox::new().output(&format!("run '{}' {flags} --set '{interest}'", file.display()));
        assert!(output.status.success());
        assert_eq!(String::from_utf8(output.stderr).unwrap().contains("no actor read"), is_warned, "{strategy}");
    }
}
