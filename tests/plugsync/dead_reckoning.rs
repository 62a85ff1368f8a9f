//! Dead reckoning's orders, compensation, cap and threshold, against their formulas.

use std::f64::consts::TAU;

use plugsync::model::*;

use crate::support::{Game, Measured, Reads, assert_near, script};

const CIRCLE: &str = "Orbit(radius: 1000, speed: 200)";
const DELAY: &str = "Constant(ms: 100)";
const BARE: &str = r#""position": Position"#;

/// A game whose frames are so frequent that formulas for continuous time hold.
fn fine<'a>(cccm: &'a str) -> Game<'a> {
    Game { cccm, server_hz: 1000.0, client_hz: 97.0, interval_ms: 203.0, ..Game::default() }
}

/// The mean of tⁿ for t from `start` to one send interval later.
fn mean_power(n: i32, start: f64) -> f64 {
    ((start + 0.203).powi(n + 1) - start.powi(n + 1)) / f64::from(n + 1) / 0.203
}

#[test]
fn each_order_leaves_the_next_term_of_taylors_series() {
    let stated = r#""position": Position, "velocity": Velocity, "acceleration": Acceleration"#;
    // At 2,000 units a second on a radius of 1,000, the n-th derivative has the size 1,000 × 2ⁿ.
    for (order, factorial, fields) in [(0, 1.0, None), (1, 2.0, None), (2, 6.0, None), (2, 6.0, Some(stated))] {
        let cccm = format!("DeadReckoning(order: {order}, compensate: true)");
        let game = Game { server: "Orbit(radius: 1000, speed: 2000)", server_hz: 10000.0, ..fine(&cccm) };
        let measured = Game { fields: fields.unwrap_or(game.fields), ..game }.measure(DELAY);
        assert_near(
            measured.get("fidelity"),
            1000.0 * 2f64.powi(order + 1) * mean_power(order + 1, 0.1) / factorial,
            0.03,
        );
    }
}

#[test]
fn compensation_removes_the_latency_and_a_cap_brings_some_back() {
    assert!(fine("DeadReckoning(compensate: true)").measure(DELAY).get("fidelity") < 100.0 / 1000.0);
    // A state is shown while it is 100 to 303 ms old. The cap holds it still for the last 103 ms of that time.
    let capped = fine("DeadReckoning(compensate: true, max_ms: 200)").measure(DELAY);
    assert_near(capped.get("fidelity"), 100.0 * 0.103 * 0.103 / 2.0 / 0.203, 0.02);
}

#[test]
fn a_missing_velocity_is_estimated() {
    for cccm in ["DeadReckoning", "DeadReckoning(order: 2)"] {
        assert_near(Game { fields: BARE, ..fine(cccm) }.measure(DELAY).get("fidelity"), 100.0 * 0.1, 0.02);
    }
    for cccm in ["OptimizedPredictive", "Adaptive"] {
        // Without an estimated velocity, these modules would be off by at least the 20 units of `NonPredictive`.
        assert!(Game { fields: BARE, ..fine(cccm) }.measure(DELAY).get("fidelity") < 10.2, "{cccm}");
    }
}

#[test]
fn angles_and_rotations_are_extrapolated() {
    for fields in [r#""position": Position, "yaw": Angle"#, r#""position": Position, "attitude": Rotation"#] {
        let error = |cccm| {
            Game { fields, server: "Orbit(radius: 100, speed: 100)", ..fine(cccm) }.measure(DELAY).get("angle_error")
        };
        assert_near(error("NonPredictive"), 0.1 + 0.203 / 2.0, 0.02);
        assert_near(error("DeadReckoning"), 0.1, 0.02);
        assert!(error("Adaptive") < 0.002);
    }
}

#[test]
fn a_threshold_sends_as_often_as_the_formulas_say() {
    let orbits_per_s = 200.0 / (TAU * 1000.0);
    for (order, per_orbit) in [(1, TAU * (1000.0f64 / 2.0).sqrt()), (2, TAU * libm::cbrt(1000.0 / 6.0))] {
        let cccm = format!("DeadReckoning(order: {order}, threshold: 1, compensate: true)");
        let measured = Game { server: CIRCLE, interval_ms: 5.0, ..fine(&cccm) }.measure("Constant(ms: 0)");
        assert_near(measured.get("updates_per_s"), per_orbit * orbits_per_s, 0.05);
        assert!(measured.get("fidelity_p95") < 1.0);
    }
}

