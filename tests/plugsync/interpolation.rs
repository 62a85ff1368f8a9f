//! `Interpolation` shows the past, with as much delay as the network needs.

use plugsync::model::*;

use crate::support::{Game, Reads, assert_near, script};

fn fine<'a>(cccm: &'a str) -> Game<'a> {
    Game { cccm, server_hz: 1000.0, client_hz: 97.0, ..Game::default() }
}

/// How many milliseconds late a walk at 100 units a second is shown.
fn delay_ms(cccm: &str, on: &str) -> f64 {
    fine(cccm).measure(on).get("fidelity") * 10.0
}

#[test]
fn a_fixed_delay_includes_the_latency() {
    for on in ["Constant(ms: 10)", "Normal(mean_ms: 100, sd_ms: 20), loss: 0.1"] {
        assert_near(delay_ms("Interpolation(delay_ms: 400)", on), 400.0, 0.01);
    }
}

#[test]
fn the_delay_adapts_to_latency_jitter_and_loss() {
    assert_near(delay_ms("Interpolation", "Constant(ms: 70)"), 70.0 + 100.0, 0.01);
    assert_near(delay_ms("Interpolation", "Constant(ms: 70), outages: [(at_s: 0, for_s: 3)]"), 70.0 + 100.0, 0.01);
    // The 90th percentile of the link's delay, plus one interval.
    assert_near(delay_ms("Interpolation", "Uniform(min_ms: 50, max_ms: 130)"), 50.0 + 0.9 * 80.0 + 100.0, 0.03);
    // One update in seven is lost, and two in a row only once in fifty, so the delay grows by just one interval.
    assert_near(delay_ms("Interpolation", "Constant(ms: 70), loss: 0.14"), 70.0 + 200.0, 0.1);
}

#[test]
fn an_empty_buffer_is_extrapolated_for_a_while() {
    // States are 100 to 200 ms old. With no buffer delay, a straight walk is extrapolated exactly, or stops after
    // `max_ms`.
    assert!(delay_ms("Interpolation(delay_ms: 0)", "Constant(ms: 100)") < 1.0);
    assert_near(delay_ms("Interpolation(delay_ms: 0, max_ms: 60)", "Constant(ms: 100)"), 150.0 - 60.0, 0.02);
}

fn shown(game: &Game<'_>) -> Vec<(f64, View)> {
    let mut reads = Reads::default();
    game.start("Constant(ms: 30)", 1, Some(&mut reads)).run_until(Time::from_secs(12.0)).unwrap();
    let theirs = reads.0.into_iter().filter(|(now, node, _)| node.workspace().index == 1 && now.secs() > 2.0);
    theirs.map(|(now, _, view)| (now.secs(), view)).collect()
}

#[test]
fn a_line_cuts_a_circle_by_its_sagitta_and_a_cubic_hardly_at_all() {
    let deepest = |curve: &str| {
        let cccm = format!("Interpolation(delay_ms: 700, curve: {curve})");
        let frames = shown(&Game { server: "Orbit(radius: 100, speed: 100)", interval_ms: 500.0, ..fine(&cccm) });
        frames.iter().map(|(_, view)| 100.0 - view.positions()[0].length()).fold(0.0, f64::max)
    };
    assert_near(deepest("Linear"), 100.0 * (1.0 - libm::cos(0.25)), 0.02);
    // The error of a cubic Hermite curve is h⁴ / 384 times the fourth derivative.
    assert_near(deepest("Hermite"), 100.0 * 0.5f64.powi(4) / 384.0, 0.05);
}

/// Rests, starts walking at 4.03 s, scores at 6.02 s, and teleports at 8 s. Its `fuel` field holds the current time.
async fn walk_score_and_teleport(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let (mut writes, mut last) = (Writes::new(), 0.0);
    let entity = actor.spawn(&mut writes);
    loop {
        let now = actor.frame().await.secs();
        let position = DVec3::new(100.0 * (now - 4.03), if now < 8.0 { 0.0 } else { 500.0 }, 0.0);
        if (last..now).contains(&8.0) {
            writes.teleport(entity, position);
        }
        if (last..now).contains(&6.02) {
            writes.set(entity, FieldId(2), 10);
        }
        if now > 4.03 {
            writes.move_to(entity, position, DVec3::X * 100.0);
            writes.set(entity, FieldId(3), now);
        }
        last = now;
        actor.write(store, &mut writes).await?;
    }
}

