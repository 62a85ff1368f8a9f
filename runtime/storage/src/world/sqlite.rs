//! A world in an SQLite file.

mod commit_mark;
mod database;
mod wal_file;
mod wal_format;

use std::path::PathBuf;

use plugsync_persistence::{Disk, Outline, ReadBack, Record, Saved, Selection};
use plugsync_workspace_model::{Problem, View};

use super::error::WorldError;
use super::records::{RecordSource, WorldRecords};
use super::sections::{self, RecordCodec, key_of};
use database::WorldDatabase;

/// A stored world in one SQLite file. The file is created if it is missing, and is locked from
/// [`load`](Disk::load) until this value is dropped.
pub struct WorldFile {
    path: PathBuf,
    open: Option<(WorldDatabase, RecordCodec)>,
}

impl WorldFile {
    /// The world at that path. Nothing is opened yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), open: None }
    }

    /// Reads the whole world, and changes nothing.
    #[doc(hidden)]
    pub fn export(&self) -> Result<WorldRecords, Problem> {
        let missing = || WorldError::new("there is no such file", "check the path");
        let database = if self.path.exists() { WorldDatabase::open(&self.path) } else { Err(missing()) };
        database.and_then(|database| database.all_records()).map_err(|error| self.problem("read the world", error))
    }

    /// Stores a whole world. The file must hold none yet.
    #[doc(hidden)]
    pub fn import(&self, records: WorldRecords) -> Result<(), Problem> {
        let imported = WorldDatabase::open(&self.path).and_then(|database| {
            if !database.is_new() {
                return Err(WorldError::new("it holds a world already", "name a new file"));
            }
            database.transaction(|| database.create().and_then(|()| database.apply(&records.into_changes())))
        });
        imported.map_err(|error| self.problem("copy the world to", error))
    }

    fn problem(&self, action: &str, error: WorldError) -> Problem {
        error.into_problem(&format!("{action} {}", self.path.display()))
    }
}

impl Disk for WorldFile {
    fn load(&mut self, outline: &Outline) -> Result<Saved, Problem> {
        let loaded = WorldDatabase::open(&self.path).and_then(|mut database| {
            let saved = database.transaction(|| {
                database.verify()?;
                let (saved, changes) = sections::read(&database, outline)?;
                if database.is_new() {
                    database.create()?;
                }
                // There is always the header to write, which shows whether the disk accepts writes before anybody plays.
                database.apply(&changes).map(|()| saved)
            })?;
            database.prepare_for_writes().map(|()| (database, saved))
        });
        let (database, saved) = loaded.map_err(|error| self.problem("open the world", error))?;
        self.open = Some((database, RecordCodec::new(outline, &saved)));
        Ok(saved)
    }

    fn write(&mut self, records: &[Record]) -> Result<(), Problem> {
        let written = self.open.as_mut().ok_or_else(unopened).and_then(|(database, codec)| {
            let changes = codec.encode(records)?;
            database.transaction(|| database.apply(&changes))
        });
        written.map_err(|error| self.problem("save the world to", error))
    }

    fn read_back(&mut self, read: &ReadBack) -> Result<View, Problem> {
        let entities = self.open.as_ref().ok_or_else(unopened).and_then(|(database, codec)| {
            let section = codec.section_of(read)?;
            codec.read_back(read, |visit| match read.selection {
                Selection::AllBut(_) => database.visit_text(&section, visit),
                Selection::Page { after, length } => database.visit_page(&section, &key_of(after), length, visit),
            })
        });
        entities.map_err(|error| self.problem("read the world", error))
    }
}

fn unopened() -> WorldError {
    WorldError::new("it has not been loaded", "call `load` first")
}
