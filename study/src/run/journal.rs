//! The finished trials of a run, on disk as soon as each ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plugsync_workspace_model::document::Diagnostic;
use serde::{Deserialize, Serialize};

use super::Shard;
use super::ledger::{Frames, Key, Ledger};
use super::trial::{Finished, Outcome};
use crate::results::Cell;
use crate::study::VERSION;
use crate::{Folder, Study};

/// Its name while the run is under way.
pub(super) const UNFINISHED: &str = ".plugsync-journal";
/// Its name as the result of a shard.
pub(super) const OF_A_SHARD: &str = "shard.journal";

/// Which trials a run takes, and what it keeps of them besides the numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keeping {
    /// The only part of the study to run, if not all.
    pub shard: Option<Shard>,
    /// What the plots and the replay need.
    pub traces: bool,
    /// The first replication's frames.
    pub frames: bool,
}

/// What run a journal is of.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Header {
    version: String,
    pub(super) fingerprint: String,
    pub(super) is_live: bool,
    pub(super) keeping: Keeping,
    /// The resolved experiment with absolute paths, for a shard that has been moved away from its data files.
    pub(super) experiment: String,
}

/// The finished trials of a study.
#[derive(Debug)]
pub struct Journal<'s> {
    pub(super) study: &'s Study,
    header: Header,
    pub(super) ledger: Ledger,
    /// `None` for one that no later run could take up.
    folder: Option<Folder>,
    /// Where an earlier run's trials end, if it had any.
    inherited: Option<u64>,
    notice: Option<String>,
    metrics: usize,
}

impl Header {
    fn new(study: &Study, keeping: Keeping) -> Self {
        let absolute = |file: &Path| fs::canonicalize(file).unwrap_or_else(|_| file.into()).to_string_lossy().into();
        let experiment = keeping.shard.map_or(String::new(), |_| study.resolved.pretty(&absolute));
        Self { version: VERSION.into(), fingerprint: study.fingerprint(), is_live: study.is_live, keeping, experiment }
    }

    pub(super) fn decode(bytes: &[u8]) -> io::Result<Self> {
        postcard::from_bytes(bytes).map_err(|_| io::Error::other("it is damaged"))
    }

    fn encode(&self) -> io::Result<Vec<u8>> {
        postcard::to_allocvec(self).map_err(io::Error::other)
    }

    /// Why the trials of the two cannot go together, whichever shards they are.
    pub(super) fn conflict(&self, other: &Self) -> Option<&'static str> {
        let conflicts = [
            (self.version != other.version, "another version of plugsync"),
            (self.fingerprint != other.fingerprint, "another experiment, or other overrides or data files"),
            (self.is_live != other.is_live, "a run that differs in `--live`"),
            (self.keeping.traces != other.keeping.traces, "a run that differs in `--no-plots`"),
            (self.keeping.frames != other.keeping.frames, "a run that differs in `--frames`"),
        ];
        conflicts.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}

impl<'s> Journal<'s> {
    /// Starts a journal in the output folder or, with `resume`, takes up the one that is there.
    pub fn open(study: &'s Study, folder: &Folder, keeping: Keeping, resume: bool) -> Result<Self, Diagnostic> {
        study.check_measurable()?;
        if keeping.shard.is_some() && folder.path().join("summary.csv").exists() {
            return Err(folder.unwritable(&io::Error::other("a shard would replace the results that it holds")));
        }
        let (path, header) = (folder.path().join(UNFINISHED), Header::new(study, keeping));
        let file = fs::create_dir_all(folder.path()).and_then(|()| lock(&path)).map_err(|it| folder.unwritable(&it))?;
        folder.remove_stale_stages();
        let refuse = |why: String| {
            let help = "repeat the command of that run, or leave out `--resume` to start over";
            Diagnostic::new(format!("cannot resume from {}: {why}", path.display()), help)
        };
        let earlier =
            Ledger::open(&file).and_then(|it| it.map(|(it, head)| Ok((it, Header::decode(&head)?))).transpose());
        let notice = match earlier {
            Ok(Some((mut ledger, theirs))) if resume => {
                let other_shard = (theirs.keeping.shard != keeping.shard).then_some("a run that differs in `--shard`");
                if let Some(what) = header.conflict(&theirs).or(other_shard) {
                    return Err(refuse(format!("it is from {what}")));
                }
                ledger.cut_at(ledger.end()).map_err(|error| folder.unwritable(&error))?;
                let inherited = Some(ledger.end());
                return Ok(Self { inherited, ..Self::over(study, header, ledger, Some(folder)) });
            }
            Err(error) if resume => return Err(refuse(error.to_string())),
            Ok(Some((ledger, _))) if ledger.len() > 0 => Some(format!(
                "starting over, in place of an interrupted run of {} trials; `--resume` continues one",
                ledger.len()
            )),
            _ => None,
        };
        let ledger = header.encode().and_then(|it| Ledger::create(file, &it)).map_err(|it| folder.unwritable(&it))?;
        Ok(Self { notice, ..Self::over(study, header, ledger, Some(folder)) })
    }

