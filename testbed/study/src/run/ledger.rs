//! The file under a journal: a heading, and then records that are only ever appended.
//!
//! A record is four little-endian `u64` (cell, replication, and the lengths of its two parts), a body, rows of
//! `frames.csv`, and the XXH3 of all that. The first record's body says what run the others belong to.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3;

const HEADING: &[u8] = b"plugsync journal, version 2\n";
/// Its records have the same layout.
const HEADING_OF_FORMAT_1: &[u8] = b"plugsync journal, version 1\n";
const PREFIX_BYTES: u64 = 32;
const CHECKSUM_BYTES: u64 = 8;

/// Which trial a record is of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) cell: usize,
    pub(super) replication: usize,
}

/// Where a record's parts lie.
#[derive(Debug, Clone, Default)]
struct Extent {
    body: Range<u64>,
    frames: Range<u64>,
}

#[derive(Debug)]
pub(super) struct Ledger {
    file: File,
    records: BTreeMap<Key, Extent>,
    /// Where the last sound record ends.
    end: u64,
}

/// The rows of `frames.csv`, where a journal has them.
#[derive(Debug)]
pub(crate) struct Frames {
    file: File,
    parts: Vec<Range<u64>>,
}

impl Ledger {
    /// Empties a file, and starts it anew.
    pub(super) fn create(mut file: File, header: &[u8]) -> io::Result<Self> {
        file.set_len(0)?;
        file.rewind()?;
        file.write_all(HEADING)?;
        let mut ledger = Self { file, records: BTreeMap::new(), end: HEADING.len() as u64 };
        ledger.write(Key::default(), header, io::empty().take(0))?;
        Ok(ledger)
    }

    /// Reads a file as far as it is sound, and returns the first record's body too. `None` if it ends before that.
    pub(super) fn open(file: &File) -> io::Result<Option<(Self, Vec<u8>)>> {
        let (mut reader, mut heading) = (BufReader::new(file), Vec::new());
        reader.rewind()?;
        reader.by_ref().take(HEADING.len() as u64).read_to_end(&mut heading)?;
        if ![HEADING, HEADING_OF_FORMAT_1].iter().any(|known| known.starts_with(&heading)) {
            return Err(io::Error::other("it is not a journal, or is from a later plugsync"));
        }
        let mut ledger = Self { file: file.try_clone()?, records: BTreeMap::new(), end: HEADING.len() as u64 };
        let mut header = None;
        while let Some((key, extent)) = read_record(&mut reader, ledger.end)? {
            ledger.end = extent.frames.end + CHECKSUM_BYTES;
            match header {
                None => header = Some(extent.body),
                Some(_) => _ = ledger.records.insert(key, extent),
            }
        }
        header.map(|header| Ok((ledger, read(file, &header)?))).transpose()
    }

    /// Whether nothing follows the last sound record.
    pub(super) fn is_whole(&self) -> io::Result<bool> {
        Ok(self.file.metadata()?.len() == self.end)
    }

    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Forgets all after a record's end.
    pub(super) fn cut_at(&mut self, end: u64) -> io::Result<()> {
        self.records.retain(|_, extent| extent.body.start < end);
        self.end = end;
        self.file.set_len(end)
    }

    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.records.contains_key(&key)
    }

    pub(super) fn body(&self, key: Key) -> io::Result<Option<Vec<u8>>> {
        self.records.get(&key).map(|extent| read(&self.file, &extent.body)).transpose()
    }

    pub(super) fn frames(&self) -> io::Result<Frames> {
        Ok(Frames { file: self.file.try_clone()?, parts: self.records.values().map(|it| it.frames.clone()).collect() })
    }

    pub(super) fn append(&mut self, key: Key, body: &[u8], frames: Option<&File>) -> io::Result<()> {
        let extent = match frames {
            Some(file) => self.write(key, body, part(file, &(0..file.metadata()?.len()))?),
            None => self.write(key, body, io::empty().take(0)),
        };
        self.records.insert(key, extent?);
        Ok(())
    }

    /// Appends the records of another, in the order of their keys.
    pub(super) fn absorb(&mut self, other: &Self) -> io::Result<()> {
        for (key, Extent { body, frames }) in &other.records {
            let body = read(&other.file, body)?;
            let extent = self.write(*key, &body, part(&other.file, frames)?)?;
            self.records.insert(*key, extent);
        }
        Ok(())
    }

    fn write(&mut self, key: Key, body: &[u8], mut frames: io::Take<impl Read>) -> io::Result<Extent> {
        let prefix = [key.cell as u64, key.replication as u64, body.len() as u64, frames.limit()];
        let extent = Extent::at(self.end, prefix[2], prefix[3]).ok_or(io::ErrorKind::FileTooLarge)?;
        self.file.seek(SeekFrom::Start(self.end))?;
        let mut out = Summed { inner: BufWriter::new(&self.file), sum: Xxh3::new() };
        out.write_all(prefix.map(u64::to_le_bytes).as_flattened())?;
        out.write_all(body)?;
        io::copy(&mut frames, &mut out)?;
        out.inner.write_all(&out.sum.digest().to_le_bytes())?;
        out.flush()?;
        self.end = extent.frames.end + CHECKSUM_BYTES;
        Ok(extent)
    }
}

impl Extent {
    fn at(start: u64, body: u64, frames: u64) -> Option<Self> {
        let body = start + PREFIX_BYTES..(start + PREFIX_BYTES).checked_add(body)?;
        Some(Self { frames: body.end..body.end.checked_add(frames)?, body })
    }
}

impl Frames {
    pub(crate) fn copy_to(&self, out: &mut File) -> io::Result<()> {
        let mut parts = self.parts.iter().filter(|range| !range.is_empty());
        parts.try_for_each(|range| io::copy(&mut part(&self.file, range)?, out).map(drop))
    }
}

/// `None` at the end of the file, and for a record that is cut off or damaged.
fn read_record(reader: &mut impl Read, start: u64) -> io::Result<Option<(Key, Extent)>> {
    let mut summed = Summed { inner: io::sink(), sum: Xxh3::new() };
    let Some(prefix) = read_words::<4>(reader)? else { return Ok(None) };
    let [cell, replication, body, frames] = prefix.map(u64::from_le_bytes);
    let Some(extent) = Extent::at(start, body, frames) else { return Ok(None) };
    summed.write_all(prefix.as_flattened())?;
    io::copy(&mut reader.take(body + frames), &mut summed)?;
    let is_sound = read_words(reader)? == Some([summed.sum.digest().to_le_bytes()]);
    Ok(is_sound.then_some((Key { cell: cell as usize, replication: replication as usize }, extent)))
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

/// Keeps the checksum of what is written through it.
struct Summed<W> {
    inner: W,
    sum: Xxh3,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|written| self.sum.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