#[test]
fn an_angle_has_a_threshold_of_its_own_and_a_heartbeat_ends_any_silence() {
    let rate = |cccm, server| {
        let fields = r#""position": Position, "velocity": Velocity, "yaw": Angle"#;
        Game { fields, server, interval_ms: 5.0, ..fine(cccm) }.measure(DELAY).get("updates_per_s")
    };
    // The orbit turns 0.2 radians a second, which order 0 does not follow.
    assert_near(
        rate("DeadReckoning(order: 0, threshold: 1e6, angle_threshold_deg: 2)", CIRCLE),
        0.2 / 2f64.to_radians(),
        0.05,
    );
    assert_near(rate("DeadReckoning(threshold: 1, heartbeat_ms: 500)", Game::default().server), 2.0, 0.03);
}

#[test]
fn a_relay_sends_no_more_updates_than_the_threshold_requires() {
    let cccm = "DeadReckoning(threshold: 1)";
    let game = Game {
        server: "Viewer",
        client: CIRCLE,
        client_hz: 500.0,
        clients: 2,
        ownership: "Spawner",
        interval_ms: 5.0,
        ..fine(cccm)
    };
    // Each client sends its own entity and receives the other client's.
    assert_near(game.measure("Constant(ms: 20), loss: 0.1").get("updates_per_s"), 2.0 * 500f64.sqrt() * 0.2, 0.05);
}

/// Walks without end, and turns its angle once.
async fn turn_once(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let entity = actor.spawn(&mut writes);
    for frame in 0.. {
        writes.move_to(entity, DVec3::X * actor.frame().await.secs(), DVec3::X);
        if frame == 30 {
            writes.set(entity, FieldId(2), 1.0);
        }
        actor.write(store, &mut writes).await?;
    }
    Ok(())
}

#[test]
fn an_angle_that_was_set_once_does_not_spin_on() {
    let (server, fields) = (script(turn_once), r#""position": Position, "velocity": Velocity, "yaw": Angle"#);
    for cccm in ["DeadReckoning", "Adaptive", "Interpolation"] {
        assert_eq!(
            Game { cccm, server: &server, fields, ..Game::default() }.measure(DELAY).get("angle_error"),
            0.0,
            "{cccm}"
        );
    }
}

#[test]
fn a_slow_writer_that_has_paused_is_followed_at_its_own_speed() {
    let server = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let entity = actor.spawn(&mut writes);
        loop {
            let seconds = actor.frame().await.secs();
            if !(1.2..3.5).contains(&seconds) {
                writes.move_to(entity, DVec3::X * 100.0 * seconds, DVec3::ZERO);
            }
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game { server: &server, server_hz: 2.0, fields: BARE, ..Game::default() };
    let speed = |measured: Measured| measured.get("animation_rate") * measured.get("animation_hz");
    assert_near(speed(game.measure(DELAY)), 100.0, 0.02);
}

#[test]
fn a_late_joiner_need_not_wait_for_a_players_heartbeat() {
    let (cccm, client) = ("DeadReckoning(threshold: 1, heartbeat_ms: 60000)", Game::default().server);
    let game = Game { cccm, client, server: "Viewer", ownership: "Spawner", fields: BARE, ..Game::default() };
    let mut reads = Reads::default();
    let mut simulation = game.start(DELAY, 1, Some(&mut reads));
    simulation.run_until(Time::from_secs(3.0)).unwrap();
    simulation.join(WorkspaceId { index: 1, instance: 1 }).unwrap();
    simulation.run_until(Time::from_secs(8.0)).unwrap();
    drop(simulation);
    let (.., view) = reads.0.iter().rfind(|(_, node, _)| node.workspace().instance == 1).unwrap();
    let first = view.entities().find(|entity| entity.id().owner().instance == 0).unwrap();
    // The other player's entity is behind by two link delays, and by up to two intervals.
    assert!((760.0..780.0).contains(&first.position().x), "{}", first.position());
}
