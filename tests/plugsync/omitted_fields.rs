//! A packet leaves out what the peer has acknowledged, and predicts the rest. Whatever is lost or overtaken, a copy holds
//! only states that were written, to the step.

use plugsync::model::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Game, NodePair, script, seeded};

const FIELDS: &str = r#""position": Position, "attitude": Rotation, "fuel": Scalar, "frame": Int, "name": Text"#;
const FRAME: FieldId = FieldId(3);

/// The position, attitude, fuel and name of an entity in a frame. Each changes at a pace of its own, and some return to
/// an earlier value.
fn state(counter: u64, frame: i64) -> [Value; 4] {
    let pace = 1 + counter as i64 % 7;
    // Every entity stands still now and then, while it is still being written.
    let angle = (frame / 40 * 30 + (frame % 40).min(30)) as f64 * 0.01 * pace as f64;
    let (sin, cos) = libm::sincos(angle);
    [
        DVec3::new(50.0 * cos, 50.0 * sin, counter as f64).into(),
        DQuat::from_xyzw(0.6 * sin, 0.0, -0.8 * sin, cos).into(),
        ((frame / (3 * pace) % 2) as f64 / 3.0).into(),
        format!("{}", frame / (5 * pace) % 2).as_str().into(),
    ]
}

async fn write_states(mut actor: Actor, store: StoreHandle) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let ids = Vec::from_iter((0..150).map(|_| actor.spawn(&mut writes)));
    for frame in 0.. {
        for id in &ids {
            writes.set(*id, FRAME, frame);
            let fields = [0, 1, 2, 4].map(FieldId).into_iter().zip(state(id.counter, frame));
            // Half of the entities write only what has changed.
            for (at, (field, value)) in fields.enumerate() {
                if id.counter % 2 == 0 || frame == 0 || state(id.counter, frame - 1)[at] != value {
                    writes.set(*id, field, value);
                }
            }
        }
        actor.write(store, &mut writes).await?;
        actor.frame().await;
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_copy_holds_only_states_that_were_written(
        seed: u64,
        deltas: bool,
        is_rounded: bool,
        more in select(&["", "budget: Budget(bytes_per_s: 12000)"][..]),
        network in select(&["Constant(ms: 40), loss: 0.05", "Uniform(min_ms: 0, max_ms: 300), loss: 0.3, duplicate: 0.2"][..]),
    ) {
        let steps = if is_rounded { r#""position": 0.125, "attitude": 0.002, "fuel": 0.125"# } else { "" };
        let (server, attributes) = (&script(write_states), &format!("deltas: {deltas}, quantize: {{{steps}}}, {more}"));
        let game = Game { fields: FIELDS, server, server_hz: 20.0, client_hz: 10.0, clients: 2, interval_ms: 50.0, cccm: "NonPredictive", attributes, ..Game::default() };
        let mut simulation = game.start(network, seed, None);
        let mut newest_frame = 0;
        for tenth in 1..80 {
            simulation.run_until(Time::from_ms(f64::from(tenth) * 100.0)).unwrap();
            for node in simulation.nodes().filter(|node| node.id().workspace().index == 1) {
                for entity in node.store("things").unwrap().view().entities() {
                    newest_frame = newest_frame.max(entity.int(FRAME));
                    let expected = state(entity.id().counter, entity.int(FRAME)).map(|value| match value {
                        Value::Vector(vector) if is_rounded => ((vector * 8.0).round() / 8.0).into(),
                        Value::Number(number) if is_rounded => ((number * 8.0).round() / 8.0).into(),
                        Value::Rotation(rotation) if is_rounded => {
                            DQuat::from_array(rotation.to_array().map(|part| (part / 0.001).round() * 0.001)).normalize().into()
                        }
                        exact => exact,
                    });
                    prop_assert_eq!([0, 1, 2, 4].map(|field| entity.get(FieldId(field))), expected);
                }
            }
        }
        prop_assert!(newest_frame > 100);
    }
}

#[test]
fn with_no_attributes_a_value_that_is_written_again_is_not_sent_again() {
    let server = script(|mut actor, store| async move {
        let mut writes = Writes::new();
        let id = actor.spawn(&mut writes);
        loop {
            writes.set(id, FieldId(1), "x".repeat(500));
            writes.move_to(id, DVec3::X * actor.frame().await.secs(), DVec3::ZERO);
            actor.write(store, &mut writes).await?;
        }
    });
    let game = Game { fields: r#""position": Position, "name": Text"#, server: &server, ..Game::default() };
    let sizes = Vec::from_iter(NodePair::packets_to_client(&game).iter().map(|packet| packet.bytes.len()));
    assert!(sizes.len() >= 19 && sizes[0] > 500 && sizes[1..].iter().all(|bytes| *bytes < 50), "{sizes:?}");
}

/// The line through two rounded baselines, as far ahead as they are apart, is off by √(6/12) of a step. Such an error
/// has an entropy of about 1.6 bits, so 3 components should take under a byte.
#[test]
fn steady_motion_takes_less_than_a_byte_for_an_update() {
    let server = "RandomWaypoints(count: 250, area: (1e6, 1e6, 1e6), speed: 3)";
    let attributes = r#"deltas: true, quantize: {"position": 0.01, "velocity": 0.01}"#;
    let game = Game { server, server_hz: 10.0, client_hz: 1.0, attributes, ..Game::default() };
    let measured = game.measure("Constant(ms: 40), loss: 0.02");
    let bytes = measured.get("bytes_per_s") / measured.get("updates_per_s");
    assert!(bytes < 1.0, "{bytes}");
}
