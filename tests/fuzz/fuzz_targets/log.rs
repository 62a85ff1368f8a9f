//! Logs of sessions. An input is a log's entries, one on each line. The target adds the first line and the checksums,
//! which no mutation would get right.

#![no_main]

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use libfuzzer_sys::fuzz_target;
use plugsync_fuzz::games::GAMES;
use plugsync_fuzz::nodes::NodeNetwork;
use plugsync_fuzz::script::FuzzNetwork;
use plugsync_fuzz::write_seeds;
use plugsync_storage::{LogWriter, LoggedPlayers, replay};
use plugsync_workspace_model::Time;
use xxhash_rust::xxh3::xxh3_64;

/// A checksum in hexadecimal, and a space.
const CHECKSUM_BYTES: usize = 17;

fuzz_target!(init: write_seeds("log", seeds()), |input| {
    let path = scratch_path();
    fs::write(&path, with_checksums(input)).unwrap();
    black_box(replay(&path, Time::ZERO..=Time::MAX, &mut |_| {}).is_ok());
    if let Ok(players) = LoggedPlayers::read(&path) {
        black_box((players.duration(), players.workspaces().count()));
    }
    fs::remove_file(path).unwrap();
});

/// The readers of logs take a path, so the log goes into a file, which is in memory where the system has `/dev/shm`.
fn scratch_path() -> PathBuf {
    let memory = Path::new("/dev/shm");
    let folder = if memory.is_dir() { memory.into() } else { env::temp_dir() };
    folder.join(format!("plugsync-fuzz-{}.log", process::id()))
}

/// A line that starts with `!` gets no checksum, so that damaged and cut-off logs are read too.
fn with_checksums(entries: &[u8]) -> Vec<u8> {
    let mut log = Vec::from("plugsync log 1\n");
    for entry in entries.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end) {
        if !entry.is_empty() && !entry.starts_with(b"!") {
            log.extend(format!("{:016x} ", xxh3_64(entry)).bytes());
        }
        log.extend(entry);
        log.push(b'\n');
    }
    log
}

fn without_checksums(log: &[u8]) -> Vec<u8> {
    log.split_inclusive(|byte| *byte == b'\n').skip(1).flat_map(|line| &line[CHECKSUM_BYTES..]).copied().collect()
}

/// The stored log of format 1, and a short log of each game that has only one master.
fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = vec![without_checksums(include_bytes!("../../fixtures/format-1/session.log"))];
    let path = scratch_path();
    for game in GAMES.iter().filter(|game| game.swapped.is_some()) {
        let log = LogWriter::create(&path, &game.plan, Time::from_secs(1.0)).unwrap();
        let mut network = NodeNetwork::with_log(game, Some(log));
        network.pass(30);
        network.finish_log();
        seeds.push(without_checksums(&fs::read(&path).unwrap()));
        fs::remove_file(&path).unwrap();
    }
    seeds
}
