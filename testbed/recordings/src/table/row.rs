//! One row of a table, split into cells.

use std::ops::ControlFlow;

use super::splitter;
use crate::ReadError;
use crate::limits::MAX_COLUMNS;
use crate::warnings::Anomaly;

/// A visitor's result for a row: continue, stop with a value, or refuse the file.
pub(crate) type VisitResult<T> = Result<ControlFlow<T>, ReadError>;

pub(crate) struct TableRow<'a> {
    pub(crate) line: usize,
    /// The row as written in the file, with its line end.
    pub(crate) text: &'a str,
    /// Anything unusual that was found while splitting the row.
    pub(crate) anomaly: Option<Anomaly>,
    /// A buffer that holds the row's cells back to back.
    pub(super) cells: &'a str,
    /// Offsets into `cells`: the start of the first cell, and the end of each cell.
    pub(super) bounds: &'a [u32],
}

impl<'a> TableRow<'a> {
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

#[inline]
pub(super) fn check_width(width: usize) -> Result<(), ReadError> {
    if width <= MAX_COLUMNS {
        return Ok(());
    }
    let message = format!("there are {width} columns, and the limit is {MAX_COLUMNS}");
    Err(ReadError::new(message, "keep only the columns that you need"))
}
