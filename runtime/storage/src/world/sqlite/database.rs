//! The SQLite file: one table of JSON records, each with a checksum, since SQLite only checks its own structure.

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags, OptionalExtension, Params};
use xxhash_rust::xxh3::Xxh3;

use super::commit_mark::{CommitId, CommitMark};
use super::wal_file::WalFile;
use super::wal_format::read_u32;
use crate::world::error::WorldError;
use crate::world::records::{Changes, RecordSource, Visitor, WorldRecords};

/// "plgs" in ASCII, which distinguishes stored worlds from other SQLite databases.
const APPLICATION_ID: i32 = 0x706c_6773;
/// Format 1 has no commit mark, and knows players only by hashes of their keys.
const FORMAT: i32 = 2;
const MIN_PAGE_BYTES: u64 = 512;
/// The section and the key of the record that names the last transaction.
const COMMIT: (&str, &str) = ("world", "commit");

/// The offsets of the journal mode, `user_version` and `application_id` in SQLite's header.
const MODE_OFFSET: usize = 18;
const FORMAT_OFFSET: usize = 60;
const APPLICATION_OFFSET: usize = 68;
/// The journal mode of a database that uses a write-ahead log.
const WRITE_AHEAD: u8 = 2;

pub(super) struct WorldDatabase {
    connection: Connection,
    /// A second handle to the database's file. It must outlive the connection, since on Unix, closing any handle to a
    /// file releases the connection's lock.
    file: File,
    wal: WalFile,
    /// A warning about the write-ahead log, which is logged only if the world is accepted.
    warning: Option<String>,
    is_new: Cell<bool>,
    /// `None` until the database is [prepared for writes](Self::prepare_for_writes).
    mark: Option<CommitMark>,
    /// The last transaction, unless the file is new or of format 1.
    commit: Cell<Option<CommitId>>,
    /// The digest is the XOR of all records' checksums. This is the current transaction's change to the digest.
    digest_change: Cell<i64>,
}

