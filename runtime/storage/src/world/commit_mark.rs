//! The world's own file says how far its write-ahead log has got, which the log cannot be trusted to say of itself.
//!
//! Each transaction holds its [`Commit`]. Once it is durable, and before anyone is told so, the same is written to the
//! world's file. A log that is empty, old, cut short or another world's then ends on another commit than that mark.
//!
//! Through SQLite that write would go to the log too. So the mark is the blob in a table of one row, and is overwritten
//! in place. The file stays a valid database, and no checkpoint touches that page, since no logged transaction writes it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const BYTES: usize = 24;

/// Names one transaction among those of all worlds.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Commit {
    /// A random number for each time that a world is opened.
    pub(super) run: i64,
    /// How many transactions that run has had.
    pub(super) count: u64,
}

impl Commit {
    fn to_bytes(self) -> Vec<u8> {
        let fields = [self.run.to_be_bytes(), self.count.to_be_bytes()].concat();
        [&fields[..], &xxh3_64(&fields).to_be_bytes()].concat()
    }
}

/// Where the mark is in the file.
#[derive(Clone, Copy)]
pub(super) struct CommitMark(u64);

impl CommitMark {
    /// Makes the mark anew, within a transaction that does not go through the log.
    pub(super) fn create(connection: &Connection, commit: Commit) -> rusqlite::Result<Self> {
        connection.execute_batch("CREATE TABLE IF NOT EXISTS commit_mark (value BLOB); DELETE FROM commit_mark")?;
        connection.execute("INSERT INTO commit_mark VALUES (?)", [commit.to_bytes()])?;
        Self::find(connection)
    }

    /// SQLite fills a page from its end, so that is where the only value of a table's only page is.
    pub(super) fn find(connection: &Connection) -> rusqlite::Result<Self> {
        let query = "SELECT rootpage * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'commit_mark'";
        let end: i64 = connection.query_row(query, [], |row| row.get(0))?;
        Ok(Self(end.unsigned_abs().saturating_sub(BYTES as u64)))
    }

    /// `None` if no intact mark is there.
    pub(super) fn read(self, mut file: &File) -> Option<Commit> {
        let mut fields = [[0; 8]; BYTES / 8];
        file.seek(SeekFrom::Start(self.0)).and_then(|_| file.read_exact(fields.as_flattened_mut())).ok()?;
        let commit = Commit { run: i64::from_be_bytes(fields[0]), count: u64::from_be_bytes(fields[1]) };
        (commit.to_bytes() == fields.as_flattened()).then_some(commit)
    }

    pub(super) fn write(self, mut file: &File, commit: Commit) -> io::Result<()> {
        file.seek(SeekFrom::Start(self.0))?;
        file.write_all(&commit.to_bytes())?;
        file.sync_data()
    }
}
