//! Frame numbers become seconds at the rate that a comment or `fps` gives.

use plugsync_recordings::MovementOptions;

use crate::support::{at_fps, error, read, read_with};

const FRAMES: &str = "frame,x,y\n100,0,0\n150,1,1\n";

#[test]
fn a_comment_or_title_gives_the_rate() {
    for note in [
        "# framerate: 25",
        "# 25 fps",
        "# FPS=25.0",
        "# run 3, fps: 25",
        "# 25 fps, 9 players",
        "# Frame rate (Hz): 25",
        "# sample_rate 25 Hz",
        "# 25 frames per second",
        "Frame rate,25",
    ] {
        assert_eq!(read(format!("{note}\n{FRAMES}")).duration_s(), 2.0, "{note}");
    }
}

#[test]
fn other_numbers_are_not_taken_for_the_rate() {
    for note in ["# filtered at 6 Hz", "# fps: 30000/1001", "# sample rate: 1 kHz", "# fps: 0", "# 1,000 fps"] {
        assert!(error(format!("{note}\n{FRAMES}")).contains("gives no rate"), "{note}");
    }
}

#[test]
fn fps_overrides_the_comment() {
    assert_eq!(read_with(format!("# 25 fps\n{FRAMES}"), &at_fps(10.0)).duration_s(), 5.0);
}

#[test]
fn times_come_before_frames_unless_fps_is_given() {
    let file = "frame,time,x,y\n0,0,0,0\n10,1,1,1\n";
    assert_eq!(read(file).duration_s(), 1.0);
    assert_eq!(read_with(file, &at_fps(5.0)).duration_s(), 2.0);
}

#[test]
fn a_time_column_counts_frames_only_if_it_is_named() {
    let file = "t,x,y\n0,0,0\n2,1,1\n";
    assert_eq!(read_with(file, &MovementOptions { time: Some("t".into()), ..at_fps(4.0) }).duration_s(), 0.5);
    assert_eq!(read_with(file, &at_fps(4.0)).warnings, [r#"`fps` is not used: column "t" is read in seconds"#]);
}
