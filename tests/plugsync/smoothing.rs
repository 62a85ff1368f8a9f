//! `Smoothed` hides corrections. Both it and `Interpolation` make the villager's walk smooth.

use plugsync::model::*;

use crate::support::{Game, Reads, Sandbox, assert_near, script};

#[test]
fn the_villager_no_longer_jumps() {
    let sandbox = Sandbox::with_stock_files();
    let [plain, smoothed, interpolated] = ["DeadReckoning", "Smoothed(inner: DeadReckoning)", "Interpolation"];
    sandbox.ok(&format!(
        "run villager.ron --network low --set server.game.rate_hz=60 --set client.game.rate_hz=60 --no-plots --out out \
         --cccm {plain} --cccm '{smoothed}' --cccm {interpolated}"
    ));
    let summary = sandbox.summary("out");
    assert!(summary.mean(&[plain, "jumps_hz"]) > 0.1);
    for module in [smoothed, interpolated] {
        assert_eq!([summary.mean(&[module, "jumps_hz"]), summary.mean(&[module, "warps_hz"])], [0.0; 2], "{module}");
        assert!(summary.mean(&[module, "stutter"]) < summary.mean(&[plain, "stutter"]) / 2.0, "{module}");
    }
    assert!(summary.mean(&[smoothed, "fidelity"]) <= 1.25 * summary.mean(&[plain, "fidelity"]));
}

/// Stands at the origin. At 1 s it jumps to x = 80, starts moving along y, and turns across ±π.
async fn sudden_move(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let entity = actor.spawn(&mut writes);
    writes.set(entity, FieldId(2), 3.0);
    actor.write(store, &mut writes).await?;
    while actor.frame().await.secs() < 1.0 {}
    writes.move_to(entity, DVec3::X * 80.0, DVec3::Y * 50.0);
    writes.set(entity, FieldId(2), -3.0);
    actor.write(store, &mut writes).await
}

/// The frames after the correction from [`sudden_move`] arrives: the seconds since its arrival, the position and the
/// angle.
fn frames(cccm: &str) -> Vec<(f64, DVec3, f64)> {
    let (server, fields) = (script(sudden_move), r#""position": Position, "velocity": Velocity, "yaw": Angle"#);
    let mut reads = Reads::default();
    let game = Game { cccm, server: &server, fields, client_hz: 10000.0, ..Game::default() };
    game.start("Constant(ms: 0)", 1, Some(&mut reads)).run_until(Time::from_secs(2.0)).unwrap();
    let reads = Vec::from_iter(reads.0.iter().filter(|(.., view)| view.velocities() == [DVec3::Y * 50.0]));
    let frame = |(now, _, view): &&(Time, NodeId, View)| {
        let Value::Number(angle) = view.entity(0).get(FieldId(2)) else { panic!() };
        ((*now - reads[0].0).secs(), view.positions()[0], angle)
    };
    reads.iter().map(frame).collect()
}

#[test]
fn decay_halves_a_correction_in_each_half_life_and_turns_the_short_way() {
    let frames = frames("Smoothed(inner: NonPredictive, half_life_ms: 150)");
    assert!(frames.len() > 8000);
    for (seconds, position, angle) in frames {
        let left = libm::exp2(-seconds / 0.15);
        assert_near(80.0 - position.x, 80.0 * left, 0.001);
        assert_near(-3.0 - angle, (std::f64::consts::TAU - 6.0) * left, 0.001);
    }
}

#[test]
fn projective_blending_follows_its_formula() {
    // The message that the entity has stopped comes after 200 ms, and starts another blend.
    let frames = frames("Smoothed(inner: DeadReckoning, method: Projective, blend_ms: 180)");
    assert!(frames.len() > 8000);
    for (t, position, _) in frames {
        let (u, new_velocity) = ((t / 0.18).min(1.0), DVec3::Y * 50.0);
        let expected = (new_velocity * u * t).lerp(DVec3::X * 80.0 + new_velocity * t, u);
        assert!(position.distance(expected) < 0.1, "{t}: {position} for {expected}");
    }
}

#[test]
fn only_a_follower_can_be_wrapped_and_it_keeps_its_threshold() {
    let sandbox = Sandbox::with_stock_files();
    let complaints = [
        "Smoothed(inner: Pessimistic)",
        "Smoothed(blend_ms: 50)",
        "Smoothed(method: decay)",
        "Smoothed(inner: DeadReckoning(heartbeat_ms: 9))",
        "Smoothed(inner: DeadReckoning(order: 3))",
    ];
    insta::assert_snapshot!(
        complaints.map(|module| sandbox.refused(&format!("run villager.ron --cccm '{module}'"))).join("\n")
    );

    let cccm = "Smoothed(inner: Smoothed(inner: DeadReckoning(threshold: 1, heartbeat_ms: 1000)))";
    assert_near(Game { cccm, ..Game::default() }.measure("Constant(ms: 10)").get("updates_per_s"), 1.0, 0.06);
}

#[test]
fn a_module_is_named_with_only_the_parameters_that_were_chosen() {
    let cccm = "Smoothed(inner: DeadReckoning(order: 2, compensate: false), blend_ms: None, method: Projective)";
    let name = Game { cccm, ..Game::default() }.plan().architecture().syncs[0].cccm.to_string();
    assert_eq!(name, "Smoothed(inner: DeadReckoning(order: 2), method: Projective)");
}
