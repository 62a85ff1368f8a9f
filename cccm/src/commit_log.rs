//! Numbers a master's commits, and tracks how far each reader of those commits has made them safe.
//!
//! The log keeps no entries. A master hands each commit to the readers as it appends it, and each reader keeps what it
//! needs, which is usually the set of entities that it has yet to write.

use serde::{Deserialize, Serialize};

/// A commit's place in its master's log. The default is the place before the first commit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CommitIndex(u64);

/// A reader that output may have to wait for. The session log is a reader too, but nothing waits for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommitReader {
    /// The stored world.
    Disk,
    /// A second server.
    Backup,
}

/// The commit log of one copy of a store. It outlives a swap of modules.
#[derive(Debug, Default)]
pub struct CommitLog {
    head: CommitIndex,
    /// Indexed by [`CommitReader`].
    cursors: [ReaderCursor; 2],
    is_backlogged: bool,
}

#[derive(Debug, Default)]
struct ReaderCursor {
    /// The last commit that the reader must have before any output reveals it.
    required: CommitIndex,
    /// The reader has made every commit up to this one safe.
    safe: CommitIndex,
}

impl CommitLog {
    /// Adds a commit, and returns its index.
    #[inline]
    pub fn append(&mut self) -> CommitIndex {
        self.head.0 += 1;
        self.head
    }

    /// The index of the last commit.
    pub fn head(&self) -> CommitIndex {
        self.head
    }

    /// Makes all later output wait until `reader` has every commit so far.
    pub fn require(&mut self, reader: CommitReader) {
        self.require_up_to(reader, self.head);
    }

    /// Makes all later output wait until `reader` has every commit up to `index`.
    pub fn require_up_to(&mut self, reader: CommitReader, index: CommitIndex) {
        let cursor = &mut self.cursors[reader as usize];
        cursor.required = cursor.required.max(index.min(self.head));
    }

    /// Records that `reader` has made every commit up to `index` safe.
    pub fn mark_safe(&mut self, reader: CommitReader, index: CommitIndex) {
        let cursor = &mut self.cursors[reader as usize];
        cursor.safe = cursor.safe.max(index.min(self.head));
    }

    /// Whether `reader` lacks a commit that it must have.
    pub fn awaits(&self, reader: CommitReader) -> bool {
        let ReaderCursor { required, safe } = &self.cursors[reader as usize];
        safe < required
    }

    /// The commit that output depends on if it is produced now.
    pub fn last_required(&self) -> CommitIndex {
        self.cursors.iter().map(|cursor| cursor.required).max().unwrap_or_default()
    }

    /// Whether the commits up to `index` are safe with every reader that must have them.
    pub fn is_safe(&self, index: CommitIndex) -> bool {
        self.cursors.iter().all(|cursor| cursor.safe >= index.min(cursor.required))
    }

    /// Whether so much output waits for a backup that the master should produce no more.
    pub fn is_backlogged(&self) -> bool {
        self.is_backlogged
    }

    /// Lets the commit gate say whether the log [is backlogged](Self::is_backlogged).
    pub fn set_backlogged(&mut self, is_backlogged: bool) {
        self.is_backlogged = is_backlogged;
    }
}

#[cfg(test)]
mod tests {
    use super::CommitReader::{Backup, Disk};
    use super::*;

    #[test]
    fn a_commit_is_safe_once_each_reader_that_must_have_it_does() {
        let mut log = CommitLog::default();
        let trade = log.append();
        log.require(Disk);
        log.require(Backup);
        let step = log.append();
        log.require(Disk);
        log.append();
        assert_eq!(log.last_required(), step);

        log.mark_safe(Disk, trade);
        assert!(!log.is_safe(trade));
        log.mark_safe(Backup, trade);
        assert!(log.is_safe(trade) && !log.is_safe(step) && !log.awaits(Backup));
        log.mark_safe(Disk, step);
        log.mark_safe(Disk, trade);
        assert!(log.is_safe(log.head()));
    }

    #[test]
    fn a_reader_cannot_vouch_for_future_commits() {
        let mut log = CommitLog::default();
        log.mark_safe(Backup, CommitIndex(9));
        let trade = log.append();
        log.require(Backup);
        assert!(!log.is_safe(trade));
    }
}
