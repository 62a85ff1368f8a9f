//! SQLite's write-ahead log, `FILE-wal`. SQLite applies whichever it finds beside a file, and does not miss a lost one.
//!
//! So a world is in that mode only from its server's start to its orderly stop, and has the journal just as long.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::refusal::Refusal;

/// Where SQLite's header gives the mode, and how it says "write-ahead".
const MODE_AT: usize = 18;
const WRITE_AHEAD: u8 = 2;

pub(super) struct Journal {
    path: PathBuf,
    /// As it was before the world was opened.
    bytes: Option<u64>,
}

impl Journal {
    /// Refuses a journal that has no world, which SQLite would delete.
    pub(super) fn beside(world: &Path) -> Result<Self, Refusal> {
        let (path, size) = (world.as_os_str().to_owned(), |path: &Path| path.metadata().ok().map(|it| it.len()));
        let path = PathBuf::from(std::ffi::OsString::from_iter([path, "-wal".into()]));
        let journal = Self { bytes: size(&path), path };
        if journal.holds_changes() && size(world).unwrap_or(0) == 0 {
            let why = format!("it is gone or empty, but {} holds changes to it", journal.name());
            return Err(Refusal::new(why, "put the world back, or remove that file to start a new one"));
        }
        Ok(journal)
    }

    pub(super) fn was_there(&self) -> bool {
        self.bytes.is_some()
    }

    pub(super) fn check_against(&self, mut world: &File) -> Result<(), Refusal> {
        let (mut header, name) = ([0; MODE_AT + 1], self.name());
        world.read_exact(&mut header).map_err(Refusal::damaged)?;
        match header[MODE_AT] == WRITE_AHEAD {
            true if !self.was_there() => Err(Refusal::new(
                format!("its server did not stop in good order, and {name}, which holds its last changes, is missing"),
                "put that beside it; if it is lost, or a tool has folded it in, make an empty file of that name",
            )),
            false if self.holds_changes() => Err(Refusal::new(
                format!("{name} is of another copy of it"),
                "if you have restored a backup, remove that file",
            )),
            _ => Ok(()),
        }
    }

    /// Sees to it that there is one, if only empty, so that a crash before the first write leaves no doubt.
    pub(super) fn provide(&self) {
        // If this fails, so does the first write, with a better reason.
        _ = File::create_new(&self.path);
    }

    fn holds_changes(&self) -> bool {
        self.bytes.is_some_and(|bytes| bytes > 0)
    }

    fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }
}
