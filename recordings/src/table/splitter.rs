//! Splits rows into cells.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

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
    /// A reader and its output. They are costly to make, and most files have no quotes.
    for_quotes: Option<(Reader, Vec<u8>)>,
}

impl Splitter {
    pub(super) fn new(separator: Separator) -> Self {
        Self { separator, for_quotes: None }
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
    fn split_plain<'t>(&self, text: &'t str, record: &mut Record) -> Option<&'t str> {
        record.clear();
        let (separator, mut start, mut end) = (self.separator.byte(), 0, text.len());
        for (place, byte) in text.bytes().enumerate() {
            if byte == separator {
                record.spans.push(start..place);
                start = place + 1;
            } else if byte == b'\n' {
                end = place;
                break;
            } else if byte == b'"' {
                return None;
            }
        }
        let line = text[..end].trim_end_matches('\r');
        record.spans.push(start..line.len());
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
