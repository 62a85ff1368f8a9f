use std::collections::BTreeMap;
use std::f64::consts::PI;

use plugsync::model::{Actor, CallError, DVec3, FieldId, StoreHandle, Writes};

use crate::support::{Game, MODULES, Sandbox, assert_near, script};

#[test]
fn frame_metrics_can_be_recomputed_from_the_frames() {
    let sandbox = Sandbox::with_stock_files();
    sandbox.ok("run avatars.ron --cccm NonPredictive --network medium --replications 1 --duration-s 25 --frames --no-plots --out out");
    let (mut errors, mut steps, mut slips, mut last) = (Vec::new(), Vec::new(), Vec::new(), BTreeMap::new());
    for row in sandbox.rows("out/frames.csv") {
        let vector = |first: usize| DVec3::from_array([0, 1, 2].map(|axis| row[first + axis].parse().unwrap()));
        let (shown, truth) = (vector(6), vector(9));
        errors.push(shown.distance(truth));
        if let Some((was_shown, was_true)) = last.insert((row[4].clone(), row[5].clone()), (shown, truth)) {
            steps.extend(Some(shown.distance(was_shown)).filter(|step| *step > 0.0));
            slips.push((shown - was_shown).distance(truth - was_true));
        }
    }
    assert_eq!(last.len(), 4 * 3, "each of four readers counts the three avatars that are not its own");
    errors.sort_by(f64::total_cmp);
    let (summary, entity_seconds) = (sandbox.summary("out"), 12.0 * 20.0);
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    assert_near(summary.get("fidelity"), mean(&errors), 1e-12);
    assert_near(summary.get("fidelity_p95"), errors[errors.len() * 95 / 100], 0.008);
    // The file lacks the frame before the first measured one, so these figures differ by one step in 1,200.
    assert_near(summary.get("animation_rate"), mean(&steps), 0.005);
    assert_near(summary.get("animation_hz"), steps.len() as f64 / entity_seconds, 0.005);
    assert_near(summary.get("stutter"), mean(&slips.iter().map(|slip| slip * slip).collect::<Vec<_>>()).sqrt(), 0.005);
    assert_near(
        summary.get("jumps_hz"),
        slips.iter().filter(|slip| **slip > 5.00001).count() as f64 / entity_seconds,
        0.005,
    );
}

async fn hop<const TELEPORTS: bool>(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let hopper = actor.spawn(&mut writes);
    loop {
        let position = DVec3::X * 100.0 * actor.frame().await.secs();
        if TELEPORTS {
            writes.teleport(hopper, position)
        } else {
            writes.set(hopper, FieldId(0), position)
        }
        actor.write(store, &mut writes).await?;
    }
}

#[test]
fn a_teleport_is_no_warp_but_the_same_jump_as_a_plain_write_is() {
    let [teleporter, jumper] = [script(hop::<true>), script(hop::<false>)];
    for cccm in MODULES {
        let warps = |server| {
            Game { cccm, server, server_hz: 1.0, ..Game::default() }.measure("Constant(ms: 30)").get("warps_hz")
        };
        assert_eq!(warps(&teleporter), 0.0, "{cccm}");
        assert_near(warps(&jumper), 1.0, 0.02);
    }
}

#[test]
fn a_step_of_exactly_the_threshold_is_no_warp() {
    let game = Game { cccm: "NonPredictive", interval_ms: 50.0, ..Game::default() };
    assert_eq!(game.measure("Constant(ms: 0)").get("warps_hz"), 0.0);
}

#[test]
fn entities_are_missing_for_a_delay_after_they_come_and_after_they_go() {
    // Each entity lives for 1 s and is shown 0.1 s late. So it is wrong for 0.2 s of the 1.1 s in which it is shown or
    // exists.
    let relay = script(|mut actor, store| async move {
        let (mut writes, mut runner) = (Writes::new(), None);
        loop {
            actor.frame().await;
            if let Some(last) = runner.replace(actor.spawn(&mut writes)) {
                writes.despawn(last);
            }
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game { server: &relay, server_hz: 1.0, client_hz: 997.0, interval_ms: 0.5, ..Game::default() };
    assert_near(game.measure("Constant(ms: 100)").get("missing"), 0.2 / 1.1, 0.02);
}

#[test]
fn on_a_dead_network_all_is_missing_and_nothing_else_is_defined() {
    let measured = Game::default().measure("Constant(ms: 10), loss: 1");
    assert_eq!(measured.get("missing"), 1.0);
    assert_eq!([measured.row(&["fidelity"])[0], measured.row(&["warps_hz"])[0]], [None, None]);
}

#[test]
fn angle_error_is_the_turn_since_the_shown_state_and_goes_the_short_way() {
    // An orbit of 2 radians a second passes ±π often, and is shown half an interval and a delay late.
    for orientation in ["Angle", "Rotation"] {
        let fields = format!(r#""position": Position, "facing": {orientation}"#);
        let game = Game {
            fields: &fields,
            server: "Orbit(radius: 50, speed: 100)",
            server_hz: 997.0,
            cccm: "NonPredictive",
            ..Game::default()
        };
        assert_near(game.measure("Constant(ms: 200)").get("angle_error"), 2.0 * 0.25, 0.02);
        assert_near(game.measure("Constant(ms: 2450)").get("angle_error"), 2.0 * PI - 2.0 * 2.5, 0.02);
    }
}

#[test]
fn a_type_without_a_position_has_only_the_metrics_that_need_none() {
    let counter = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let score = actor.spawn(&mut writes);
        loop {
            writes.set(score, FieldId(0), actor.frame().await.nanos());
            actor.write(store, &mut writes).await?;
        }
    });
    let measured = Game { fields: r#""points": Int"#, server: &counter, cccm: "NonPredictive", ..Game::default() }
        .measure("Constant(ms: 5)");
    assert!(
        ["fidelity", "warps_hz", "animation_hz", "angle_error"]
            .iter()
            .all(|metric| measured.row(&[metric])[0].is_none())
    );
    assert_eq!((measured.get("missing"), measured.get("updates_per_s")), (0.0, 10.0));
}

#[test]
fn traffic_is_what_crosses_the_wire_for_each_replica() {
    let game = Game { server: "RandomWaypoints(count: 50, area: (9, 9), speed: 1)", ..Game::default() };
    let mut pair = crate::support::NodePair::new(&game);
    pair.play_until(5000.0);
    let carried: usize = pair.play_until(25_000.0).iter().map(|packet| packet.bytes.len()).sum();
    let measured = Game { clients: 3, ..game }.measure("Constant(ms: 10)");
    assert_near(measured.get("bytes_per_s"), carried as f64 / 20.0, 0.002);
    assert_eq!(measured.get("updates_per_s"), 50.0 * 10.0);
}
