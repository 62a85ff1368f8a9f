//! Splits rows into cells.

use std::io::{Cursor, SeekFrom};

use csv::{Position, Reader, ReaderBuilder, StringRecord, Terminator};

use super::Separator;
use crate::values::Vector;

/// A vector is looked for in no more pieces than this, the empty ones between spaces included.
const MOST_PIECES_OF_VECTOR: usize = 24;

/// A reader of the rows of a text. They end at LF alone, and a CR before it is trimmed with the cell.
pub(super) fn reader(text: &str, separator: Separator) -> Reader<Cursor<&[u8]>> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator.byte()).terminator(Terminator::Any(b'\n'));
    builder.from_reader(Cursor::new(text.as_bytes()))
}

/// Splits each line alone, so that a stray quote in a title cannot swallow the header.
pub(super) fn split_lines<'t>(lines: impl IntoIterator<Item = &'t str>, separator: Separator) -> Vec<Vec<String>> {
    // A reader is costly to make, so one is pointed at each line in turn.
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

/// Joins the pieces of each vector that the separator has cut apart, and takes a run of spaces for one.
pub(super) fn for_each_cell(pieces: &StringRecord, separator: Separator, mut take: impl FnMut(&str)) {
    let (mut place, mut joined) = (0, String::new());
    while let Some(piece) = pieces.get(place).map(clean) {
        let mut is_vector_up_to = |last: &usize| {
            joined.clear();
            joined.push_str(&pieces[place]);
            for next in place + 1..=*last {
                joined.push(separator.byte().into());
                joined.push_str(&pieces[next]);
            }
            Vector::parse(clean(&joined)).is_some()
        };
        let reach = if Vector::may_start(piece) { MOST_PIECES_OF_VECTOR } else { 0 };
        let ends = (place + 1..pieces.len().min(place + reach)).filter(|&last| Vector::may_end(clean(&pieces[last])));
        let last = ends.rev().find(|last| is_vector_up_to(last));
        match last {
            Some(_) => take(clean(&joined)),
            None if piece.is_empty() && separator == Separator::Spaces => {}
            None => take(piece),
        }
        place = last.unwrap_or(place) + 1;
    }
}

/// Trims a cell of spaces, of the quotes that a space before them left in place, and of a joined file's BOM.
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
