//! Splits rows into cells with the `csv` crate, and rejoins vectors that the separator has split.

use std::io::{Cursor, SeekFrom};

use csv::{Position, Reader, ReaderBuilder, StringRecord, Terminator};

use super::Separator;
use crate::values::VectorText;

/// The most pieces that a vector may have been split into, including the empty pieces between spaces.
const MAX_VECTOR_PIECES: usize = 24;

/// A CSV reader for a text. Rows end only at LF; a CR before it is trimmed with the last cell.
pub(super) fn reader(text: &str, separator: Separator) -> Reader<Cursor<&[u8]>> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator.byte()).terminator(Terminator::Any(b'\n'));
    builder.from_reader(Cursor::new(text.as_bytes()))
}

/// Splits each line by itself, so that a stray quote in a title cannot swallow the header.
pub(super) fn split_lines<'t>(lines: impl IntoIterator<Item = &'t str>, separator: Separator) -> Vec<Vec<String>> {
    // A reader is expensive to build, so reuse one for all lines.
    let (mut reader, mut pieces) = (reader("", separator), StringRecord::new());
    let split = |line: &'t str| {
        let mut cells = Vec::new();
        *reader.get_mut() = Cursor::new(line.as_bytes());
        if reader.seek_raw(SeekFrom::Start(0), Position::new()).and_then(|()| reader.read_record(&mut pieces)).is_ok() {
            for_each_cell(&pieces, separator, |cell| cells.push(cell.to_owned()));
        }
        cells
    };
    lines.into_iter().map(split).collect()
}

/// Calls `take` for each cell. It rejoins vectors that the separator has split, and treats a run of spaces as one
/// separator.
pub(super) fn for_each_cell(pieces: &StringRecord, separator: Separator, mut take: impl FnMut(&str)) {
    let (mut index, mut joined) = (0, String::new());
    while let Some(piece) = pieces.get(index).map(clean) {
        let mut is_vector_up_to = |last: &usize| {
            joined.clear();
            joined.push_str(&pieces[index]);
            for next in index + 1..=*last {
                joined.push(separator.byte().into());
                joined.push_str(&pieces[next]);
            }
            VectorText::parse(clean(&joined)).is_some()
        };
        let reach = if VectorText::may_start(piece) { MAX_VECTOR_PIECES } else { 0 };
        let ends =
            (index + 1..pieces.len().min(index + reach)).filter(|&last| VectorText::may_end(clean(&pieces[last])));
        let last = ends.rev().find(|last| is_vector_up_to(last));
        match last {
            Some(_) => take(clean(&joined)),
            None if piece.is_empty() && separator == Separator::Spaces => {}
            None => take(piece),
        }
        index = last.unwrap_or(index) + 1;
    }
}

/// Trims a cell of whitespace, of quotes that `csv` kept because a space preceded them, and of the BOM of a
/// concatenated file.
#[inline]
pub(super) fn clean(cell: &str) -> &str {
    let is_bare = |byte: &u8| byte.is_ascii_graphic() && *byte != b'"';
    if cell.as_bytes().first().is_some_and(is_bare) && cell.as_bytes().last().is_some_and(is_bare) {
        return cell;
    }
    trim(cell)
}

fn trim(cell: &str) -> &str {
    let cell = cell.trim().trim_start_matches('\u{FEFF}');
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}
