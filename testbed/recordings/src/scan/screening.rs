//! Sets aside the rows that are not samples, and those whose cells may not line up with the header.

use crate::ReadError;
use crate::error::quote;
use crate::table::{Row, Separator, Table};
use crate::values::is_value;
use crate::warnings::{Oddity, Warnings};

/// What a spreadsheet's closing row starts with. Its sums would pass for a sample.
const SUMMARY_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// Whether to read `row` as a sample.
pub(super) fn admit(
    row: &Row,
    table: &Table,
    numeric: &[usize],
    last_read: usize,
    warnings: &mut Warnings,
) -> Result<bool, ReadError> {
    if row.is_comment() {
        warnings.count(Oddity::Comment, row.line);
        return Ok(false);
    }
    if let Some(oddity) = row.oddity {
        warnings.count(oddity, row.line);
    }
    let (first, names) = (row.cell(0), &table.header.names);
    // Nearly every row ends here.
    if row.width() == names.len() && starts_with_digit(first) && starts_with_digit(row.cell(numeric[0])) {
        return Ok(true);
    }
    if first.is_empty() && row.cells().all(str::is_empty) {
        return Ok(false);
    }
    if SUMMARY_LABELS.iter().any(|label| first.eq_ignore_ascii_case(label)) {
        warnings.count(Oddity::Summary, row.line);
        return Ok(false);
    }
    if is_header(row, table, numeric) {
        return check_repeated_header(row, table).map(|()| false);
    }
    if row.width() > names.len() && !has_only_padding(row, names.len()) {
        // Had a cell been cut in two further left, a number would have moved into the last column.
        let last = names.len().saturating_sub(1);
        let ends_in_text = last > last_read && !row.cell(last).is_empty() && !is_value(row.cell(last));
        return if ends_in_text { Ok(true) } else { Err(too_wide(row, table)) };
    }
    if names.iter().skip(row.width()).any(|name| !name.is_empty()) {
        // Spaces do not show which cell is missing, and a file that stops in mid-row may stop in mid-number.
        let is_usable = table.separator != Some(Separator::Spaces) && row.text.ends_with('\n');
        warnings.count(if is_usable { Oddity::Short } else { Oddity::Incomplete }, row.line);
        return Ok(is_usable);
    }
    Ok(true)
}

fn starts_with_digit(cell: &str) -> bool {
    cell.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

/// Whether the cells from `start` on are empty or a comment.
fn has_only_padding(row: &Row, start: usize) -> bool {
    row.cells().skip(start).find(|cell| !cell.is_empty()).is_none_or(|cell| cell.starts_with('#'))
}

fn is_header(row: &Row, table: &Table, numeric: &[usize]) -> bool {
    let name = table.name(numeric[0]);
    row.cell(numeric[0]).starts_with(char::is_alphabetic) && !name.is_empty() && row.cells().any(|cell| cell == name)
}

/// Files that were joined repeat their header, and must agree on it.
fn check_repeated_header(row: &Row, table: &Table) -> Result<(), ReadError> {
    if row.cells().zip(&table.header.names).all(|(cell, name)| name.starts_with(cell)) {
        return Ok(());
    }
    let message = format!("a second header has other columns: {}", quote(row.text.trim()));
    Err(ReadError::new(message, "keep one table in a file").at(row.line))
}

fn too_wide(row: &Row, table: &Table) -> ReadError {
    let (cells, names) = (row.width(), table.header.names.len());
    let message = format!("the row has {cells} cells, but the header has {names}: {}", quote(row.text.trim()));
    let help = match table.separator {
        Some(Separator::Comma) => "put quotes round text and numbers that contain a comma, or name every column",
        _ => "put quotes round text that contains the separator, or name every column",
    };
    ReadError::new(message, help).at(row.line)
}
