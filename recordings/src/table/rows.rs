//! Streams the rows of a table, one in memory at a time.

use std::ops::ControlFlow;

use super::Separator;
use super::splitter::{Record, Splitter};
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
    pub(super) record: &'a Record,
}

impl<'a> Row<'a> {
    /// The cell in `column`, which is empty past the end of the row.
    #[inline]
    pub(crate) fn cell(&self, column: usize) -> &'a str {
        self.record.cell(column)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.cells()
    }

    pub(crate) fn width(&self) -> usize {
        self.record.width()
    }

    pub(crate) fn is_comment(&self) -> bool {
        self.text.trim_ascii_start().starts_with('#')
    }
}

/// Visits the rows of a text that starts on `line`.
pub(super) fn visit<T>(
    mut text: &str,
    mut line: usize,
    separator: Separator,
    mut visitor: impl FnMut(&Row) -> Visit<T>,
) -> Result<Option<T>, ReadError> {
    let (mut splitter, mut record) = (Splitter::new(separator), Record::default());
    while !text.is_empty() {
        let (row, breaks) = splitter.split(text, &mut record);
        if breaks > 0 && (row.len() > MAX_LINE_BYTES || row.matches('"').count() % 2 == 1) {
            let message = format!("a quotation mark is not closed in {}", quote(row));
            return Err(ReadError::new(message, "close it or remove it").at(line));
        }
        check_width(record.width()).map_err(|error| error.at(line))?;
        let oddity = (breaks > 0).then_some(Oddity::SeveralLines);
        if let ControlFlow::Break(result) = visitor(&Row { line, text: row, oddity, record: &record })? {
            return Ok(Some(result));
        }
        (text, line) = (&text[row.len()..], line + breaks + 1);
    }
    Ok(None)
}

#[inline]
pub(super) fn check_width(width: usize) -> Result<(), ReadError> {
    if width <= MAX_COLUMNS {
        return Ok(());
    }
    let message = format!("there are {width} columns, and the limit is {MAX_COLUMNS}");
    Err(ReadError::new(message, "keep only the columns that you need"))
}
