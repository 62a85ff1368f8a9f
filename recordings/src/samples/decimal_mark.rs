//! Decides whether a file's numbers have a decimal point or a decimal comma.

use crate::ReadError;
use crate::columns::Columns;
use crate::error::quote;
use crate::table::{Separator, Table};
use crate::values::{DecimalMark, has_ambiguous_mark};
use crate::warnings::Warnings;

/// Reads as far as the first number that settles it, which is nearly always on the first row.
pub(crate) fn detect_decimal_mark(
    table: &Table,
    columns: &Columns,
    warnings: &mut Warnings,
) -> Result<DecimalMark, ReadError> {
    let mut first_ambiguous = None;
    let mut rows = table.rows();
    while let Some(row) = rows.next_row()? {
        if row.is_comment() {
            continue;
        }
        for cell in columns.numeric().map(|column| row.cell(column)).filter(|cell| cell.contains(['.', ','])) {
            if let Some(mark) = DecimalMark::proven_by(cell) {
                return Ok(mark);
            }
            if first_ambiguous.is_none() && has_ambiguous_mark(cell) {
                first_ambiguous = Some((row.line, cell.to_owned()));
            }
        }
    }
    let Some((line, cell)) = first_ambiguous else {
        return Ok(DecimalMark::Point);
    };
    // Semicolons are the separator of the places that write decimal commas.
    let mark = match (cell.contains(','), table.separator == Separator::Semicolon) {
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
    warnings.remark(format!("the {} in {} (line {line}) is read as decimal, not thousands", mark.name(), quote(&cell)));
    Ok(mark)
}
