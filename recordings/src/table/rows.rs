//! Streams the rows of a table, a few in memory at a time.

use std::ops::ControlFlow;

use super::Separator;
use super::splitter::{Record, Splitter};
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

/// A row on its way from the stage that splits it.
#[derive(Default)]
pub(super) struct Split<'t> {
    pub(super) line: usize,
    pub(super) text: &'t str,
    pub(super) oddity: Option<Oddity>,
    pub(super) record: Record,
}

impl Split<'_> {
    #[inline]
    pub(super) fn row(&self) -> Row<'_> {
        Row { line: self.line, text: self.text, oddity: self.oddity, record: &self.record }
    }
}

/// Splits the rows of a text that starts on `line`.
pub(super) fn split<'t>(
    mut text: &'t str,
    mut line: usize,
    separator: Separator,
    belt: &mut Belt<'_, Split<'t>>,
) -> Result<(), ReadError> {
    let mut splitter = Splitter::new(separator);
    while !text.is_empty() {
        let Some(split) = belt.next() else { break };
        let (row, breaks) = splitter.split(text, &mut split.record);
        let checked = if breaks > 0 && (row.len() > MAX_LINE_BYTES || row.matches('"').count() % 2 == 1) {
            Err(ReadError::new(format!("a quotation mark is not closed in {}", quote(row)), "close it or remove it"))
        } else {
            check_width(split.record.width())
        };
        (split.line, split.text, split.oddity) = (line, row, (breaks > 0).then_some(Oddity::SeveralLines));
        checked.inspect_err(|_| belt.take_back()).map_err(|error| error.at(line))?;
        (text, line) = (&text[row.len()..], line + breaks + 1);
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
