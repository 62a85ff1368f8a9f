//! A mark in the world's main file that records the last transaction in the write-ahead log. The log alone cannot show
//! whether it is complete.
//!
//! Each transaction stores its [`CommitId`]. Once the transaction is durable, and before anyone is told so, the id is
//! also written to the mark. So a log that is empty, old, cut short or from another world ends on a different id.
//!
//! If the mark were written through SQLite, it would go to the log too. So the mark is the blob in a table of one row,
//! and its bytes are overwritten directly in the file. The file stays a valid database. No checkpoint touches the mark's
//! page, since no logged transaction writes that page.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const BYTES: usize = 24;

/// Identifies one transaction among those of all worlds.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct CommitId {
    /// A random number that is drawn each time a world is opened.
    pub(super) run: i64,
    /// How many transactions the run has had.
    pub(super) count: u64,
}

impl CommitId {
    fn to_bytes(self) -> Vec<u8> {
        let fields = [self.run.to_be_bytes(), self.count.to_be_bytes()].concat();
        [&fields[..], &xxh3_64(&fields).to_be_bytes()].concat()
    }
}

/// The mark's offset in the file.
#[derive(Clone, Copy)]
pub(super) struct CommitMark(u64);

impl CommitMark {
    /// Creates or replaces the mark. Call this within a transaction that does not go through the write-ahead log.
    pub(super) fn create(connection: &Connection, commit: CommitId) -> rusqlite::Result<Self> {
        connection.execute_batch("CREATE TABLE IF NOT EXISTS commit_mark (value BLOB); DELETE FROM commit_mark")?;
        connection.execute("INSERT INTO commit_mark VALUES (?)", [commit.to_bytes()])?;
        Self::find(connection)
    }

    /// Locates the mark. SQLite fills a page from its end, so the table's only value is at the end of its only page.
    pub(super) fn find(connection: &Connection) -> rusqlite::Result<Self> {
        let query = "SELECT rootpage * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'commit_mark'";
        let end: i64 = connection.query_row(query, [], |row| row.get(0))?;
        Ok(Self(end.unsigned_abs().saturating_sub(BYTES as u64)))
    }

    /// `None` if no intact mark is there.
    pub(super) fn read(self, mut file: &File) -> Option<CommitId> {
        let mut fields = [[0; 8]; BYTES / 8];
        file.seek(SeekFrom::Start(self.0)).and_then(|_| file.read_exact(fields.as_flattened_mut())).ok()?;
        let commit = CommitId { run: i64::from_be_bytes(fields[0]), count: u64::from_be_bytes(fields[1]) };
        (commit.to_bytes() == fields.as_flattened()).then_some(commit)
    }

    pub(super) fn write(self, mut file: &File, commit: CommitId) -> io::Result<()> {
        file.seek(SeekFrom::Start(self.0))?;
        file.write_all(&commit.to_bytes())?;
        file.sync_data()
    }
}
