//! The file format of a journal: a heading line, followed by append-only records.
//!
//! A record consists of four little-endian `u64` (cell, replication, body length and frames length), the body, rows of
//! `frames.csv`, and the XXH3 of all those bytes. The first record's body is the header, which identifies the run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use plugsync_workspace_model::document::Diagnostic;
use xxhash_rust::xxh3::Xxh3;

use crate::frames::StoredFrames;

const HEADING: &[u8] = b"plugsync journal, version 2\n";
/// Format 1 has the same record layout.
const HEADING_OF_FORMAT_1: &[u8] = b"plugsync journal, version 1\n";
const PREFIX_BYTES: u64 = 32;
const CHECKSUM_BYTES: u64 = 8;

/// Identifies the trial that a record holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TrialKey {
    pub(super) cell: usize,
    pub(super) replication: usize,
}

/// The byte ranges of a record's two parts in the file.
#[derive(Debug, Clone, Default)]
struct RecordExtent {
    body: Range<u64>,
    frames: Range<u64>,
}

#[derive(Debug)]
pub(super) struct RecordFile {
    file: File,
    records: BTreeMap<TrialKey, RecordExtent>,
    /// The offset at which the last valid record ends.
    end: u64,
}

impl RecordFile {
    /// Truncates a file, and writes the heading and the header record.
    pub(super) fn create(mut file: File, header: &[u8]) -> io::Result<Self> {
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(HEADING)?;
        let mut record_file = Self { file, records: BTreeMap::new(), end: HEADING.len() as u64 };
        record_file.write(TrialKey::default(), header, io::empty().take(0))?;
        Ok(record_file)
    }

    /// Indexes a file up to its first invalid record, and returns the header too. `None` if the file ends before the
    /// header does.
    pub(super) fn open(file: &File) -> io::Result<Option<(Self, Vec<u8>)>> {
        let (mut reader, mut heading) = (BufReader::new(file), Vec::new());
        reader.rewind()?;
        reader.by_ref().take(HEADING.len() as u64).read_to_end(&mut heading)?;
        if ![HEADING, HEADING_OF_FORMAT_1].iter().any(|known| known.starts_with(&heading)) {
            return Err(io::Error::other("it is not a journal, or is from a later plugsync"));
        }
        let mut record_file = Self { file: file.try_clone()?, records: BTreeMap::new(), end: HEADING.len() as u64 };
        let mut header = None;
        while let Some((key, extent)) = read_record(&mut reader, record_file.end)? {
            record_file.end = extent.frames.end + CHECKSUM_BYTES;
            if header.is_none() {
                header = Some(extent.body);
            } else {
                record_file.records.insert(key, extent);
            }
        }
        header.map(|header| Ok((record_file, read(file, &header)?))).transpose()
    }

    /// Whether the file ends exactly at the last valid record.
    pub(super) fn is_complete(&self) -> io::Result<bool> {
        Ok(self.file.metadata()?.len() == self.end)
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Discards everything after `end`, which must be the end of a record.
    pub(super) fn truncate(&mut self, end: u64) -> io::Result<()> {
        self.records.retain(|_, extent| extent.body.start < end);
        self.end = end;
        self.file.set_len(end)
    }

    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    pub(super) fn has(&self, key: TrialKey) -> bool {
        self.records.contains_key(&key)
    }

    pub(super) fn body(&self, key: TrialKey) -> io::Result<Option<Vec<u8>>> {
        self.records.get(&key).map(|extent| read(&self.file, &extent.body)).transpose()
    }

    pub(super) fn frames(&self) -> io::Result<StoredFrames> {
        Ok(StoredFrames::new(self.file.try_clone()?, self.records.values().map(|it| it.frames.clone()).collect()))
    }

    pub(super) fn append(&mut self, key: TrialKey, body: &[u8], frames: Option<&File>) -> io::Result<()> {
        let extent = match frames {
            Some(file) => self.write(key, body, part(file, &(0..file.metadata()?.len()))?),
            None => self.write(key, body, io::empty().take(0)),
        };
        self.records.insert(key, extent?);
        Ok(())
    }

    /// Appends the records of another file, in the order of their keys.
    pub(super) fn append_all(&mut self, other: &Self) -> io::Result<()> {
        for (key, RecordExtent { body, frames }) in &other.records {
            let body = read(&other.file, body)?;
            let extent = self.write(*key, &body, part(&other.file, frames)?)?;
            self.records.insert(*key, extent);
        }
        Ok(())
    }

    fn write(&mut self, key: TrialKey, body: &[u8], mut frames: io::Take<impl Read>) -> io::Result<RecordExtent> {
        let prefix = [key.cell as u64, key.replication as u64, body.len() as u64, frames.limit()];
        let extent = RecordExtent::at(self.end, prefix[2], prefix[3]).ok_or(io::ErrorKind::FileTooLarge)?;
        self.file.seek(SeekFrom::Start(self.end))?;
        let mut out = ChecksumWriter { inner: BufWriter::new(&self.file), sum: Xxh3::new() };
        out.write_all(prefix.map(u64::to_le_bytes).as_flattened())?;
        out.write_all(body)?;
        io::copy(&mut frames, &mut out)?;
        out.inner.write_all(&out.sum.digest().to_le_bytes())?;
        out.flush()?;
        self.end = extent.frames.end + CHECKSUM_BYTES;
        Ok(extent)
    }
}

impl RecordExtent {
    fn at(start: u64, body: u64, frames: u64) -> Option<Self> {
        let body = start + PREFIX_BYTES..(start + PREFIX_BYTES).checked_add(body)?;
        Some(Self { frames: body.end..body.end.checked_add(frames)?, body })
    }
}

/// `None` at the end of the file, and for a record that is truncated or corrupt.
fn read_record(reader: &mut impl Read, start: u64) -> io::Result<Option<(TrialKey, RecordExtent)>> {
    let mut checksum = ChecksumWriter { inner: io::sink(), sum: Xxh3::new() };
    let Some(prefix) = read_words::<4>(reader)? else { return Ok(None) };
    let [cell, replication, body, frames] = prefix.map(u64::from_le_bytes);
    let Some(extent) = RecordExtent::at(start, body, frames) else { return Ok(None) };
    checksum.write_all(prefix.as_flattened())?;
    io::copy(&mut reader.take(body + frames), &mut checksum)?;
    let is_valid = read_words(reader)? == Some([checksum.sum.digest().to_le_bytes()]);
    Ok(is_valid.then_some((TrialKey { cell: cell as usize, replication: replication as usize }, extent)))
}

fn read_words<const N: usize>(reader: &mut impl Read) -> io::Result<Option<[[u8; 8]; N]>> {
    let mut words = [[0; 8]; N];
    match reader.read_exact(words.as_flattened_mut()) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        outcome => outcome.map(|()| Some(words)),
    }
}

fn part<'f>(mut file: &'f File, range: &Range<u64>) -> io::Result<io::Take<&'f File>> {
    file.seek(SeekFrom::Start(range.start))?;
    Ok(file.take(range.end - range.start))
}

fn read(file: &File, range: &Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    part(file, range)?.read_exact(&mut bytes).map(|()| bytes)
}

/// A writer that computes the checksum of the bytes that pass through it.
struct ChecksumWriter<W> {
    inner: W,
    sum: Xxh3,
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|written| self.sum.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

pub(super) fn storage_error(error: io::Error) -> Diagnostic {
    Diagnostic::new(
        format!("cannot store the trials: {error}"),
        "free some space, and repeat the command, which goes on from here",
    )
}