impl WorldDatabase {
    /// Locks and checks the file, and changes nothing in it.
    pub(super) fn open(path: &Path) -> Result<Self, WorldError> {
        match path.metadata() {
            Ok(found) if !found.is_file() => {
                return Err(WorldError::new("it is not a file", "name a file in a folder"));
            }
            // A privileged user could still write the file, but whoever made it read-only did not want that.
            Ok(found) if found.permissions().readonly() => return Err(WorldError::read_only()),
            // SQLite would take a file of one byte for an empty one.
            Ok(found) if (1..MIN_PAGE_BYTES).contains(&found.len()) => return Err(WorldError::foreign()),
            _ => {}
        }
        // With an absolute path, SQLite gives no special meaning to a name such as `:memory:`.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path));
        let path = path.map_err(|error| WorldError::new(error.to_string(), "name a file"))?;
        let wal = WalFile::beside(&path)?;
        let connection = Connection::open_with_flags(&path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
        // Closing would checkpoint a crashed server's write-ahead log, but a file that is refused must stay unchanged.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wal.existed())?;
        connection.busy_timeout(Duration::ZERO)?;
        let settings = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF";
        let first_read = connection
            .execute_batch(settings)
            .and_then(|()| query_int(&connection, "SELECT count(*) FROM sqlite_schema"));
        let tables = match first_read {
            // These two errors may be caused by the write-ahead log, so they wait until `check_wal` has run.
            Err(error) if !matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)) => {
                return Err(error.into());
            }
            _ if connection.is_readonly(MAIN_DB)? => return Err(WorldError::read_only()),
            tables => tables,
        };
        let file = File::options().read(true).write(true).open(&path).map_err(|_| WorldError::read_only())?;
        let mut database = Self {
            connection,
            file,
            wal,
            warning: None,
            is_new: Cell::new(false),
            mark: None,
            commit: Cell::new(None),
            digest_change: Cell::new(0),
        };
        database.warning = database.check_wal()?;
        database.check_format(tables?)?;
        let verdict: String = database.connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(WorldError::damaged(verdict.replace('\n', " ")));
        }
        Ok(database)
    }

    /// Checks that the write-ahead log belongs to the file and is complete. Returns a warning if changes may be lost.
    ///
    /// This reads the file's header directly, since what SQLite reports may come from the log.
    fn check_wal(&self) -> Result<Option<String>, WorldError> {
        let mut header = [0; APPLICATION_OFFSET + 4];
        let is_ours = (&self.file).read_exact(&mut header).is_ok()
            && read_u32(&header, APPLICATION_OFFSET) == APPLICATION_ID as u32;
        let format = read_u32(&header, FORMAT_OFFSET);
        if !is_ours || format > FORMAT as u32 {
            return Ok(None);
        } else if header[MODE_OFFSET] != WRITE_AHEAD {
            return self.wal.check_unused().map(|()| None);
        }
        let is_torn = self.wal.check_frames()?;
        let end = self.get(COMMIT.0, COMMIT.1);
        self.commit.set(end.as_ref().ok().copied().flatten());
        let marked = CommitMark::find(&self.connection).ok().and_then(|mark| mark.read(&self.file));
        match (end, marked) {
            (Ok(Some(end)), Some(marked)) => self.wal.check_end(end, marked, is_torn),
            (Ok(None), _) if format == 1 => self.wal.check_unmarked(),
            _ => Err(self.wal.mismatch_error()),
        }
    }

    fn check_format(&self, tables: i32) -> Result<(), WorldError> {
        match (
            query_int(&self.connection, "PRAGMA application_id")?,
            query_int(&self.connection, "PRAGMA user_version")?,
        ) {
            (0, 0) if tables == 0 => self.is_new.set(true),
            (APPLICATION_ID, 1..=FORMAT) => {}
            (APPLICATION_ID, format) if format > FORMAT => {
                let why = format!("it is of format {format}, and this program reads up to {FORMAT}");
                return Err(WorldError::new(why, "update plugsync"));
            }
            _ => return Err(WorldError::foreign()),
        }
        Ok(())
    }

    pub(super) fn create(&self) -> Result<(), WorldError> {
        self.is_new.set(false);
        Ok(self.connection.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};
             CREATE TABLE records (section TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
                 checksum INTEGER NOT NULL, PRIMARY KEY (section, key)) WITHOUT ROWID;
             CREATE TABLE digest (value INTEGER NOT NULL); INSERT INTO digest VALUES (0)"
        ))?)
    }

    /// Accepts a file that has been read. It starts a new run, upgrades the file to the newest format, and turns on the
    /// write-ahead log, which suits many small transactions.
    pub(super) fn prepare_for_writes(&mut self) -> Result<(), WorldError> {
        if let Some(warning) = self.warning.take() {
            tracing::warn!("{warning}");
        }
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // This checkpoints any log that a crash has left, so that the next transaction goes to the main file.
        self.connection.pragma_update(None, "journal_mode", "DELETE")?;
        let first = CommitId { run: self.connection.query_row("SELECT random()", [], |row| row.get(0))?, count: 0 };
        self.commit.set(Some(first));
        let mark = self.transaction(|| {
            self.connection.pragma_update(None, "user_version", FORMAT)?;
            Ok(CommitMark::create(&self.connection, first)?)
        })?;
        if mark.read(&self.file) != Some(first) {
            return Err(WorldError::damaged("its pages are not laid out as plugsync left them"));
        }
        self.mark = Some(mark);
        self.wal.ensure_exists();
        self.connection.pragma_update(None, "journal_mode", "WAL")?;
        // This read makes SQLite open the log, so that SQLite removes it at the end even if nothing is written.
        Ok(self.connection.query_row("SELECT count(*) FROM digest", [], |_| Ok(()))?)
    }

    pub(super) fn transaction<T>(&self, work: impl FnOnce() -> Result<T, WorldError>) -> Result<T, WorldError> {
        let transaction = self.connection.unchecked_transaction()?;
        self.digest_change.set(0);
        let result = work()?;
        let commit = self.commit.get().map(|last| CommitId { count: last.count.saturating_add(1), ..last });
        if let Some(commit) = &commit {
            let mut changes = Changes::default();
            changes.put(COMMIT.0, COMMIT.1, commit)?;
            self.apply(&changes)?;
        }
        let mut statement = self.connection.prepare_cached("UPDATE digest SET value = (value | ?1) & ~(value & ?1)")?;
        statement.execute([self.digest_change.get()])?;
        transaction.commit()?;
        self.commit.set(commit);
        if let Some((mark, commit)) = self.mark.zip(commit) {
            mark.write(&self.file, commit).map_err(WorldError::failing_disk)?;
        }
        Ok(result)
    }

    pub(super) fn apply(&self, changes: &Changes) -> Result<(), WorldError> {
        for ((section, key), value) in &changes.0 {
            let sum = value.as_ref().map_or(0, |value| checksum([section, key, value]));
            self.update_digest(section, key, sum)?;
            match value {
                Some(value) => {
                    let statement = "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)";
                    self.connection.prepare_cached(statement)?.execute((section, key, value, sum))?
                }
                None => {
                    let statement = "DELETE FROM records WHERE section = ? AND key = ?";
                    self.connection.prepare_cached(statement)?.execute([section, key])?
                }
            };
        }
        Ok(())
    }

    /// Replaces a record's checksum in the digest with `new`, which is 0 for a record that is being removed.
    fn update_digest(&self, section: &str, key: &str, new: i64) -> Result<(), WorldError> {
        let query = "SELECT checksum FROM records WHERE section = ? AND key = ?";
        let old = self.connection.prepare_cached(query)?.query_row([section, key], |row| row.get(0)).optional()?;
        self.digest_change.update(|digest_change| digest_change ^ old.unwrap_or(0i64) ^ new);
        Ok(())
    }

    /// Every record but the one that belongs to this file alone.
    pub(super) fn all_records(&self) -> Result<WorldRecords, WorldError> {
        self.verify()?;
        let mut records = WorldRecords::default();
        self.select("WHERE (section, key) != (?, ?)", [COMMIT.0, COMMIT.1], |[section, key, value]| {
            records.0.insert((section.into(), key.into()), value.into());
            Ok(())
        })?;
        Ok(records)
    }

    /// Visits the first records of a section whose keys come `after` one, in the order of their keys.
    pub(super) fn visit_page(
        &self,
        section: &str,
        after: &str,
        length: usize,
        visit: Visitor<'_>,
    ) -> Result<(), WorldError> {
        let values = (section, after, i64::try_from(length).unwrap_or(i64::MAX));
        self.select("WHERE section = ? AND key > ? ORDER BY key LIMIT ?", values, |[_, key, value]| visit(key, value))
    }

    /// Checks every record, even one whose section or key is so damaged that nothing would ask for it.
    pub(super) fn verify(&self) -> Result<(), WorldError> {
        if self.is_new() {
            return Ok(());
        }
        self.select("", [], |_| Ok(()))?;
        let mut statement =
            self.connection.prepare("SELECT checksum FROM records UNION ALL SELECT value FROM digest")?;
        match statement.query_map([], |row| row.get(0))?.try_fold(0, |all, it| it.map(|it: i64| all ^ it))? {
            0 => Ok(()),
            _ => Err(WorldError::damaged("records are missing, or are of different times")),
        }
    }

    fn select(
        &self,
        filter: &str,
        values: impl Params,
        mut visit: impl FnMut([&str; 3]) -> Result<(), WorldError>,
    ) -> Result<(), WorldError> {
        if self.is_new() {
            return Ok(());
        }
        let mut statement =
            self.connection.prepare(&format!("SELECT section, key, value, checksum FROM records {filter}"))?;
        let mut rows = statement.query(values)?;
        while let Some(row) = rows.next()? {
            let (section, key, value, sum): (String, String, String, i64) = row.try_into()?;
            if sum != checksum([&section, &key, &value]) {
                return Err(WorldError::damaged(format!("the record {key:?} of {section:?} fails its checksum")));
            }
            visit([&section, &key, &value])?;
        }
        Ok(())
    }
}

impl RecordSource for WorldDatabase {
    fn is_new(&self) -> bool {
        self.is_new.get()
    }

    fn visit_text(&self, section: &str, visit: Visitor<'_>) -> Result<(), WorldError> {
        self.select("WHERE section = ?", [section], |[_, key, value]| visit(key, value))
    }
}

impl Drop for WorldDatabase {
    /// Checkpoints the write-ahead log and turns it off, which marks the file as complete without a log.
    fn drop(&mut self) {
        if self.mark.is_some() && self.connection.pragma_update(None, "journal_mode", "DELETE").is_err() {
            self.wal.ensure_exists();
        }
    }
}

fn query_int(connection: &Connection, query: &str) -> rusqlite::Result<i32> {
    connection.query_row(query, [], |row| row.get(0))
}

fn checksum(parts: [&str; 3]) -> i64 {
    let mut hash = Xxh3::new();
    for part in parts {
        hash.update(part.as_bytes());
        hash.update(b"\0");
    }
    hash.digest().cast_signed()
}
