//! Where a file is silent or ambiguous, the error names every parameter to add.

use insta::assert_snapshot;

use crate::support::error;

#[test]
fn no_header() {
    assert_snapshot!(error("1 8 10.5 20 170\n1 9 11.5 21 170\n"), @r#"
    no header names the 5 columns of "1 8 10.5 20 170"
    help: name them in order; the first rows fit `header: ["id", "frame", "x", "y", "z"]`. Frames need their rate, such as `fps: 20` for 20 a second. Milliseconds are named time_ms
    "#);
}

#[test]
fn no_frame_rate() {
    assert_snapshot!(error("frame,x,y\n0,1,2\n"), @r#"
    column "frame" counts frames, and the file gives no rate
    help: add, for example, `fps: 20` (for 20 frames a second). The columns are "frame", "x", "y"
    "#);
}

#[test]
fn two_frame_rates() {
    assert_snapshot!(error("# 25 fps\n# framerate: 50\nframe,x,y\n0,1,2\n"), @r#"
    the file gives two frame rates, 25 and 50
    help: add, for example, `fps: 25`. The columns are "frame", "x", "y"
    "#);
}

#[test]
fn several_things_at_once() {
    assert_snapshot!(error("tick,id,player,ball_x,ball_y\n0,1,2,3,4\n"), @r#"
    column "tick" counts frames, and the file gives no rate; the id could be any of "id", "player"; no two columns have usual names for x and y
    help: add, for example, `fps: 20` (for 20 frames a second) and `id: "id"` and `position: ["ball_x", "ball_y"]`. The columns are "tick", "id", "player", "ball_x", "ball_y"
    "#);
}

#[test]
fn two_times_and_two_positions() {
    assert_snapshot!(error("t,timestamp,x,y,pos_x,pos_y\n0,1,2,3,4,5\n"), @r#"
    the time could be any of "t", "timestamp"; the position could be any of "x", "pos_x", "y", "pos_y"
    help: add, for example, `time: "t"` and `position: ["x", "y"]`. The columns are "t", "timestamp", "x", "y", "pos_x", "pos_y"
    "#);
}

#[test]
fn a_ground_plane_of_x_and_z() {
    assert!(error("t,x,z\n0,1,2\n").contains(r#"`position: ["x", "z"]`"#));
}

#[test]
fn an_epoch_timestamp_without_a_unit() {
    assert_snapshot!(error("timestamp,x,y\n1700000000000,1,2\n"), @r#"
    column "timestamp" has no unit, and 1700000000000 is too large for seconds
    help: add, for example, `time_unit: Ms`. The columns are "timestamp", "x", "y"
    "#);
}

#[test]
fn a_time_in_minutes() {
    assert_snapshot!(error("time (min),x,y\n0,1,2\n"), @r#"
    the unit of column "time (min)" is none of s, ms, µs and ns
    help: add, for example, `time_unit`, once the column is converted to one of those. The columns are "time (min)", "x", "y"
    "#);
}

#[test]
fn several_entities_under_an_unusual_name() {
    assert_snapshot!(error("t,bib,x,y\n0,1,0,0\n0,2,5,5\n1,1,0,1\n1,2,5,6\n2,1,0,2\n2,2,5,7\n"), @r#"
    the rows leap to and fro, as those of several entities do, and no column has a usual name for an id
    help: add `id: "bib"`; if there is only one entity, add `time: "t"` to keep the last row for each time. The columns are "t", "bib", "x", "y"
    "#);
}
