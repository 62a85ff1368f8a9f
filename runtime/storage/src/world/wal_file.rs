//! SQLite's write-ahead log, `FILE-wal`. SQLite applies whichever it finds beside a file, as far as it can, without a word.
//!
//! So a world is in that mode only from its server's start to its orderly stop, and after a crash the log is checked.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::commit_mark::Commit;
use super::refusal::Refusal;
use super::wal_format::{self, Condition};

pub(super) struct Journal {
    path: PathBuf,
    /// The name of the world's file.
    world: String,
    /// As it was before the world was opened.
    bytes: Option<u64>,
}

impl Journal {
    /// Refuses a journal that has no world, which SQLite would delete.
    pub(super) fn beside(world: &Path) -> Result<Self, Refusal> {
        let (path, size) = (world.as_os_str().to_owned(), |path: &Path| path.metadata().ok().map(|it| it.len()));
        let path = PathBuf::from(std::ffi::OsString::from_iter([path, "-wal".into()]));
        let journal = Self { bytes: size(&path), path, world: name_of(world) };
        if journal.holds_changes() && size(world).unwrap_or(0) == 0 {
            let why = format!("it is gone or empty, but {} holds changes to it", journal.name());
            return Err(Refusal::new(why, "put the world back, or remove that file to start a new one"));
        }
        Ok(journal)
    }

    pub(super) fn was_there(&self) -> bool {
        self.bytes.is_some()
    }

    /// Checks the journal beside a world whose server stopped in good order.
    pub(super) fn check_unused(&self) -> Result<(), Refusal> {
        if self.holds_changes() {
            let why = format!("{} is of another copy of it", self.name());
            return Err(Refusal::new(why, "if you have restored a backup, remove that file"));
        }
        Ok(())
    }

    /// Checks the journal of a crashed world by itself, and returns whether its last transaction is torn.
    pub(super) fn check_frames(&self) -> Result<bool, Refusal> {
        if !self.holds_changes() {
            return Ok(false);
        }
        match File::open(&self.path).and_then(|file| wal_format::examine(BufReader::new(file))) {
            Ok(Condition::Damaged) => Err(self.refusal("is damaged")),
            Ok(condition) => Ok(condition == Condition::Torn),
            Err(error) => Err(self.refusal(&format!("cannot be read ({error})"))),
        }
    }

    /// Checks that the journal leads up to the last commit that the world has marked. A doubt is returned as a warning.
    pub(super) fn check_end(&self, end: Commit, marked: Commit, is_torn: bool) -> Result<Option<String>, Refusal> {
        if end.run != marked.run {
            return Err(self.misfit());
        }
        match (marked.count.saturating_sub(end.count), self.bytes) {
            (0, _) => Ok(None),
            // A disk that reports a flush too early leaves this behind at a power cut.
            (1, _) if is_torn => Ok(Some(format!(
                "the last transaction in {} is torn, and is left out, though players may have been told of it",
                self.name()
            ))),
            (_, None) => Err(self.refusal("is missing")),
            (_, Some(0)) => Err(self.refusal("is empty")),
            (lost, _) => {
                Err(self.refusal(&format!("lacks the last {lost} of them: it is an older copy, or cut short")))
            }
        }
    }

    /// The same for a world of format 1, which has no mark.
    pub(super) fn check_unmarked(&self) -> Result<Option<String>, Refusal> {
        match self.bytes {
            None => Err(self.refusal("is missing")),
            Some(0) => Ok(Some(format!(
                "{} is empty, so whatever the server saved before its crash may be missing from the world",
                self.name()
            ))),
            Some(_) => Ok(None),
        }
    }

    /// For a world that makes no sense with this journal applied.
    pub(super) fn misfit(&self) -> Refusal {
        if self.holds_changes() {
            self.refusal("does not fit it: it is of another world or another run, or one of the two is damaged")
        } else {
            Refusal::damaged("its mark of the last transaction is wrong")
        }
    }

    /// Sees to it that there is one, if only empty, so that a crash before the first write leaves no doubt.
    pub(super) fn provide(&self) {
        // If this fails, so does the first write, with a better reason.
        _ = File::create_new(&self.path);
    }

    fn refusal(&self, fault: &str) -> Refusal {
        let (name, world) = (self.name(), &self.world);
        Refusal::new(
            format!("its server did not stop in good order, and {name}, which holds its last changes, {fault}"),
            format!(
                "put the right {name} beside it, or remove both and restore a backup. To go on without those changes, \
                 move {name} away, and run `PRAGMA journal_mode = DELETE` on {world} with the sqlite3 program"
            ),
        )
    }

    fn holds_changes(&self) -> bool {
        self.bytes.is_some_and(|bytes| bytes > 0)
    }

    fn name(&self) -> String {
        name_of(&self.path)
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
