//! Decides whether a file's numbers have a decimal point or a decimal comma.

use std::ops::ControlFlow;

use crate::ReadError;
use crate::error::quote;
use crate::table::{DataTable, Separator, TableRow};
use crate::values::{DecimalMark, has_ambiguous_mark};
use crate::warnings::Warnings;

/// The numeric cells of a row that contain a point or a comma.
pub(super) fn marked_cells<'r>(
    row: &TableRow<'r>,
    table: &DataTable,
    numeric: &[usize],
) -> impl Iterator<Item = &'r str> {
    let cells = numeric
        .iter()
        .filter(|&&column| table.own_mark(column).is_none())
        .map(|&column| table.file_kind.number_in(row.cell(column)));
    cells.filter(|cell| cell.bytes().any(|byte| matches!(byte, b'.' | b',')) && !cell.contains(':'))
}

/// Detects the mark by reading up to the first number that proves it, which is nearly always on the first row.
pub(super) fn detect(table: &DataTable, numeric: &[usize], warnings: &mut Warnings) -> Result<DecimalMark, ReadError> {
    let mut first_ambiguous = None;
    let proven = table.visit(|row| {
        for cell in marked_cells(row, table, numeric).filter(|_| !row.is_comment()) {
            if let Some(mark) = DecimalMark::proven_by(cell) {
                return Ok(ControlFlow::Break(mark));
            }
            if first_ambiguous.is_none() && has_ambiguous_mark(cell) {
                first_ambiguous = Some((row.line, cell.to_owned()));
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    if let Some(mark) = proven {
        return Ok(mark);
    }
    let Some((line, cell)) = first_ambiguous else {
        return Ok(DecimalMark::Point);
    };
    // Locales that write decimal commas use semicolons as the separator.
    let mark = match (cell.contains(','), table.separator == Some(Separator::Semicolon)) {
        (false, false) => return Ok(DecimalMark::Point),
        (false, true) => DecimalMark::Point,
        (true, true) => DecimalMark::Comma,
        (true, false) => {
            let message = format!("the comma in {} could mark decimals or thousands", quote(&cell));
            return Err(
                ReadError::new(message, "save numbers with a decimal point and no thousands separator").at(line)
            );
        }
    };
    warnings.warn(format!("the {} in {} (line {line}) is read as decimal, not thousands", mark.name(), quote(&cell)));
    Ok(mark)
}
