//! The SQLite file: one table of JSON records, each with a checksum, since SQLite only checks its own structure.

use std::cell::Cell;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags, OptionalExtension, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use super::commit_mark::{Commit, CommitMark};
use super::journal::Journal;
use super::refusal::Refusal;
use super::wal_format::word;

/// "plgs", which tells our files from other databases.
const APPLICATION: i32 = 0x706c_6773;
/// Format 1 has no commit mark, and knows players only by hashes of their keys.
const FORMAT: i32 = 2;
const SMALLEST_PAGE: u64 = 512;
/// The section and the key of the record that names the last transaction.
const COMMIT: (&str, &str) = ("world", "commit");

/// Where SQLite's header has the journal's mode, `user_version` and `application_id`, and how it says "write-ahead".
const MODE_AT: usize = 18;
const FORMAT_AT: usize = 60;
const APPLICATION_AT: usize = 68;
const WRITE_AHEAD: u8 = 2;

pub(super) struct Database {
    connection: Connection,
    /// The same file. It must outlive the connection, since on Unix closing it drops the connection's lock.
    file: File,
    journal: Journal,
    /// What the user is to be told about the journal, if the world is accepted.
    warning: Option<String>,
    is_new: Cell<bool>,
    /// `None` until the world is accepted.
    mark: Option<CommitMark>,
    /// The last transaction, unless the file is new or of format 1.
    commit: Cell<Option<Commit>>,
    /// What the transaction under way has changed in the digest, which is the XOR of all checksums.
    change: Cell<i64>,
}

