//! Movement and latency files. The first byte chooses the user's options, and the rest is the file.

#![no_main]

use std::fs;
use std::hint::black_box;

use libfuzzer_sys::fuzz_target;
use plugsync_fuzz::{repository_path, write_seeds};
use plugsync_recordings::{LatencyOptions, MovementOptions, TimeUnit, guess_subject, read_latency, read_movement};

/// A file's first lines show its layout, and short inputs run sooner.
const SEED_LINES: usize = 20;

fuzz_target!(init: write_seeds("tables", seeds()), |input| {
    if let Some((options, file)) = input.split_first() {
        check_movement(file, *options);
        check_latency(file, *options);
    }
});

fn seeds() -> Vec<Vec<u8>> {
    let folder = fs::read_dir(repository_path("tests/fixtures/files")).unwrap();
    let mut paths = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
    paths.sort();
    let seed = |file: Vec<u8>| {
        let lines = file.split_inclusive(|byte| *byte == b'\n').take(SEED_LINES);
        [0].iter().chain(lines.flatten()).copied().collect()
    };
    paths.iter().map(|path| seed(fs::read(path).unwrap())).collect()
}

fn names(names: &[&str]) -> Option<Vec<String>> {
    Some(names.iter().map(|name| name.to_string()).collect())
}

fn check_movement(file: &[u8], choice: u8) {
    let mut options = MovementOptions::default();
    match choice % 8 {
        1 => options.fps = Some(25.0),
        2 => options.header = names(&["t", "id", "x", "y"]),
        3 => options.position = names(&["x", "y"]),
        4 => options.velocity = names(&["x", "y"]),
        5 => options.angle = Some("z".into()),
        6 => options.rotation = names(&["x", "y", "z", "w"]),
        7 => options.time_unit = Some(TimeUnit::Ms),
        _ => {}
    }
    black_box(guess_subject(file, options.header.as_deref()));
    let Ok(mut movement) = read_movement(file, &options) else { return };
    black_box(movement.options_with_orientation(file));
    movement.drop_stale_samples();
    assert!(movement.tracks.iter().any(|track| track.sample(0).time_s == 0.0));
    for track in &movement.tracks {
        assert!(track.sample(0).time_s >= 0.0 && track.times_s().is_sorted_by(|earlier, later| earlier < later));
        assert!(track.samples().flat_map(|it| it.position).chain(track.times_s()).all(|value| value.abs() <= 1e12));
    }
}

fn check_latency(file: &[u8], choice: u8) {
    let mut options = LatencyOptions::default();
    match choice % 8 {
        1 => options.sample_ms = Some(200.0),
        2 => options.header = names(&["time", "host", "rtt"]),
        3 => options.host = Some("*".into()),
        4 => options.one_way = true,
        5 => options.delay = Some("x".into()),
        6 => options.delay_unit = Some(TimeUnit::Ms),
        7 => options.time_unit = Some(TimeUnit::Ms),
        _ => {}
    }
    let Ok(latency) = read_latency(file, &options) else { return };
    assert!(latency.duration_s > 0.0 && latency.duration_s.is_finite() && latency.one_way_loss() < 1.0);
    assert!(!latency.replies.is_empty() && latency.replies.is_sorted_by_key(|reply| reply.time_s));
    assert!(latency.replies.iter().all(|reply| (0.0..=3.6e6).contains(&reply.delay_ms)));
}
