//! Streams the rows of a table, keeping only a few in memory at a time.

use csv::{ByteRecord, StringRecord};

use super::batches::RowWriter;
use super::row::check_width;
use super::vectors::VectorColumns;
use super::{Separator, splitter};
use crate::ReadError;
use crate::error::quote;
use crate::limits::MAX_LINE_BYTES;
use crate::warnings::Anomaly;

/// Splits a text into rows. The text starts on line `first_line` of the file.
pub(super) fn split<'t>(
    text: &'t str,
    first_line: usize,
    separator: Separator,
    vectors: &VectorColumns,
    rows: &mut RowWriter<'_, 't>,
) -> Result<(), ReadError> {
    let (mut reader, mut plain, mut pieces) =
        (splitter::reader(text, separator), ByteRecord::new(), StringRecord::new());
    let is_plain = separator != Separator::Spaces && vectors.added_columns() == 0;
    loop {
        let start = reader.position().clone();
        // The text is in memory and is valid UTF-8, so reading can only stop at its end.
        let has_row = if is_plain { reader.read_byte_record(&mut plain) } else { reader.read_record(&mut pieces) };
        if !has_row.unwrap_or(false) {
            return Ok(());
        }
        if is_plain {
            rows.push_record(&plain);
        } else {
            let mut columns = 0..;
            splitter::for_each_cell(&pieces, separator, |cell| {
                vectors.spread(columns.next().unwrap_or(0), cell, |part| rows.push_cell(part));
            });
        }
        // The reader skips empty lines before a row.
        let passed = text.get(start.byte() as usize..reader.position().byte() as usize).unwrap_or_default();
        let row = &passed[passed.bytes().take_while(|byte| *byte == b'\n').count()..];
        let (empty_lines, line_ends) = (passed.len() - row.len(), (reader.position().line() - start.line()) as usize);
        let line = first_line + start.line() as usize - 1 + empty_lines;
        let has_breaks = line_ends > empty_lines + usize::from(row.ends_with('\n'));
        if has_breaks && (row.len() > MAX_LINE_BYTES || row.matches('"').count() % 2 == 1) {
            let message = format!("a quotation mark is not closed in {}", quote(row));
            return Err(ReadError::new(message, "close it or remove it").at(line));
        }
        check_width(rows.width()).map_err(|error| error.at(line))?;
        if !rows.end_row(line, row, has_breaks.then_some(Anomaly::SeveralLines)) {
            return Ok(());
        }
    }
}
