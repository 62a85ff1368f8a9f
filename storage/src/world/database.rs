//! The SQLite file: one table of JSON records, each with a checksum, since SQLite only checks its own structure.

use std::cell::Cell;
use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, Params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

/// "plgs", which tells our files from other databases.
const APPLICATION: i32 = 0x706c_6773;
const FORMAT: i32 = 1;

/// Why the file cannot be used, and what to do.
pub(super) struct Refusal {
    pub(super) why: String,
    pub(super) help: String,
}

impl Refusal {
    pub(super) fn new(why: impl Into<String>, help: impl Into<String>) -> Self {
        Self { why: why.into(), help: help.into() }
    }

    pub(super) fn damaged(how: impl Display) -> Self {
        Self::new(format!("it is damaged ({how})"), "restore a backup, or name another file for a new world")
    }

    fn foreign() -> Self {
        Self::new("it is no stored world of plugsync", "name another file")
    }

    fn read_only() -> Self {
        Self::new("it, its folder or its disk is read-only", "allow writing there, or copy it elsewhere")
    }
}

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                Self::new("it is in use by another server or program", "stop that first")
            }
            Some(ErrorCode::NotADatabase) => Self::foreign(),
            Some(ErrorCode::ReadOnly) => Self::read_only(),
            Some(ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                Self::new("no file can be written there", "check that its folder exists, and is not read-only")
            }
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Self::new(
                format!("its disk is full or failing ({error})"),
                "free some space and start again, which resumes from the last complete write",
            ),
            _ => Self::damaged(error),
        }
    }
}

pub(super) struct Database {
    connection: Connection,
    is_new: Cell<bool>,
}

impl Database {
    /// Locks and checks the file, and changes nothing in it.
    pub(super) fn open(path: &Path) -> Result<Self, Refusal> {
        match path.metadata() {
            Ok(found) if !found.is_file() => return Err(Refusal::new("it is not a file", "name a file in a folder")),
            // A privileged user could write it all the same, but whoever marked it so meant otherwise.
            Ok(found) if found.permissions().readonly() => return Err(Refusal::read_only()),
            _ => {}
        }
        // As an absolute path, a name such as `:memory:` is only a name.
        let path = std::path::absolute(path).map_err(|error| Refusal::new(error.to_string(), "name a file"))?;
        let has_journal =
            path.with_file_name(format!("{}-wal", path.file_name().unwrap_or_default().display())).exists();
        let connection = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
        // Closing would fold a crashed server's journal into the file, which must not happen to one that is refused.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_journal)?;
        connection.busy_timeout(Duration::ZERO)?;
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA trusted_schema = OFF",
        )?;
        if connection.is_readonly(MAIN_DB)? {
            return Err(Refusal::read_only());
        }
        let number = |query| connection.query_row(query, [], |row| row.get::<_, i32>(0));
        let tables = number("SELECT count(*) FROM sqlite_schema")?;
        let is_new = match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
            (0, 0) if tables == 0 => true,
            (APPLICATION, FORMAT) => false,
            (APPLICATION, format) if format > FORMAT => {
                let why = format!("it is of format {format}, and this program reads up to {FORMAT}");
                return Err(Refusal::new(why, "update plugsync"));
            }
            _ => return Err(Refusal::foreign()),
        };
        let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Refusal::damaged(verdict.replace('\n', " ")));
        }
        Ok(Self { connection, is_new: Cell::new(is_new) })
    }

    pub(super) fn is_new(&self) -> bool {
        self.is_new.get()
    }

    pub(super) fn create(&self) -> Result<(), Refusal> {
        self.is_new.set(false);
        Ok(self.connection.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT};
             CREATE TABLE records (section TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
                 checksum INTEGER NOT NULL, PRIMARY KEY (section, key)) WITHOUT ROWID"
        ))?)
    }

    /// Readies a file that has been read for many small transactions, each of one flush.
    pub(super) fn accept(&self) -> Result<(), Refusal> {
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        Ok(self.connection.pragma_update(None, "journal_mode", "WAL")?)
    }

    pub(super) fn transaction<T>(&self, work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
        let transaction = self.connection.unchecked_transaction()?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    pub(super) fn put(&self, section: &str, key: &str, value: &impl Serialize) -> Result<(), Refusal> {
        let value = serde_json::to_string(value).map_err(Refusal::damaged)?;
        let mut statement = self.connection.prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")?;
        Ok(_ = statement.execute((section, key, &value, checksum([section, key, &value])))?)
    }

    pub(super) fn remove(&self, section: &str, key: &str) -> Result<(), Refusal> {
        let mut statement = self.connection.prepare_cached("DELETE FROM records WHERE section = ? AND key = ?")?;
        Ok(_ = statement.execute([section, key])?)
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
        self.select("", [], |_, _| Ok(()))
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

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    serde_json::from_str(text).map_err(Refusal::damaged)
}

fn checksum(parts: [&str; 3]) -> i64 {
    let mut hash = Xxh3::new();
    parts.iter().flat_map(|part| [part.as_bytes(), b"\0"]).for_each(|bytes| hash.update(bytes));
    hash.digest().cast_signed()
}
