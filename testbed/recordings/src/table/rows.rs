//! Streams the rows of a table, a few in memory at a time.

use std::ops::ControlFlow;

use csv::{ByteRecord, StringRecord};

use super::batches::RowWriter;
use super::vectors::VectorColumns;
use super::{Separator, splitter};
use crate::ReadError;
use crate::error::quote;
use crate::limits::{MAX_COLUMNS, MAX_LINE_BYTES};
use crate::warnings::Oddity;

/// What a visitor makes of a row: go on, stop with a result, or refuse the file.
pub(crate) type Visit<T> = Result<ControlFlow<T>, ReadError>;

pub(crate) struct Row<'a> {
    pub(crate) line: usize,
    /// The row as it stands in the file, with its line end.
    pub(crate) text: &'a str,
    /// What was odd in splitting it.
    pub(crate) oddity: Option<Oddity>,
    /// A text that has its cells, one after the other.
    pub(super) cells: &'a str,
    /// Where in that its first cell starts, and where each ends.
    pub(super) bounds: &'a [u32],
}

impl<'a> Row<'a> {
    /// The cell in `column`, which is empty past the end of the row.
    #[inline]
    pub(crate) fn cell(&self, column: usize) -> &'a str {
        let Some(&[start, end]) = self.bounds.get(column..column + 2) else { return "" };
        splitter::clean(self.cells.get(start as usize..end as usize).unwrap_or_default())
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub(crate) fn width(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(crate) fn is_comment(&self) -> bool {
        self.text.as_bytes().trim_ascii_start().first() == Some(&b'#')
    }
}

/// Splits the rows of a text that starts on `line`.
pub(super) fn split<'t>(
    text: &'t str,
    first_line: usize,
    separator: Separator,
    vectors: &VectorColumns,
    rows: &mut RowWriter<'_, 't>,
) -> Result<(), ReadError> {
    let (mut reader, mut plain, mut pieces) =
        (splitter::reader(text, separator), ByteRecord::new(), StringRecord::new());
    let is_plain = separator != Separator::Spaces && vectors.added_columns() == 0;
    loop {
        let start = reader.position().clone();
        // The text is in memory and is UTF-8, so the reader can only come to its end.
        let has_row = if is_plain { reader.read_byte_record(&mut plain) } else { reader.read_record(&mut pieces) };
        if !has_row.unwrap_or(false) {
            return Ok(());
        }
        if is_plain {
            rows.push_record(&plain);
        } else {
            let mut columns = 0..;
            splitter::for_each_cell(&pieces, separator, |cell| {
                vectors.spread(columns.next().unwrap_or(0), cell, |part| rows.push_cell(part));
            });
        }
        // The reader passes over empty lines in front of a row.
        let passed = text.get(start.byte() as usize..reader.position().byte() as usize).unwrap_or_default();
        let row = &passed[passed.bytes().take_while(|byte| *byte == b'\n').count()..];
        let (empty_lines, line_ends) = (passed.len() - row.len(), (reader.position().line() - start.line()) as usize);
        let line = first_line + start.line() as usize - 1 + empty_lines;
        let has_breaks = line_ends > empty_lines + usize::from(row.ends_with('\n'));
        if has_breaks && (row.len() > MAX_LINE_BYTES || row.matches('"').count() % 2 == 1) {
            let message = format!("a quotation mark is not closed in {}", quote(row));
            return Err(ReadError::new(message, "close it or remove it").at(line));
        }
        check_width(rows.width()).map_err(|error| error.at(line))?;
        if !rows.end_row(line, row, has_breaks.then_some(Oddity::SeveralLines)) {
            return Ok(());
        }
    }
}

#[inline]
pub(super) fn check_width(width: usize) -> Result<(), ReadError> {
    if width <= MAX_COLUMNS {
        return Ok(());
    }
    let message = format!("there are {width} columns, and the limit is {MAX_COLUMNS}");
    Err(ReadError::new(message, "keep only the columns that you need"))
}
