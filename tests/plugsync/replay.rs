//! How `Recording` turns a file into entities.

use std::collections::BTreeSet;
use std::f64::consts::PI;

use plugsync::model::{FieldId, Value};

use crate::support::{Game, Reads, Sandbox, assert_near};

fn replay(file: &str, parameters: &str, fields: &str, seconds: f64) -> Reads {
    let sandbox = Sandbox::new();
    let server = format!("Recording(file: {:?}, {parameters})", sandbox.write("lap.csv", file));
    let fields = format!(r#""position": Position, "velocity": Velocity, {fields}"#);
    Game { server: &server, fields: &fields, server_hz: 50.0, ..Game::default() }.reads(seconds)
}

#[test]
fn positions_are_interpolated_and_the_velocity_never_comes_from_the_future() {
    let reads = replay("t,x,y\n10,0,0\n11,10,0\n12,10,40\n", "", "", 1.99);
    let at = |time: f64| plugsync::model::DVec3::new(10.0 * time.min(1.0), 40.0 * (time - 1.0).max(0.0), 0.0);
    for (frame, (time, view)) in reads.written().into_iter().enumerate() {
        let velocity = if frame == 0 { at(0.0) } else { (at(time) - at(time - 0.02)) / 0.02 };
        assert!(
            view.positions()[0].abs_diff_eq(at(time), 1e-9) && view.velocities()[0].abs_diff_eq(velocity, 1e-6),
            "at {time}"
        );
    }
}

#[test]
fn an_entity_exists_between_its_samples_but_not_in_a_gap_and_is_new_in_each_lap() {
    let file = "t,id,x,y\n0,a,0,0\n1,a,0,0\n0.5,b,1,0\n1.5,b,1,0\n3,a,0,0\n4,a,0,0\n";
    let reads = replay(file, "", "", 8.0);
    for (time, view) in reads.written() {
        let (a, b) = (!(1.0..3.0).contains(&(time % 4.0)), (0.5..1.5).contains(&(time % 4.0)));
        assert_eq!(view.len(), usize::from(a) + usize::from(b), "at {time}");
    }
    let ids =
        |reads: &Reads| reads.written().iter().flat_map(|(_, view)| view.ids().to_vec()).collect::<BTreeSet<_>>().len();
    assert_eq!(ids(&reads), 6);
    assert_eq!(ids(&replay(file, "max_gap_s: 2", "", 8.0)), 4);
    assert_eq!(ids(&replay(file, "ids: [\"b\"]", "", 8.0)), 2);
}

#[test]
fn named_columns_give_velocity_and_angles_that_turn_the_short_way() {
    let file = "7 0 0 0 5 6 3\n7 20 1 0 5 6 -3\n";
    let parameters = r#"header: ["id", "frame", "x", "y", "vx", "vy", "yaw"], fps: 20, ids: [7], velocity: ["vx", "vy"], angle: "yaw""#;
    for (time, view) in replay(file, parameters, r#""facing": Angle"#, 1.0).written() {
        assert_eq!(view.velocities()[0].to_array(), [5.0, 6.0, 0.0]);
        let Value::Number(angle) = view.entity(0).get(FieldId(2)) else { panic!() };
        assert_near(angle, 3.0 + (2.0 * PI - 6.0) * time, 1e-9);
    }
}

#[test]
fn a_rotation_turns_the_short_way_when_its_sign_flips() {
    let file = "t,x,y,qx,qy,qz,qw\n0,0,0,0,0,0,1\n1,0,0,0,0,-0.1,-0.995\n";
    for (_, view) in replay(file, r#"rotation: ["qx", "qy", "qz", "qw"]"#, r#""attitude": Rotation"#, 1.0).written() {
        let Value::Rotation(rotation) = view.entity(0).get(FieldId(2)) else { panic!() };
        assert!(rotation.is_normalized() && rotation.w.abs() > 0.99);
    }
}

#[test]
fn what_a_recording_leaves_open_is_an_error_at_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("game/frames.csv", "player,frame,x,y\n1,0,0,0\n1,1,1,1\n");
    sandbox.write("game/broken.csv", "t,x,y\n0,0,0\n1,one,1\n");
    sandbox.write("game/sparse.csv", "t,x,y\n0,0,0\n2,1,1\n");
    let parameters = [
        "\"frames.csv\"",
        "\"frames.csv\", fps: 9, ids: [2]",
        "\"frames.csv\", fps: 9, angle: \"x\"",
        "\"broken.csv\"",
        "\"sparse.csv\"",
    ];
    let complaints = parameters.map(|parameters| {
        sandbox.write(
            "game/game.ron",
            Game { server: &format!("Recording(file: {parameters})"), ..Game::default() }.ron(),
        );
        sandbox.refused("check game/game.ron").replace('\\', "/")
    });
    insta::assert_snapshot!(complaints.join("\n"));
}

#[test]
fn a_run_that_falls_into_a_gap_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("lap.csv", "t,x,y\n0,0,0\n20,0,0\n20.5,1,1\n21,2,2\n");
    sandbox.write("game.ron", Game { server: "Recording(file: \"lap.csv\")", ..Game::default() }.ron());
    let warnings = String::from_utf8(sandbox.output("run game.ron --duration-s 15").stderr).unwrap();
    assert!(
        warnings.contains("no entity exists from 0.0 s to 20.0 s") && warnings.contains("no actor read an entity"),
        "{warnings}"
    );
}

#[test]
fn a_move_above_the_teleport_speed_is_a_teleport() {
    let file = "t,x,y\n0,0,0\n1,10,0\n1.5,1010,0\n2.5,1020,0\n";
    let on_the_way = |view: &plugsync::model::View| (10.1..1009.9).contains(&view.positions()[0].x);
    assert!(replay(file, "teleport_speed: 2001", "", 2.4).written().iter().any(|(_, view)| on_the_way(view)));
    for (time, view) in replay(file, "teleport_speed: 1999", "", 2.4).written() {
        assert!(!on_the_way(view) && view.velocities()[0].length() < 10.001, "at {time}");
        assert_eq!(view.teleports(), [u32::from(time >= 1.5)], "at {time}");
    }
}
