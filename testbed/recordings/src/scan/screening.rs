//! Filters out rows that are not samples, and rows whose cells may not line up with the header.

use crate::ReadError;
use crate::error::quote;
use crate::table::{DataTable, Separator, TableRow};
use crate::values::is_value;
use crate::warnings::{Anomaly, Warnings};

/// The first cell of a spreadsheet's summary row, whose sums would otherwise be read as a sample.
const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// Whether to read `row` as a sample.
pub(super) fn admit(
    row: &TableRow,
    table: &DataTable,
    numeric: &[usize],
    last_read: usize,
    warnings: &mut Warnings,
) -> Result<bool, ReadError> {
    if row.is_comment() {
        warnings.count(Anomaly::Comment, row.line);
        return Ok(false);
    }
    if let Some(anomaly) = row.anomaly {
        warnings.count(anomaly, row.line);
    }
    let (first, names) = (row.cell(0), &table.header.names);
    // The fast path, which nearly every row takes.
    if row.width() == names.len() && starts_with_digit(first) && starts_with_digit(row.cell(numeric[0])) {
        return Ok(true);
    }
    if first.is_empty() && row.cells().all(str::is_empty) {
        return Ok(false);
    }
    if SUMMARY_LABELS.iter().any(|label| first.eq_ignore_ascii_case(label)) {
        warnings.count(Anomaly::Summary, row.line);
        return Ok(false);
    }
    if is_header(row, table, numeric) {
        return check_repeated_header(row, table).map(|()| false);
    }
    if row.width() > names.len() && !has_only_padding(row, names.len()) {
        // Extra cells after a text column are harmless. If a cell further left had been split in two, a number would
        // have moved into the last column.
        let last = names.len().saturating_sub(1);
        let ends_in_text = last > last_read && !row.cell(last).is_empty() && !is_value(row.cell(last));
        return if ends_in_text { Ok(true) } else { Err(too_wide(row, table)) };
    }
    if names.iter().skip(row.width()).any(|name| !name.is_empty()) {
        // A short row is unusable if it is separated by spaces, which do not show which cell is missing, or if the file
        // ends in it, perhaps in the middle of a number.
        let is_usable = table.separator != Some(Separator::Spaces) && row.text.ends_with('\n');
        warnings.count(if is_usable { Anomaly::Short } else { Anomaly::Incomplete }, row.line);
        return Ok(is_usable);
    }
    Ok(true)
}

fn starts_with_digit(cell: &str) -> bool {
    cell.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

/// Whether the cells from `start` on are empty or a comment.
fn has_only_padding(row: &TableRow, start: usize) -> bool {
    row.cells().skip(start).find(|cell| !cell.is_empty()).is_none_or(|cell| cell.starts_with('#'))
}

fn is_header(row: &TableRow, table: &DataTable, numeric: &[usize]) -> bool {
    let name = table.name(numeric[0]);
    row.cell(numeric[0]).starts_with(char::is_alphabetic) && !name.is_empty() && row.cells().any(|cell| cell == name)
}

/// Concatenated files repeat their header. Checks that a repeat matches the first header.
fn check_repeated_header(row: &TableRow, table: &DataTable) -> Result<(), ReadError> {
    if row.cells().zip(&table.header.names).all(|(cell, name)| name.starts_with(cell)) {
        return Ok(());
    }
    let message = format!("a second header has other columns: {}", quote(row.text.trim()));
    Err(ReadError::new(message, "keep one table in a file").at(row.line))
}

fn too_wide(row: &TableRow, table: &DataTable) -> ReadError {
    let (cells, names) = (row.width(), table.header.names.len());
    let message = format!("the row has {cells} cells, but the header has {names}: {}", quote(row.text.trim()));
    let help = match table.separator {
        Some(Separator::Comma) => "put quotes round text and numbers that contain a comma, or name every column",
        _ => "put quotes round text that contains the separator, or name every column",
    };
    ReadError::new(message, help).at(row.line)
}
