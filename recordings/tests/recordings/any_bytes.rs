//! No input panics, and whatever is read keeps the promises of `Movement`.

use plugsync_recordings::{Options, Track, read_movement};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{at_fps, names, seeded};

const FILES: &[&str] = &[
    "time,id,x,y,z\n0,a,1,2,3\n0.5,a,4,5,6\n0.5,\"b\",7,8,\n",
    "# 25 fps\n# id frame x/m y/m\n1 1 0.5 2\n1 2 1.5 3\n",
    "sep=;\r\nt;x;y;z\r\nms;m;m;m\r\n0;1,5;1.002,5;1\r\n20;2,5;3;1\r\n",
    "time\tx\ty\tz\n2024-05-31T23:59:59Z\t1\t2\t3\n2024-06-01T00:00:01Z\t3\t4\t5\n",
    "t|x|y|z\n23:59:59|1|2|3\n0:00:01|3|4|5\n",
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
];

fn options() -> impl Strategy<Value = Options> {
    select(vec![
        Options::default(),
        at_fps(f64::MAX),
        at_fps(f64::MIN_POSITIVE),
        Options { header: names(&["t", "x", "y", "z"]), ..Options::default() },
        Options { velocity: names(&["x", "y"]), angle: Some("x".into()), ..Options::default() },
    ])
}

fn assert_sound(bytes: &[u8], options: &Options) {
    match read_movement(bytes, options) {
        Ok(movement) => {
            assert!(movement.tracks.iter().any(|track| track.times[0] == 0.0));
            movement.tracks.iter().for_each(assert_sound_track);
        }
        Err(error) => assert!(!error.message.is_empty() && !error.help.is_empty()),
    }
}

fn assert_sound_track(track: &Track) {
    assert!(track.times[0] >= 0.0 && track.times.is_sorted_by(|earlier, later| earlier < later));
    assert_eq!(track.positions.len(), track.times.len());
    assert!(track.velocities.iter().all(|velocities| velocities.len() == track.times.len()));
    assert!(track.positions.iter().flatten().chain(&track.times).all(|value| value.abs() <= 1e12));
}

proptest! {
    #![proptest_config(seeded(256))]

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
