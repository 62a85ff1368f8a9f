//! Splits rows into cells.

use std::mem;
use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};
use memchr::memchr2;

use super::Separator;
use crate::limits::MAX_LINE_BYTES;

/// An unclosed quote is followed only until its row is sure to be past the limit.
const MAX_QUOTED_BYTES: usize = MAX_LINE_BYTES + char::MAX_LEN_UTF8;

/// The cells of one row. It is filled again for each, so that rows cost no allocation.
#[derive(Default)]
pub(super) struct Record {
    text: String,
    spans: Vec<Range<usize>>,
}

impl Record {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
    }

    pub(super) fn push(&mut self, cell: &str) {
        self.spans.push(self.text.len()..self.text.len() + cell.len());
        self.text.push_str(cell);
    }

    pub(super) fn width(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub(super) fn cell(&self, column: usize) -> &str {
        self.spans.get(column).map_or("", |span| clean(&self.text[span.clone()]))
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column))
    }
}

pub(super) struct Splitter {
    separator: Separator,
    /// Room for where the cells of a line end.
    ends: Vec<usize>,
    /// A reader and its output. They are costly to make, and most files have no quotes.
    for_quotes: Option<(Reader, Vec<u8>)>,
}

impl Splitter {
    pub(super) fn new(separator: Separator) -> Self {
        Self { separator, ends: Vec::new(), for_quotes: None }
    }

    /// Splits a line alone, so that a stray quote in a title cannot swallow the header.
    pub(super) fn split_line(&mut self, line: &str) -> Vec<String> {
        let mut record = Record::default();
        self.split(line, &mut record);
        record.cells().map(String::from).collect()
    }

    /// Splits the first row of `text`. Returns that row with its line end, and the number of line breaks inside it.
    pub(super) fn split<'t>(&mut self, text: &'t str, record: &mut Record) -> (&'t str, usize) {
        let (row, breaks) = match self.split_plain(text, record) {
            Some(row) => (row, 0),
            None => {
                let row = self.split_quoted(text, record);
                (row, row.strip_suffix('\n').unwrap_or(row).matches('\n').count())
            }
        };
        if self.separator == Separator::Spaces {
            record.spans.retain(|span| !record.text[span.clone()].trim().is_empty());
        }
        (row, breaks)
    }

    /// Gives up at a quote. Without one, a row needs no state machine, and this is several times as fast.
    fn split_plain<'t>(&mut self, text: &'t str, record: &mut Record) -> Option<&'t str> {
        let end = memchr2(b'\n', b'"', text.as_bytes()).unwrap_or(text.len());
        if text.as_bytes().get(end) == Some(&b'"') {
            return None;
        }
        let (line, separator) = (text[..end].trim_end_matches('\r'), self.separator.byte());
        self.ends.resize(self.ends.len().max(line.len() + 1), 0);
        // A branch on each byte would be guessed wrong at the end of most cells.
        let mut last = 0;
        for (place, byte) in line.bytes().enumerate() {
            self.ends[last] = place;
            last += usize::from(byte == separator);
        }
        self.ends[last] = line.len();
        let mut start = 0;
        record.clear();
        record.spans.extend(self.ends[..=last].iter().map(|&end| mem::replace(&mut start, end + 1)..end));
        record.text.push_str(line);
        Some(&text[..text.len().min(end + 1)])
    }

    fn split_quoted<'t>(&mut self, text: &'t str, record: &mut Record) -> &'t str {
        let (reader, cell) = self.for_quotes.get_or_insert_with(|| {
            // Rows end at LF alone. A CR before it is trimmed with the cell.
            let mut builder = ReaderBuilder::new();
            builder.delimiter(self.separator.byte()).terminator(Terminator::Any(b'\n'));
            (builder.build(), vec![0; MAX_QUOTED_BYTES + 1])
        });
        record.clear();
        reader.reset();
        let text = &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)];
        let (mut read, mut filled) = (0, 0);
        loop {
            let (outcome, taken, written) = reader.read_field(&text.as_bytes()[read..], &mut cell[filled..]);
            (read, filled) = (read + taken, filled + written);
            match outcome {
                ReadFieldResult::InputEmpty => continue,
                ReadFieldResult::Field { .. } => record.push(&String::from_utf8_lossy(&cell[..filled])),
                ReadFieldResult::OutputFull | ReadFieldResult::End => {}
            }
            if outcome != (ReadFieldResult::Field { record_end: false }) {
                return &text[..text.ceil_char_boundary(read)];
            }
            filled = 0;
        }
    }
}

/// Trims a cell of spaces, of the quotes that a space before them left in place, and of a joined file's BOM.
#[inline]
fn clean(cell: &str) -> &str {
    let is_bare = |byte: &u8| byte.is_ascii_graphic() && *byte != b'"';
    if cell.as_bytes().first().is_some_and(is_bare) && cell.as_bytes().last().is_some_and(is_bare) {
        return cell;
    }
    trim(cell)
}

fn trim(cell: &str) -> &str {
    let cell = cell.trim().trim_start_matches('\u{FEFF}');
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}