    pub(crate) fn temporary(study: &'s Study) -> Result<Self, Diagnostic> {
        Self::temporary_in(study, &std::env::temp_dir(), Keeping::default())
    }

    pub(super) fn temporary_in(study: &'s Study, scratch: &Path, keeping: Keeping) -> Result<Self, Diagnostic> {
        study.check_measurable()?;
        let header = Header::new(study, keeping);
        let ledger = tempfile::tempfile_in(scratch).and_then(|file| Ledger::create(file, &header.encode()?));
        Ok(Self::over(study, header, ledger.map_err(storage_error)?, None))
    }

    fn over(study: &'s Study, header: Header, ledger: Ledger, folder: Option<&Folder>) -> Self {
        let metrics = study.definitions().len();
        Self { study, header, ledger, folder: folder.cloned(), inherited: None, notice: None, metrics }
    }

    /// What the user should know about an earlier run's journal.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// How many trials it holds.
    pub fn trials(&self) -> usize {
        self.ledger.len()
    }

    /// What it keeps.
    pub fn keeping(&self) -> Keeping {
        self.header.keeping
    }

    /// Writes it out as the result of a shard, for [`Shards`](super::Shards) to read. Returns the files' names.
    pub fn write_shard(&self, folder: &Folder) -> Result<Vec<String>, Diagnostic> {
        folder.replace(|stage| {
            Ledger::create(stage.create(OF_A_SHARD)?, &self.header.encode()?)?.absorb(&self.ledger)?;
            stage.create("experiment.ron")?.write_all(self.study.resolved_for(folder).as_bytes())
        })
    }

    /// Removes it, once its results are written.
    pub fn close(self) {
        if let Some(folder) = &self.folder {
            // One that stays behind is only started over, or resumed with nothing left to run.
            let _ = fs::remove_file(folder.path().join(UNFINISHED));
            folder.remove_if_unused();
        }
    }

    /// Leaves the folder as this run found it.
    pub fn abandon(mut self) {
        match self.inherited {
            Some(end) => _ = self.ledger.cut_at(end),
            None => self.close(),
        }
    }

    /// A folder for large temporary files.
    pub(super) fn scratch(&self) -> PathBuf {
        self.folder.as_ref().map_or_else(std::env::temp_dir, |folder| folder.path().into())
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.ledger.has(key)
    }

    pub(super) fn add(&mut self, key: Key, Finished { outcome, frames }: Finished) -> Result<(), Diagnostic> {
        let body = postcard::to_allocvec(&outcome).map_err(io::Error::other);
        let added = body.and_then(|body| self.ledger.append(key, &body, frames.as_ref()));
        // A full disk is no fault of the trials so far, so they stay for `--resume`.
        added.inspect_err(|_| self.inherited = Some(self.ledger.end())).map_err(storage_error)
    }

    /// A trial that is to go into a cell, if it has run.
    pub(super) fn outcome(&self, key: Key, cell: &Cell<'_>) -> Result<Option<Outcome>, Diagnostic> {
        let Some(body) = self.ledger.body(key).map_err(storage_error)? else { return Ok(None) };
        let fits = |outcome: &Outcome| outcome.fits(self.study, self.metrics, cell, key.replication, self.keeping());
        postcard::from_bytes(&body).ok().filter(fits).map(Some).ok_or_else(|| {
            Diagnostic::new(
                "a stored trial does not fit this experiment",
                "run it all again, with one build of the program",
            )
        })
    }

    pub(super) fn frames(&self) -> Result<Option<Frames>, Diagnostic> {
        self.keeping().frames.then(|| self.ledger.frames()).transpose().map_err(storage_error)
    }
}

/// The lock ends with the process, however that ends.
fn lock(path: &Path) -> io::Result<File> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other(format!("it holds a `{UNFINISHED}` that no run has written")));
    }
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another run is writing there")),
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

pub(super) fn storage_error(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot store the trials: {error}"), "free some space, and go on with `--resume`")
}
