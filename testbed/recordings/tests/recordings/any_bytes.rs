//! No input panics, and whatever is read keeps the promises of `Movement` and `Latency`.

use plugsync_recordings::{LatencyOptions, MovementOptions, Track, guess_subject, read_latency, read_movement};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{at_fps, names, positions, seeded, times};

const FILES: &[&str] = &[
    "time,id,x,y,z\n0,a,1,2,3\n0.5,a,4,5,6\n0.5,\"b\",7,8,\n",
    "# 25 fps\n# id frame x/m y/m\n1 1 0.5 2\n1 2 1.5 3\n",
    "sep=;\r\nt;x;y;z\r\nms;m;m;m\r\n0;1,5;1.002,5;1\r\n20;2,5;3;1\r\n",
    "time\tx\ty\tz\n2024-05-31T23:59:59Z\t1\t2\t3\n2024-06-01T00:00:01Z\t3\t4\t5\n",
    "t|x|y|z\n23:59:59|1|2|3\n0:00:01|3|4|5\n",
    "t,a_x,a_y,b_x,b_y,b_z\n0,1,2,3,4,5\n1,,,3,4,5\n",
    "{\"t\":0,\"rtt\":5,\"all\":[{\"id\":\"\\u00e9\",\"pos\":[1,2]}]}\n{\"t\":1,\"rtt\":null,\"all\":[]}\n",
    "PING a\n[1700000000.5] icmp_seq=1 time=3.5 ms\n[1700000002.5] icmp_seq=3 time=4 ms\n4 sent, 2 received, 50%\n",
    "Ping a:\n9:59:59 TTL=5 time<1ms\nRequest timed out.\n10:00:01 TTL=5 time=2ms\nSent = 3, Received = 2, Lost = 1\n",
    "seq;time;rtt\n1;0;12,5\n2;1;timeout\n4;1;13 ms\n",
    "12,5\n13\n<1\n",
    "t,pos,rot\n0,(1, 2, 3),P=1 Y=2 R=3\n1,(1, 2, 4),P=1 Y=2 R=3\n",
    "t,id,x,y\n0,a,0,0\n1,a,1,0\n2,a,2,0\n3,a,3,0\n4,a,4,0\n0,a,0,1\n1,a,1,1\n2,a,2,1\n3,a,3,1\n4,a,4,1\n",
    "1 2 3 4\n2 2 4 5\n",
    "t,host,rtt\n01/02/24 10:00,a,5\n01/02/24 10:01,b,*\n02/02/24 10:02,a,6\n02/02/24 10:03,b,50\n",
    "a : [0], 64 bytes, 4 ms (4 avg, 0% loss)\na : [9], timed out\na : [255], 64 bytes, 5 ms\n",
];
const SPLICES: &[&str] = &[
    "",
    ",",
    ";",
    " ",
    "\t",
    "\"",
    "\n",
    "\r",
    "#",
    ":",
    ".",
    "-",
    "(",
    "é",
    "\u{FEFF}",
    "\0",
    "e308",
    "e-320",
    "NaN",
    "99999999999999999999999",
    "x",
    "fps",
    "=",
    "<",
    "{",
    "[",
    "99999999",
];

fn options() -> impl Strategy<Value = MovementOptions> {
    select(vec![
        MovementOptions::default(),
        at_fps(f64::MAX),
        at_fps(f64::MIN_POSITIVE),
        MovementOptions { header: names(&["t", "x", "y", "z"]), ..MovementOptions::default() },
        MovementOptions { velocity: names(&["x", "y"]), angle: Some("x".into()), ..MovementOptions::default() },
    ])
}

fn assert_sound(bytes: &[u8], options: &MovementOptions) {
    guess_subject(bytes, options.header.as_deref());
    if let Ok(latency) = read_latency(bytes, &LatencyOptions::default()) {
        assert!(latency.duration_s > 0.0 && latency.duration_s.is_finite() && latency.one_way_loss() < 1.0);
        assert!(!latency.replies.is_empty() && latency.replies.is_sorted_by_key(|reply| reply.time_s));
        assert!(latency.replies.iter().all(|reply| (0.0..=3.6e6).contains(&reply.delay_ms)));
    }
    match read_movement(bytes, options) {
        Ok(mut movement) => {
            movement.options_with_orientation(bytes);
            movement.drop_stale_samples();
            assert!(movement.tracks.iter().any(|track| times(track)[0] == 0.0));
            for track in &movement.tracks {
                assert_sound_track(track);
            }
        }
        Err(error) => assert!(!error.message.is_empty() && !error.help.is_empty()),
    }
}

fn assert_sound_track(track: &Track) {
    let (times, positions) = (times(track), positions(track));
    assert!(times[0] >= 0.0 && times.is_sorted_by(|earlier, later| earlier < later));
    assert!(positions.iter().flatten().chain(&times).all(|value| value.abs() <= 1e12));
}

proptest! {
    #![proptest_config(seeded(1024))]

    #[test]
    fn arbitrary_bytes(bytes in vec(any::<u8>(), 0..200), options in options()) {
        assert_sound(&bytes, &options);
    }

    #[test]
    fn mutated_files(
        file in select(FILES),
        edits in vec((any::<Index>(), 0..3_usize, select(SPLICES)), 1..5),
        options in options(),
    ) {
        let mut bytes = file.as_bytes().to_vec();
        for (place, removed, splice) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), splice.bytes());
        }
        assert_sound(&bytes, &options);
    }
}
