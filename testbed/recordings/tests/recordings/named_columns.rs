//! The options name columns, and mistakes in them are explained.

use std::f64::consts::PI;

use insta::assert_snapshot;
use plugsync_recordings::{AngleUnit, MovementOptions};

use crate::support::{at_fps, error_with, ids, names, positions, read, read_with, times};

#[test]
fn every_column_can_be_named() {
    let options = MovementOptions {
        time: Some("when".into()),
        id: Some("WHO".into()),
        position: names(&["east", "north"]),
        velocity: names(&["ve", "vn"]),
        angle: Some("yaw".into()),
        rotation: names(&["i", "j", "k", "w"]),
        ..MovementOptions::default()
    };
    let file = "when_ms,who,north (m),east (m),ve,vn,yaw,w,i,j,k\n\
                500,a,2,1,3,4,1.5,4,0,3,0\n0,a,6,5,7,8,-1,2,0,0,0\n900,a,0,0,0,0,0,0,0,0,0\n";
    let movement = read_with(file, &options);
    let track = &movement.tracks[0];
    assert_eq!(ids(&movement), ["a"]);
    assert_eq!(times(track), [0.0, 0.5]);
    assert_eq!(positions(track), [[5.0, 6.0, 0.0], [1.0, 2.0, 0.0]]);
    let [first, second] = [0, 1].map(|place| track.sample(place));
    assert_eq!([first.velocity, second.velocity], [[7.0, 8.0, 0.0], [3.0, 4.0, 0.0]].map(Some));
    assert_eq!([first.angle, second.angle], [-1.0, 1.5].map(Some));
    assert_eq!([first.rotation, second.rotation], [[0.0, 0.0, 0.0, 1.0], [0.0, 0.6, 0.0, 0.8]].map(Some));
    assert_eq!(movement.warnings[0], "1 row without a rotation (line 4): skipped");
}

#[test]
fn header_replaces_the_files_own() {
    let options = MovementOptions { header: names(&["t", "y", "x"]), ..MovementOptions::default() };
    let movement = read_with("Zeit,Nord,Ost\n0,1,2\n", &options);
    assert_eq!(positions(&movement.tracks[0]), [[2.0, 1.0, 0.0]]);
    assert!(movement.warnings.is_empty());
}

#[test]
fn header_must_name_every_column() {
    let options = MovementOptions { header: names(&["t", "x", "y"]), ..MovementOptions::default() };
    assert_snapshot!(error_with("0 1 2 3\n", &options), @r"
    `header` has 3 names, but the file has 4 columns
    help: give one name for each column, in order
    ");
}

#[test]
fn an_unknown_column_suggests_the_nearest() {
    let options = MovementOptions { angle: Some("haeding".into()), ..MovementOptions::default() };
    assert_snapshot!(error_with("t,x,y,heading\n0,1,2,3\n", &options), @r#"
    `angle` names "haeding", which is not among the columns
    help: did you mean "heading"? The columns are "t", "x", "y", "heading"
    "#);
}

#[test]
fn degrees_are_not_taken_for_radians() {
    let options = MovementOptions { angle: Some("yaw".into()), ..MovementOptions::default() };
    let in_degrees = MovementOptions { angle_unit: Some(AngleUnit::Deg), ..options.clone() };
    for (name, options) in [("yaw_deg", &options), ("Yaw (°)", &options), ("yaw", &in_degrees)] {
        let movement = read_with(format!("t,x,y,{name}\n0,1,2,180\n"), options);
        assert_eq!((movement.tracks[0].sample(0).angle, movement.warnings.len()), (Some(PI), 0), "{name}");
    }
    assert_eq!(
        read_with("t,x,y,yaw\n0,1,2,270\n", &options).warnings,
        ["an angle of 270 is more than two turns: if it is in degrees, add `angle_unit: Deg`"]
    );
}

#[test]
fn an_orientation_is_found_by_its_name_and_its_unit_by_its_size() {
    let found = |header: &str, first: &str, second: &str| {
        let file = format!("t;x;y;{header}\n0;0;0;{first}\n1;1;0;{second}\n");
        let options = read(&file).options_with_orientation(file.as_bytes())?;
        Some((options.angle.or(options.rotation.map(|names| names.join(" ")))?, options.angle_unit))
    };
    let (degrees, radians) = (Some(AngleUnit::Deg), None);
    for (header, first, second, expected, unit) in [
        ("Yaw;Pitch", "3.1;0", "-3.1;0", "Yaw", radians),
        ("yaw_rate;heading", "0;5", "0;355", "heading", degrees),
        ("Rotation", "P=0 Y=90 R=0", "P=1 Y=95 R=0", "Rotation.yaw", degrees),
        ("euler", "(0, 10, 0)", "(1, 40, 0)", "euler.y", degrees),
        ("qw;qx;qy;qz", "1;0;0;0", "0.6;0;0.8;0", "qx qy qz qw", radians),
        ("rot", "(0, 0, 0, 1)", "(0, 1, 0, 0)", "rot.x rot.y rot.z rot.w", radians),
    ] {
        assert_eq!(found(header, first, second), Some((expected.into(), unit)), "{header}");
    }
    // An angle that some rows lack is not offered, because reading it would lose those rows.
    assert_eq!([found("yaw", "1", ""), found("steering_angle", "1.5", "2")], [None, None]);
    assert_eq!([found("facing_x", "0.5", "0.6"), found("direction", "0", "3")], [None, None]);
}

#[test]
fn impossible_options_are_refused() {
    assert_snapshot!(error_with("t,x,y\n0,1,2\n", &MovementOptions { position: names(&["x"]), ..MovementOptions::default() }), @r#"
    `position` names the wrong number of columns: 1
    help: name two or three, or one that holds a vector of as many
    "#);
    assert_snapshot!(error_with("", &at_fps(0.0)), @r"
    `fps` is 0
    help: give a rate above zero, such as `fps: 20`
    ");
}
