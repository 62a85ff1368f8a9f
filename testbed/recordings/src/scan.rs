//! The one pass over a table's rows, for movement and latencies alike.

mod cells;
mod decimal_mark;
mod screening;

use std::convert::Infallible;
use std::ops::ControlFlow;

pub(crate) use cells::{Cells, Rejection};

use crate::ReadError;
use crate::table::Table;
use crate::values::DecimalMark;
use crate::warnings::Warnings;

/// Gives `read` each row that may be a sample, and counts those that are not. Returns the file's decimal mark.
///
/// `numeric` has the columns that `read` takes numbers or times from, of which there is at least one, and `ids` the
/// others that it reads.
pub(crate) fn scan(
    table: &Table,
    numeric: &[usize],
    ids: &[usize],
    warnings: &mut Warnings,
    mut read: impl FnMut(&mut Cells) -> Result<(), Rejection>,
) -> Result<DecimalMark, ReadError> {
    let mut mark = None;
    let last_read = numeric.iter().chain(ids).copied().max().unwrap_or(0);
    table.visit::<Infallible>(|row| {
        if screening::admit(row, table, numeric, last_read, warnings)? {
            // A file of whole numbers would be searched to its end, so the search waits until there is a need.
            if mark.is_none() && decimal_mark::marked_cells(row, table, numeric).next().is_some() {
                mark = Some(decimal_mark::detect(table, numeric, warnings)?);
            }
            match read(&mut Cells { row, table, mark: mark.unwrap_or(DecimalMark::Point), warnings }) {
                Ok(()) => {}
                Err(Rejection::Skip(oddity)) => warnings.count(oddity, row.line),
                Err(Rejection::Refuse(error)) => return Err(*error),
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(mark.unwrap_or(DecimalMark::Point))
}
