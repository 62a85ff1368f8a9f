//! The pass over a table's rows, which movement and latency files share.

mod cells;
mod decimal_mark;
mod screening;

use std::convert::Infallible;
use std::ops::ControlFlow;

pub(crate) use cells::{CellReader, Rejection};

use crate::ReadError;
use crate::table::DataTable;
use crate::values::DecimalMark;
use crate::warnings::Warnings;

/// Calls `read` for each row that may be a sample, and counts the other rows in `warnings`. Returns the file's decimal
/// mark.
///
/// `numeric` lists the columns that `read` takes numbers or times from, and must not be empty. `ids` lists the other
/// columns that it reads.
pub(crate) fn scan(
    table: &DataTable,
    numeric: &[usize],
    ids: &[usize],
    warnings: &mut Warnings,
    mut read: impl FnMut(&mut CellReader) -> Result<(), Rejection>,
) -> Result<DecimalMark, ReadError> {
    let mut mark = None;
    let last_read = numeric.iter().chain(ids).copied().max().unwrap_or(0);
    table.visit::<Infallible>(|row| {
        if screening::admit(row, table, numeric, last_read, warnings)? {
            // Detect the mark only once a cell needs it, because in a file of whole numbers the search would run to the
            // end.
            if mark.is_none() && decimal_mark::marked_cells(row, table, numeric).next().is_some() {
                mark = Some(decimal_mark::detect(table, numeric, warnings)?);
            }
            match read(&mut CellReader { row, table, mark: mark.unwrap_or(DecimalMark::Point), warnings }) {
                Ok(()) => {}
                Err(Rejection::Skip(anomaly)) => warnings.count(anomaly, row.line),
                Err(Rejection::Refuse(error)) => return Err(*error),
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(mark.unwrap_or(DecimalMark::Point))
}
