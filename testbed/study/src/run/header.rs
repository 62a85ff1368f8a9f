//! The first record of a journal, which says what run its trials belong to.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::Shard;
use crate::Study;
use crate::study::VERSION;

/// The stock metrics that a journal or a run of format 1 lacks.
pub(crate) const ADDED_IN_FORMAT_2: [&str; 7] = [
    "wire_bytes_per_s",
    "packets_per_s",
    "link_overflow",
    "stalest_ms",
    "unanswered",
    "own_warps_hz",
    "own_warp_magnitude",
];
/// Those that it measured in another way.
pub(crate) const REDEFINED_IN_FORMAT_2: [&str; 3] = ["stutter", "jumps_hz", "warps_hz"];

/// Which trials a run takes, and what it keeps of them besides the numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    /// The only part of the study to run, if not all.
    pub shard: Option<Shard>,
    /// What the plots and the replay need.
    pub traces: bool,
    /// The first replication's frames.
    pub frames: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Header {
    version: String,
    pub(super) fingerprint: String,
    pub(super) is_live: bool,
    pub(super) keeping: Retention,
    /// The resolved experiment with absolute paths, for a shard that has been moved away from its data files.
    pub(super) experiment: String,
    /// A hash of the program that ran the trials. It follows the other fields, and format 1 lacks it.
    #[serde(skip)]
    program: Option<String>,
}

/// A hash of the running program, with its plug-ins.
pub(crate) fn program_hash() -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 20, File::open(std::env::current_exe()?)?), Xxh3::new());
    while let block @ [_, ..] = file.fill_buf()? {
        let length = block.len();
        hash.update(block);
        file.consume(length);
    }
    Ok(format!("{:032x}", hash.digest128()))
}

impl Header {
    /// For trials that the `program` with that hash runs.
    pub(super) fn new(study: &Study, keeping: Retention, program: String) -> Self {
        let absolute = |file: &Path| fs::canonicalize(file).unwrap_or_else(|_| file.into()).to_string_lossy().into();
        let experiment = keeping.shard.map_or(String::new(), |_| study.resolved.pretty(&absolute));
        let (version, fingerprint, program) = (VERSION.into(), study.fingerprint(), Some(program));
        Self { version, fingerprint, is_live: study.is_live, keeping, experiment, program }
    }

    pub(super) fn decode(bytes: &[u8]) -> io::Result<Self> {
        let decoded = postcard::take_from_bytes::<Self>(bytes).and_then(|(header, rest)| {
            Ok(Self { program: (!rest.is_empty()).then(|| postcard::from_bytes(rest)).transpose()?, ..header })
        });
        decoded.map_err(|_| io::Error::other("it is damaged"))
    }

    pub(super) fn encode(&self) -> io::Result<Vec<u8>> {
        match &self.program {
            Some(program) => postcard::to_allocvec(&(self, program)),
            None => postcard::to_allocvec(self),
        }
        .map_err(io::Error::other)
    }

    /// Such trials lack the metrics that were added since, and have no stress trial among them.
    pub(super) fn is_of_format_1(&self) -> bool {
        self.program.is_none()
    }

    /// A short name for the run, which is the same wherever its files lie.
    pub(super) fn run_id(&self) -> io::Result<String> {
        Ok(format!("{:016x}", xxh3_64(&Self { experiment: String::new(), ..self.clone() }.encode()?)))
    }

    pub(super) fn has_program_of(&self, other: &Self) -> bool {
        (&self.version, &self.program) == (&other.version, &other.program)
    }

    /// Why the trials of the two cannot go together, whichever shards they are.
    pub(super) fn conflict(&self, other: &Self) -> Option<&'static str> {
        let conflicts = [
            (self.version != other.version, "another version of plugsync"),
            (self.program != other.program, "another build of the program"),
            (self.fingerprint != other.fingerprint, "another experiment, or other overrides or data files"),
            (self.is_live != other.is_live, "a run that differs in `--live`"),
            (self.keeping.traces != other.keeping.traces, "a run that differs in `--no-plots`"),
            (self.keeping.frames != other.keeping.frames, "a run that differs in `--frames`"),
        ];
        conflicts.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}
