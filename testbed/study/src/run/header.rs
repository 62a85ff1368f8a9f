//! The first record of a journal, which identifies the run that its trials belong to.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::Shard;
use crate::Study;
use crate::study::VERSION;

/// Which trials a run takes, and what it keeps of them besides the numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    /// The shard to run, or `None` for the whole study.
    pub shard: Option<Shard>,
    /// Whether to keep traces, which the plots and the replay need.
    pub traces: bool,
    /// Whether to keep every frame of the first replication, for `frames.csv`.
    pub frames: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct JournalHeader {
    version: String,
    pub(super) fingerprint: String,
    pub(super) is_live: bool,
    pub(super) retention: Retention,
    /// The resolved experiment with absolute paths, for a shard that has been moved away from its data files.
    pub(super) experiment: String,
    /// A hash of the program that ran the trials. It is encoded after the other fields, and format 1 lacks it.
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

impl JournalHeader {
    /// The header of a new run. `program` is the hash of the executable that runs the trials.
    pub(super) fn new(study: &Study, retention: Retention, program: String) -> Self {
        let absolute = |file: &Path| fs::canonicalize(file).unwrap_or_else(|_| file.into()).to_string_lossy().into();
        let experiment = retention.shard.map_or(String::new(), |_| study.resolved.pretty(&absolute));
        let (version, fingerprint, program) = (VERSION.into(), study.fingerprint(), Some(program));
        Self { version, fingerprint, is_live: study.is_live, retention, experiment, program }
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

    /// A journal of format 1 lacks the metrics that were added since, and has no stress trials.
    pub(super) fn is_of_format_1(&self) -> bool {
        self.program.is_none()
    }

    /// A short id for the run, which does not depend on where its files are.
    pub(super) fn run_id(&self) -> io::Result<String> {
        Ok(format!("{:016x}", xxh3_64(&Self { experiment: String::new(), ..self.clone() }.encode()?)))
    }

    pub(super) fn has_program_of(&self, other: &Self) -> bool {
        (&self.version, &self.program) == (&other.version, &other.program)
    }

    /// Why the trials under two headers cannot be combined, if they cannot. A difference in the shard is ignored.
    pub(super) fn conflict(&self, other: &Self) -> Option<&'static str> {
        let conflicts = [
            (self.version != other.version, "another version of plugsync"),
            (self.program != other.program, "another build of the program"),
            (self.fingerprint != other.fingerprint, "another experiment, or other overrides or data files"),
            (self.is_live != other.is_live, "a run that differs in `--live`"),
            (self.retention.traces != other.retention.traces, "a run that differs in `--no-plots`"),
            (self.retention.frames != other.retention.frames, "a run that differs in `--frames`"),
        ];
        conflicts.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}
