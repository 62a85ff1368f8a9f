//! Streams the rows of a table, a few in memory at a time.

use std::ops::ControlFlow;

use csv::StringRecord;

use super::vectors::VectorColumns;
use super::{Separator, splitter};
use crate::ReadError;
use crate::conveyor::Belt;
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
    pub(super) record: &'a StringRecord,
}

impl<'a> Row<'a> {
    /// The cell in `column`, which is empty past the end of the row.
    #[inline]
    pub(crate) fn cell(&self, column: usize) -> &'a str {
        self.record.get(column).map_or("", splitter::clean)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(splitter::clean)
    }

    pub(crate) fn width(&self) -> usize {
        self.record.len()
    }

    pub(crate) fn is_comment(&self) -> bool {
        self.text.trim_ascii_start().starts_with('#')
    }
}

/// A row on its way from the stage that splits it.
#[derive(Default)]
pub(super) struct Split<'t> {
    pub(super) line: usize,
    pub(super) text: &'t str,
    pub(super) oddity: Option<Oddity>,
    pub(super) record: StringRecord,
}

impl Split<'_> {
    #[inline]
    pub(super) fn row(&self) -> Row<'_> {
        Row { line: self.line, text: self.text, oddity: self.oddity, record: &self.record }
    }
}

/// Splits the rows of a text that starts on `line`.
pub(super) fn split<'t>(
    text: &'t str,
    first_line: usize,
    separator: Separator,
    vectors: &VectorColumns,
    belt: &mut Belt<'_, Split<'t>>,
) -> Result<(), ReadError> {
    let (mut reader, mut pieces) = (splitter::reader(text, separator), StringRecord::new());
    let is_plain = separator != Separator::Spaces && vectors.added_columns() == 0;
    while let Some(split) = belt.next() {
        let start = reader.position().clone();
        // The text is in memory and is UTF-8, so the reader can only come to its end.
        if !reader.read_record(if is_plain { &mut split.record } else { &mut pieces }).unwrap_or(false) {
            belt.take_back();
            break;
        }
        if !is_plain {
            split.record.clear();
            let mut columns = 0..;
            splitter::for_each_cell(&pieces, separator, |cell| {
                vectors.spread(columns.next().unwrap_or(0), cell, |part| split.record.push_field(part));
            });
        }
        // The reader passes over empty lines in front of a row.
        let passed = text.get(start.byte() as usize..reader.position().byte() as usize).unwrap_or_default();
        let row = &passed[passed.bytes().take_while(|byte| *byte == b'\n').count()..];
        let (empty_lines, line_ends) = (passed.len() - row.len(), (reader.position().line() - start.line()) as usize);
        let line = first_line + start.line() as usize - 1 + empty_lines;
        let has_breaks = line_ends > empty_lines + usize::from(row.ends_with('\n'));
        let checked = if has_breaks && (row.len() > MAX_LINE_BYTES || row.matches('"').count() % 2 == 1) {
            Err(ReadError::new(format!("a quotation mark is not closed in {}", quote(row)), "close it or remove it"))
        } else {
            check_width(split.record.len())
        };
        (split.line, split.text, split.oddity) = (line, row, has_breaks.then_some(Oddity::SeveralLines));
        checked.inspect_err(|_| belt.take_back()).map_err(|error| error.at(line))?;
    }
    Ok(())
}

#[inline]
pub(super) fn check_width(width: usize) -> Result<(), ReadError> {
    if width <= MAX_COLUMNS {
        return Ok(());
    }
    let message = format!("there are {width} columns, and the limit is {MAX_COLUMNS}");
    Err(ReadError::new(message, "keep only the columns that you need"))
}