#[test]
fn everything_happens_at_its_moment_on_the_shown_timeline() {
    let (server, fields) = (
        script(walk_score_and_teleport),
        r#""position": Position, "velocity": Velocity, "score": Int, "fuel": Scalar"#,
    );
    let frames = shown(&Game { server: &server, fields, interval_ms: 250.0, ..fine("Interpolation(delay_ms: 500)") });
    assert!(frames.len() > 900);
    for (now, view) in frames {
        let (then, entity) = (now - 0.5, view.entity(0));
        let DVec3 { x, y, .. } = entity.position();
        if (then - 6.02).abs() > 0.002 {
            assert_eq!(entity.get(FieldId(2)), Value::Int(if then < 6.02 { 0 } else { 10 }), "{then}");
        }
        // The client knows only that a teleport happened at some time between two updates.
        if (7.75..8.25).contains(&then) {
            assert!(y == 0.0 || (y == 500.0 && then >= 8.0), "{then}");
            continue;
        }
        assert!(
            (x - 100.0 * (then - 4.03).max(0.0)).abs() < 0.01 && y == if then < 8.0 { 0.0 } else { 500.0 },
            "{then}: {x}"
        );
        assert!(then < 4.5 || matches!(entity.get(FieldId(3)), Value::Number(fuel) if (fuel - then).abs() < 1e-6));
    }
}

#[test]
fn a_single_write_is_never_overshot() {
    let server = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let door = actor.spawn(&mut writes);
        actor.write(store, &mut writes).await?;
        while actor.frame().await.secs() < 4.0 {}
        writes.move_to(door, DVec3::X, DVec3::ZERO);
        writes.set(door, FieldId(1), 1.0);
        actor.write(store, &mut writes).await
    });
    let frames =
        shown(&Game { server: &server, fields: r#""position": Position, "yaw": Angle"#, ..fine("Interpolation") });
    let is_on_its_way = |value: f64| (0.0..=1.0).contains(&value);
    for (now, view) in &frames {
        assert!(is_on_its_way(view.positions()[0].x), "{now}");
        assert!(matches!(view.entity(0).get(FieldId(1)), Value::Number(angle) if is_on_its_way(angle)), "{now}");
    }
    assert_eq!(frames.last().unwrap().1.positions(), [DVec3::X]);
}

#[test]
fn the_delay_adapts_for_an_entity_that_only_turns() {
    let server = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let turret = actor.spawn(&mut writes);
        loop {
            writes.set(turret, FieldId(1), actor.frame().await.secs());
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game { server: &server, fields: r#""position": Position, "yaw": Angle"#, ..fine("Interpolation") };
    assert_near(game.measure("Constant(ms: 70)").get("angle_error"), 0.07 + 0.1, 0.01);
}

#[test]
fn a_field_that_is_written_now_and_then_does_not_lengthen_the_delay() {
    let fidelity = |fields| {
        let server = crate::support::script(|mut actor, store| async move {
            let mut writes = plugsync::model::Writes::new();
            let entity = actor.spawn(&mut writes);
            for frame in 0u32.. {
                let (now, east) = (actor.frame().await.secs(), plugsync::model::DVec3::X * 100.0);
                writes.move_to(entity, east * now, east);
                if actor.view(store).schema().orientation().is_some() && frame % 25 == 0 {
                    writes.set(entity, plugsync::model::FieldId(2), now.fract());
                }
                actor.write(store, &mut writes).await?;
            }
            Ok(())
        });
        let game = Game { fields, server: &server, cccm: "Interpolation", interval_ms: 50.0, ..Game::default() };
        game.measure("Constant(ms: 100)").get("fidelity")
    };
    let plain = fidelity(Game::default().fields);
    crate::support::assert_near(fidelity(r#""position": Position, "velocity": Velocity, "aim": Angle"#), plain, 0.01);
}
