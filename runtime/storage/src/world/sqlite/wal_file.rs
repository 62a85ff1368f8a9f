//! SQLite's write-ahead log, `FILE-wal`. SQLite silently applies whatever log it finds beside a file, as far as it can.
//!
//! So a world uses a log only from its server's start to its clean shutdown, and after a crash the log is checked.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::commit_mark::CommitId;
use super::wal_format::{self, WalCondition};
use crate::world::error::WorldError;

pub(super) struct WalFile {
    path: PathBuf,
    /// The name of the world's file.
    world: String,
    /// The log's size before the world was opened, or `None` if there was no log.
    initial_bytes: Option<u64>,
}

impl WalFile {
    /// Finds the log of a world's file. A log with changes but no world is an error, since SQLite would delete the log.
    pub(super) fn beside(world: &Path) -> Result<Self, WorldError> {
        let size = |path: &Path| path.metadata().ok().map(|it| it.len());
        let path = PathBuf::from(std::ffi::OsString::from_iter([world.as_os_str(), "-wal".as_ref()]));
        let wal = Self { initial_bytes: size(&path), path, world: name_of(world) };
        if wal.holds_changes() && size(world).unwrap_or(0) == 0 {
            let why = format!("it is gone or empty, but {} holds changes to it", wal.name());
            return Err(WorldError::new(why, "put the world back, or remove that file to start a new one"));
        }
        Ok(wal)
    }

    pub(super) fn existed(&self) -> bool {
        self.initial_bytes.is_some()
    }

    /// Checks that there is no log with changes beside a world whose server shut down cleanly.
    pub(super) fn check_unused(&self) -> Result<(), WorldError> {
        if self.holds_changes() {
            let why = format!("{} is of another copy of it", self.name());
            return Err(WorldError::new(why, "if you have restored a backup, remove that file"));
        }
        Ok(())
    }

    /// Checks the frames of a crashed world's log, and returns whether the last transaction is torn.
    pub(super) fn check_frames(&self) -> Result<bool, WorldError> {
        if !self.holds_changes() {
            return Ok(false);
        }
        match File::open(&self.path).and_then(|file| wal_format::examine(BufReader::new(file))) {
            Ok(WalCondition::Damaged) => Err(self.crash_error("is damaged")),
            Ok(condition) => Ok(condition == WalCondition::Torn),
            Err(error) => Err(self.crash_error(&format!("cannot be read ({error})"))),
        }
    }

    /// Checks that the log, whose last commit is `end`, reaches the commit that is `marked` in the world's file. Returns
    /// a warning if only a torn last transaction is lost.
    pub(super) fn check_end(
        &self,
        end: CommitId,
        marked: CommitId,
        is_torn: bool,
    ) -> Result<Option<String>, WorldError> {
        if end.run != marked.run {
            return Err(self.mismatch_error());
        }
        match (marked.count.saturating_sub(end.count), self.initial_bytes) {
            (0, _) => Ok(None),
            // A power cut leaves this state on a disk that reports a flush before the data is durable.
            (1, _) if is_torn => Ok(Some(format!(
                "the last transaction in {} is torn, and is left out, though players may have been told of it",
                self.name()
            ))),
            (_, None) => Err(self.crash_error("is missing")),
            (_, Some(0)) => Err(self.crash_error("is empty")),
            (lost, _) => {
                Err(self.crash_error(&format!("lacks the last {lost} of them: it is an older copy, or cut short")))
            }
        }
    }

    /// Checks the log of a crashed world of format 1, which has no commit mark. Returns a warning if the log is empty.
    pub(super) fn check_unmarked(&self) -> Result<Option<String>, WorldError> {
        match self.initial_bytes {
            None => Err(self.crash_error("is missing")),
            Some(0) => Ok(Some(format!(
                "{} is empty, so whatever the server saved before its crash may be missing from the world",
                self.name()
            ))),
            Some(_) => Ok(None),
        }
    }

    /// The error for a world whose last commit or commit mark is wrong once this log is applied.
    pub(super) fn mismatch_error(&self) -> WorldError {
        if self.holds_changes() {
            self.crash_error("does not fit it: it is of another world or another run, or one of the two is damaged")
        } else {
            WorldError::damaged("its mark of the last transaction is wrong")
        }
    }

    /// Creates an empty log if there is none, so that a crash before the first write does not look like a lost log.
    pub(super) fn ensure_exists(&self) {
        // If this fails, so does the first write, with a better error message.
        let _ = File::create_new(&self.path);
    }

    fn crash_error(&self, fault: &str) -> WorldError {
        let (name, world) = (self.name(), &self.world);
        WorldError::new(
            format!("its server did not stop in good order, and {name}, which holds its last changes, {fault}"),
            format!(
                "put the right {name} beside it, or remove both and restore a backup. To go on without those changes, \
                 move {name} away, and run `PRAGMA journal_mode = DELETE` on {world} with the sqlite3 program"
            ),
        )
    }

    fn holds_changes(&self) -> bool {
        self.initial_bytes.is_some_and(|bytes| bytes > 0)
    }

    fn name(&self) -> String {
        name_of(&self.path)
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