impl Database {
    /// Locks and checks the file, and changes nothing in it.
    pub(super) fn open(path: &Path) -> Result<Self, Refusal> {
        match path.metadata() {
            Ok(found) if !found.is_file() => return Err(Refusal::new("it is not a file", "name a file in a folder")),
            // A privileged user could write it all the same, but whoever marked it so meant otherwise.
            Ok(found) if found.permissions().readonly() => return Err(Refusal::read_only()),
            // SQLite would take a file of one byte for an empty one.
            Ok(found) if (1..SMALLEST_PAGE).contains(&found.len()) => return Err(Refusal::foreign()),
            _ => {}
        }
        // As an absolute path, a name such as `:memory:` is only a name.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path));
        let path = path.map_err(|error| Refusal::new(error.to_string(), "name a file"))?;
        let journal = Journal::beside(&path)?;
        let connection = Connection::open_with_flags(&path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
        // Closing would fold a crashed server's journal into the file, which must not happen to one that is refused.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, journal.was_there())?;
        connection.busy_timeout(Duration::ZERO)?;
        let settings = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF";
        let first_read =
            connection.execute_batch(settings).and_then(|()| number(&connection, "SELECT count(*) FROM sqlite_schema"));
        let tables = match first_read {
            // The journal may be to blame for these, which is found out below.
            Err(error) if !matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)) => {
                return Err(error.into());
            }
            _ if connection.is_readonly(MAIN_DB)? => return Err(Refusal::read_only()),
            tables => tables,
        };
        let file = File::options().read(true).write(true).open(&path).map_err(|_| Refusal::read_only())?;
        let (is_new, commit, change) = Default::default();
        let mut database = Self { connection, file, journal, warning: None, is_new, mark: None, commit, change };
        database.warning = database.check_journal()?;
        database.check_format(tables?)?;
        let verdict: String = database.connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Refusal::damaged(verdict.replace('\n', " ")));
        }
        Ok(database)
    }

    /// Goes by the file's own header, since what SQLite shows may come from the journal. A doubt is returned as a warning.
    fn check_journal(&self) -> Result<Option<String>, Refusal> {
        let mut header = [0; APPLICATION_AT + 4];
        let is_ours =
            (&self.file).read_exact(&mut header).is_ok() && word(&header, APPLICATION_AT) == APPLICATION as u32;
        let format = word(&header, FORMAT_AT);
        if !is_ours || format > FORMAT as u32 {
            return Ok(None);
        } else if header[MODE_AT] != WRITE_AHEAD {
            return self.journal.check_unused().map(|()| None);
        }
        let is_torn = self.journal.check_frames()?;
        let end = self.get(COMMIT.0, COMMIT.1);
        self.commit.set(end.as_ref().ok().copied().flatten());
        let marked = CommitMark::find(&self.connection).ok().and_then(|mark| mark.read(&self.file));
        match (end, marked) {
            (Ok(Some(end)), Some(marked)) => self.journal.check_end(end, marked, is_torn),
            (Ok(None), _) if format == 1 => self.journal.check_unmarked(),
            _ => Err(self.journal.misfit()),
        }
    }

    fn check_format(&self, tables: i32) -> Result<(), Refusal> {
        match (number(&self.connection, "PRAGMA application_id")?, number(&self.connection, "PRAGMA user_version")?) {
            (0, 0) if tables == 0 => self.is_new.set(true),
            (APPLICATION, 1..=FORMAT) => {}
            (APPLICATION, format) if format > FORMAT => {
                let why = format!("it is of format {format}, and this program reads up to {FORMAT}");
                return Err(Refusal::new(why, "update plugsync"));
            }
            _ => return Err(Refusal::foreign()),
        }
        Ok(())
    }

    pub(super) fn is_new(&self) -> bool {
        self.is_new.get()
    }

    pub(super) fn create(&self) -> Result<(), Refusal> {
        self.is_new.set(false);
        Ok(self.connection.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};
             CREATE TABLE records (section TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
                 checksum INTEGER NOT NULL, PRIMARY KEY (section, key)) WITHOUT ROWID;
             CREATE TABLE digest (value INTEGER NOT NULL); INSERT INTO digest VALUES (0)"
        ))?)
    }

    /// Readies a file that has been read for many small transactions, in a run of their own and in the newest format.
    pub(super) fn accept(&mut self) -> Result<(), Refusal> {
        if let Some(warning) = self.warning.take() {
            tracing::warn!("{warning}");
        }
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // This folds in the journal of a crash, so that the next transaction goes to the file itself.
        self.connection.pragma_update(None, "journal_mode", "DELETE")?;
        let first = Commit { run: self.connection.query_row("SELECT random()", [], |row| row.get(0))?, count: 0 };
        self.commit.set(Some(first));
        let mark = self.transaction(|| {
            self.connection.pragma_update(None, "user_version", FORMAT)?;
            Ok(CommitMark::create(&self.connection, first)?)
        })?;
        if mark.read(&self.file) != Some(first) {
            return Err(Refusal::damaged("its pages are not laid out as plugsync left them"));
        }
        self.mark = Some(mark);
        self.journal.provide();
        self.connection.pragma_update(None, "journal_mode", "WAL")?;
        // This opens the journal, so that it is removed again even if nothing is written.
        Ok(self.connection.query_row("SELECT count(*) FROM digest", [], |_| Ok(()))?)
    }

    pub(super) fn transaction<T>(&self, work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        let transaction = self.connection.unchecked_transaction()?;
        self.change.set(0);
        let result = work()?;
        let commit = self.commit.get().map(|last| Commit { count: last.count.saturating_add(1), ..last });
        if let Some(commit) = &commit {
            self.put(COMMIT.0, COMMIT.1, commit)?;
        }
        let mut statement = self.connection.prepare_cached("UPDATE digest SET value = (value | ?1) & ~(value & ?1)")?;
        statement.execute([self.change.get()])?;
        transaction.commit()?;
        self.commit.set(commit);
        if let Some((mark, commit)) = self.mark.zip(commit) {
            mark.write(&self.file, commit).map_err(Refusal::failing_disk)?;
        }
        Ok(result)
    }

    pub(super) fn put(&self, section: &str, key: &str, value: &impl Serialize) -> Result<(), Refusal> {
        let value = serde_json::to_string(value).map_err(Refusal::damaged)?;
        let sum = checksum([section, key, &value]);
        self.account_for(section, key, sum)?;
        let mut statement = self.connection.prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")?;
        Ok(_ = statement.execute((section, key, &value, sum))?)
    }

    pub(super) fn remove(&self, section: &str, key: &str) -> Result<(), Refusal> {
        self.account_for(section, key, 0)?;
        let mut statement = self.connection.prepare_cached("DELETE FROM records WHERE section = ? AND key = ?")?;
        Ok(_ = statement.execute([section, key])?)
    }

    fn account_for(&self, section: &str, key: &str, new: i64) -> Result<(), Refusal> {
        let query = "SELECT checksum FROM records WHERE section = ? AND key = ?";
        let old = self.connection.prepare_cached(query)?.query_row([section, key], |row| row.get(0)).optional()?;
        self.change.update(|change| change ^ old.unwrap_or(0i64) ^ new);
        Ok(())
    }

    pub(super) fn get<T: DeserializeOwned>(&self, section: &str, key: &str) -> Result<Option<T>, Refusal> {
        let mut found = None;
        self.select("WHERE section = ? AND key = ?", [section, key], |_, text| {
            parse(text).map(|value| found = Some(value))
        })?;
        Ok(found)
    }

    pub(super) fn each<T: DeserializeOwned>(
        &self,
        section: &str,
        mut take: impl FnMut(&str, T) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.select("WHERE section = ?", [section], |key, text| take(key, parse(text)?))
    }

    /// Checks every record, even one whose section or key is so damaged that nothing would ask for it.
    pub(super) fn verify(&self) -> Result<(), Refusal> {
        if self.is_new() {
            return Ok(());
        }
        self.select("", [], |_, _| Ok(()))?;
        let mut statement =
            self.connection.prepare("SELECT checksum FROM records UNION ALL SELECT value FROM digest")?;
        match statement.query_map([], |row| row.get(0))?.try_fold(0, |all, it| it.map(|it: i64| all ^ it))? {
            0 => Ok(()),
            _ => Err(Refusal::damaged("records are missing, or are of different times")),
        }
    }

    fn select(
        &self,
        filter: &str,
        values: impl Params,
        mut take: impl FnMut(&str, &str) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        if self.is_new() {
            return Ok(());
        }
        let mut statement =
            self.connection.prepare(&format!("SELECT section, key, value, checksum FROM records {filter}"))?;
        let mut rows = statement.query(values)?;
        while let Some(row) = rows.next()? {
            let (section, key, value, sum): (String, String, String, i64) = row.try_into()?;
            if sum != checksum([&section, &key, &value]) {
                return Err(Refusal::damaged(format!("the record {key:?} of {section:?} fails its checksum")));
            }
            take(&key, &value)?;
        }
        Ok(())
    }
}

impl Drop for Database {
    /// Folds the journal in, and marks the file as whole by itself.
    fn drop(&mut self) {
        if self.mark.is_some() && self.connection.pragma_update(None, "journal_mode", "DELETE").is_err() {
            self.journal.provide();
        }
    }
}

fn number(connection: &Connection, query: &str) -> rusqlite::Result<i32> {
    connection.query_row(query, [], |row| row.get(0))
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    serde_json::from_str(text).map_err(Refusal::damaged)
}

fn checksum(parts: [&str; 3]) -> i64 {
    let mut hash = Xxh3::new();
    parts.iter().flat_map(|part| [part.as_bytes(), b"\0"]).for_each(|bytes| hash.update(bytes));
    hash.digest().cast_signed()
}
