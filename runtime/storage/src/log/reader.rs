//! Reads a log's entries, up to its end or to where it was cut off.

use std::fmt::Display;
use std::io::{BufRead, Read};
use std::path::Path;

use plugsync_workspace_model::{Problem, Time};
use xxhash_rust::xxh3::xxh3_64;

use super::entry::{Entry, Game};
use super::{FORMAT, MAGIC};

/// A snapshot of a full store is a tenth of this.
const MOST_LINE_BYTES: u64 = 2 << 30;
const MOST_FIRST_LINE_BYTES: u64 = 64;

pub(super) struct Reader<'p, R> {
    path: &'p Path,
    source: R,
    line: Vec<u8>,
    lines: usize,
    /// The times of the first entry that has one, and of the last so far.
    span: Option<(Time, Time)>,
}

impl<'p, R: BufRead> Reader<'p, R> {
    /// Reads the first line and the first entry.
    pub(super) fn open(path: &'p Path, source: R) -> Result<(Self, Game), Problem> {
        let mut reader = Self { path, source, line: Vec::new(), lines: 0, span: None };
        reader.read_line(MOST_FIRST_LINE_BYTES)?;
        let first = String::from_utf8_lossy(&reader.line);
        let refuse = |why: String, help| Err(Problem::new(format!("{} {why}", path.display()), help));
        match first.trim_start_matches('\u{feff}').trim_end().strip_prefix(MAGIC).map(str::parse::<u32>) {
            Some(Ok(FORMAT)) => {}
            Some(Ok(format)) => {
                return refuse(
                    format!("is of format {format}, and this program reads up to {FORMAT}"),
                    "update plugsync",
                );
            }
            _ => {
                return refuse(
                    "is no log of plugsync".into(),
                    "give a file that `plugsync serve --log` wrote, unpacked",
                );
            }
        }
        match reader.next()? {
            Some(Entry::Game(game)) => Ok((reader, game)),
            _ => refuse("is cut off before its game began".into(), "give another log"),
        }
    }

    /// `None` at the end. A last line that is unsound is where a crash has cut the log off.
    pub(super) fn next(&mut self) -> Result<Option<Entry>, Problem> {
        self.read_filled_line()?;
        let parts = self.line.trim_ascii_end().split_at_checked(17);
        let Some((_, json)) = parts.filter(|(sum, json)| *sum == format!("{:016x} ", xxh3_64(json)).as_bytes()) else {
            let unsound = self.lines;
            self.read_filled_line()?;
            self.lines = unsound;
            return if self.line.is_empty() { Ok(None) } else { Err(self.damaged("it fails its checksum")) };
        };
        let entry: Entry = serde_json::from_slice(json).map_err(|error| self.damaged(error))?;
        if let Some(time) = entry.time() {
            self.span = Some((self.span.map_or(time, |(first, _)| first), time));
        }
        Ok(Some(entry))
    }

    /// How far into the session the last entry was.
    pub(super) fn elapsed(&self) -> Time {
        self.span.map_or(Time::ZERO, |(first, last)| last - first)
    }

    pub(super) fn damaged(&self, why: impl Display) -> Problem {
        let message = format!("line {} of {} is damaged: {why}", self.lines, self.path.display());
        Problem::new(
            message,
            format!("cut the file off before that line, {:.1} s into the session", self.elapsed().secs()),
        )
    }

    /// The line is empty only at the end.
    fn read_filled_line(&mut self) -> Result<(), Problem> {
        loop {
            self.read_line(MOST_LINE_BYTES)?;
            if self.line.is_empty() || !self.line.trim_ascii().is_empty() {
                return Ok(());
            }
        }
    }

    fn read_line(&mut self, most: u64) -> Result<(), Problem> {
        self.line.clear();
        self.lines += 1;
        let read = self.source.by_ref().take(most).read_until(b'\n', &mut self.line);
        read.map(drop).map_err(|error| unreadable(self.path, error))
    }
}

pub(super) fn unreadable(path: &Path, error: impl Display) -> Problem {
    Problem::new(format!("cannot read {}: {error}", path.display()), "check the path")
}
