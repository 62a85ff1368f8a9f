//! Finds the table in a text: its separator, its header and where its rows start.

mod header;
mod opening;
mod other_formats;
mod rows;
mod separator;
mod splitter;

pub(crate) use header::{Header, HeaderSource};
pub(crate) use rows::{Row, Rows};
pub(crate) use separator::Separator;

use crate::warnings::{Oddity, Warnings};
use crate::{Options, ReadError};
use opening::Line;

pub(crate) struct Table<'a> {
    pub(crate) separator: Separator,
    pub(crate) header: Header,
    /// The comments and titles above the rows.
    pub(crate) notes: Vec<&'a str>,
    /// The cells of the first rows, from which to tell what the columns hold.
    pub(crate) first_rows: Vec<Vec<String>>,
    body: &'a str,
    lines_above_body: usize,
}

impl<'a> Table<'a> {
    pub(crate) fn find(text: &'a str, options: &Options, warnings: &mut Warnings) -> Result<Self, ReadError> {
        other_formats::refuse(text)?;
        let (separator, lines) = opening::read(text)?;
        let (header, body_start) = header::find(&lines, options)?;
        let (above, body) = lines.split_at(body_start);
        let Some(first) = body.first() else {
            return Err(ReadError::new("the file has a header but no rows", "add a row for each sample"));
        };
        // Without a header to mark the start, what looks like a title may be a damaged row.
        let has_header = matches!(header.source, HeaderSource::Line(_));
        let may_be_row = |line: &&Line| line.is_data() || (!has_header && line.has_value());
        for line in above.iter().filter(may_be_row) {
            warnings.count(Oddity::AboveTable, line.number);
        }
        Ok(Self {
            separator,
            header,
            notes: above.iter().map(|line| line.text).collect(),
            first_rows: body.iter().map(|line| line.cells.clone()).collect(),
            body: &text[first.offset..],
            lines_above_body: first.number - 1,
        })
    }

    pub(crate) fn name(&self, column: usize) -> &str {
        &self.header.names[column]
    }

    pub(crate) fn rows(&self) -> Rows<'a> {
        Rows::new(self.body, self.separator, self.lines_above_body)
    }
}
