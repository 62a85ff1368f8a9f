//! Reads a log's entries, up to its end or to where it was cut off.

use std::fmt::Display;
use std::io::{BufRead, Read};
use std::path::Path;

use plugsync_workspace_model::{Problem, Time};
use xxhash_rust::xxh3::xxh3_64;

use super::entry::{FORMAT, LogEntry, LoggedGame, MAGIC};

/// Ten times the length of the snapshot of a full store.
const MAX_LINE_BYTES: u64 = 2 << 30;
const MAX_FIRST_LINE_BYTES: u64 = 64;

pub(super) struct LogReader<'p, R> {
    path: &'p Path,
    source: R,
    line: Vec<u8>,
    lines: usize,
    /// The first and the latest time among the entries read so far.
    span: Option<(Time, Time)>,
}

impl<'p, R: BufRead> LogReader<'p, R> {
    /// Reads the first line and the first entry.
    pub(super) fn open(path: &'p Path, source: R) -> Result<(Self, LoggedGame), Problem> {
        let mut reader = Self { path, source, line: Vec::new(), lines: 0, span: None };
        reader.read_line(MAX_FIRST_LINE_BYTES)?;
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
            Some(LogEntry::Game(game)) => Ok((reader, game)),
            _ => refuse("is cut off before its game began".into(), "give another log"),
        }
    }

    /// The next entry, or `None` at the end. A bad checksum on the last line means that a crash cut the log off there,
    /// so it counts as the end.
    pub(super) fn next(&mut self) -> Result<Option<LogEntry>, Problem> {
        self.read_nonblank_line()?;
        let parts = self.line.trim_ascii_end().split_at_checked(17);
        let Some((_, json)) = parts.filter(|(sum, json)| *sum == format!("{:016x} ", xxh3_64(json)).as_bytes()) else {
            let bad_line = self.lines;
            self.read_nonblank_line()?;
            self.lines = bad_line;
            return if self.line.is_empty() { Ok(None) } else { Err(self.damaged("it fails its checksum")) };
        };
        let entry: LogEntry = serde_json::from_slice(json).map_err(|error| self.damaged(error))?;
        if let Some(time) = entry.time() {
            self.span = Some((self.span.map_or(time, |(first, _)| first), time));
        }
        Ok(Some(entry))
    }

    /// The time from the session's start to the latest entry read.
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

    /// Reads the next line that is not blank. Afterwards, `line` is empty only at the end of the file.
    fn read_nonblank_line(&mut self) -> Result<(), Problem> {
        loop {
            self.read_line(MAX_LINE_BYTES)?;
            if self.line.is_empty() || !self.line.trim_ascii().is_empty() {
                return Ok(());
            }
        }
    }

    fn read_line(&mut self, max_bytes: u64) -> Result<(), Problem> {
        self.line.clear();
        self.lines += 1;
        let read = self.source.by_ref().take(max_bytes).read_until(b'\n', &mut self.line);
        read.map(drop).map_err(|error| unreadable(self.path, error))
    }
}

pub(super) fn unreadable(path: &Path, error: impl Display) -> Problem {
    Problem::new(format!("cannot read {}: {error}", path.display()), "check the path")
}
