//! A trace advances by its timestamps, or else by `sample_ms`.

use plugsync_recordings::LatencyOptions;

use crate::support::{latency, latency_with, replies};

fn every_200_ms() -> LatencyOptions {
    LatencyOptions { sample_ms: Some(200.0), ..LatencyOptions::default() }
}

#[test]
fn a_reply_holds_until_the_next_and_the_file_repeats() {
    let latency = latency_with("lost\n20\nlost\n60\n", &every_200_ms());
    assert_eq!(
        [0.1, 0.3, 0.5, 0.7, 0.9, 1.1].map(|time| latency.one_way_ms_at(time)),
        [30.0, 10.0, 10.0, 30.0, 30.0, 10.0]
    );
}

#[test]
fn timestamps_come_before_sample_ms() {
    let latency = latency_with("pub_time(ms) sub_time(ms) delay(ms)\n1000 1020 20\n1500 1530 30\n", &every_200_ms());
    assert_eq!((replies(&latency), latency.duration_s), (vec![(0.0, 20.0), (0.5, 30.0)], 1.0));
    assert_eq!(latency.warnings, ["`sample_ms` is not used, since the file has timestamps"]);
}

#[test]
fn a_duration_is_no_timestamp() {
    assert_eq!(replies(&latency("frame_time_ms,rtt\n17,20\n16,30\n")), [(0.0, 20.0), (1.0, 30.0)]);
}

#[test]
fn rows_are_sorted_and_those_of_one_time_share_its_turn() {
    let latency = latency("when,rtt\n2024-05-31T10:00:01Z,40\n2024-05-31T10:00:00Z,20\n2024-05-31T10:00:00Z,30\n");
    assert_eq!(replies(&latency), [(0.0, 20.0), (0.5, 30.0), (1.0, 40.0)]);
    assert_eq!(
        latency.warnings,
        [
            "1 row out of order (line 3): sorted by time",
            "1 row repeating a time (line 4): spread evenly up to the next time"
        ]
    );
}

#[test]
fn a_pause_in_measuring_is_left_out() {
    let latency = latency("t,rtt\n0,20\n1,20\n2,900\n3600,20\n3601,20\n");
    assert_eq!((replies(&latency)[3], latency.duration_s), ((3.0, 20.0), 5.0));
    assert_eq!(latency.warnings, ["1 row after a long pause (line 5): the pause is left out"]);
}
