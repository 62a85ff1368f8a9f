//! Streams the rows of a table, one in memory at a time.

use csv::StringRecord;

use super::Separator;
use crate::ReadError;
use crate::error::quote;
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};

pub(crate) struct Rows<'a> {
    text: &'a str,
    separator: Separator,
    lines_above: usize,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
}

pub(crate) struct Row<'a> {
    pub(crate) line: usize,
    /// The row as it stands in the file, with its line end.
    pub(crate) text: &'a str,
    record: &'a StringRecord,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, separator: Separator, lines_above: usize) -> Self {
        Self { text, separator, lines_above, reader: separator.reader(text.as_bytes()), record: StringRecord::new() }
    }

    pub(crate) fn next_row(&mut self) -> Result<Option<Row<'_>>, ReadError> {
        let start = self.reader.position().clone();
        let unreadable = |error: csv::Error| ReadError::new(error.to_string(), "save the file as CSV, in UTF-8");
        if !self.reader.read_record(&mut self.record).map_err(unreadable)? {
            return Ok(None);
        }
        if self.separator == Separator::Spaces && self.record.iter().any(|cell| cell.trim().is_empty()) {
            self.record = self.record.iter().filter(|cell| !cell.trim().is_empty()).collect();
        }
        // The reader's position lies before the empty lines that it skips.
        let consumed = self.text.get(start.byte() as usize..self.reader.position().byte() as usize).unwrap_or("");
        let text = consumed.trim_start_matches('\n');
        let line = self.lines_above + start.line() as usize + (consumed.len() - text.len());
        let row = Row { line, text, record: &self.record };
        row.check()?;
        Ok(Some(row))
    }
}

impl Row<'_> {
    /// The cell in `column`, which is empty past the end of the row.
    pub(crate) fn cell(&self, column: usize) -> &str {
        self.record.get(column).map_or("", clean)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(clean)
    }

    pub(crate) fn width(&self) -> usize {
        self.record.len()
    }

    pub(crate) fn is_comment(&self) -> bool {
        self.text.trim_start().starts_with('#')
    }

    pub(crate) fn spans_lines(&self) -> bool {
        self.text.trim_end().contains('\n')
    }

    fn check(&self) -> Result<(), ReadError> {
        if self.spans_lines() && (self.text.len() > MAX_LINE_BYTES || self.text.matches('"').count() % 2 == 1) {
            let message = format!("a quotation mark is not closed in {}", quote(self.text));
            return Err(ReadError::new(message, "close it or remove it").at(self.line));
        }
        check_width(self.width()).map_err(|error| error.at(self.line))
    }
}

pub(super) fn check_width(width: usize) -> Result<(), ReadError> {
    if width <= MAX_COLUMNS {
        return Ok(());
    }
    let message = format!("there are {width} columns, and the limit is {MAX_COLUMNS}");
    Err(ReadError::new(message, "keep only the columns that you need"))
}

/// Trims a cell of spaces, of the quotes that a space before them left in place, and of a joined file's BOM.
pub(super) fn clean(cell: &str) -> &str {
    let is_bare = |byte: &u8| byte.is_ascii_graphic() && *byte != b'"';
    if cell.as_bytes().first().is_some_and(is_bare) && cell.as_bytes().last().is_some_and(is_bare) {
        return cell;
    }
    let cell = cell.trim().trim_start_matches('\u{FEFF}');
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}
