//! Finds the table in a text: its form, its header and where its rows start.

mod header;
mod json_lines;
mod opening;
mod rows;
mod separator;
mod splitter;

use std::ops::ControlFlow;

pub(crate) use header::{Header, HeaderSource};
pub(crate) use rows::{Row, Visit};
pub(crate) use separator::Separator;

use crate::columns::Name;
use crate::conveyor::{Belt, convey};
use crate::limits::MAX_OPENING_LINES;
use crate::warnings::{Oddity, Warnings};
use crate::{ReadError, Subject};
use opening::Line;

/// What is known of a table before it is found.
pub(crate) struct Search<'a> {
    pub(crate) subject: Subject,
    /// The columns that the user has named.
    pub(crate) wanted: Vec<Name>,
    /// The user's names for all the columns.
    pub(crate) header: Option<&'a [String]>,
}

pub(crate) struct Table<'a> {
    pub(crate) subject: Subject,
    /// None for JSON Lines.
    pub(crate) separator: Option<Separator>,
    pub(crate) header: Header,
    /// The comments and titles above the rows.
    pub(crate) notes: Vec<&'a str>,
    /// The cells of the first rows, from which to tell what the columns hold.
    pub(crate) first_rows: Vec<Vec<String>>,
    body: &'a str,
    first_line: usize,
}

impl<'a> Table<'a> {
    pub(crate) fn find(text: &'a str, search: &Search, warnings: &mut Warnings) -> Result<Self, ReadError> {
        if text.trim_start().starts_with('<') && text.trim_end().ends_with('>') {
            return Err(ReadError::new("the file is XML or HTML, which is not supported", "export it as CSV"));
        }
        if json_lines::is_json(text) { Self::of_objects(text, search) } else { Self::of_cells(text, search, warnings) }
    }

    fn of_cells(text: &'a str, search: &Search, warnings: &mut Warnings) -> Result<Self, ReadError> {
        let (separator, lines) = opening::read(text, search)?;
        let (header, body_start) = header::find(&lines, search)?;
        let (above, body) = lines.split_at(body_start);
        let Some(first) = body.first() else {
            return Err(ReadError::new("the file has a header but no rows", "add a row for each sample"));
        };
        // Without a header to mark the start, what looks like a title may be a damaged row.
        let has_header = matches!(header.source, HeaderSource::Line(_));
        let may_be_row = |line: &&Line| line.is_data || (!has_header && line.has_value());
        for line in above.iter().filter(may_be_row) {
            warnings.count(Oddity::AboveTable, line.number);
        }
        Ok(Self {
            subject: search.subject,
            separator: Some(separator),
            header,
            notes: above.iter().map(|line| line.text).collect(),
            first_rows: body.iter().map(|line| line.cells.clone()).collect(),
            body: &text[first.offset..],
            first_line: first.number,
        })
    }

    fn of_objects(text: &'a str, search: &Search) -> Result<Self, ReadError> {
        if search.header.is_some() {
            return Err(ReadError::new("JSON Lines name their own columns", "leave out `header`"));
        }
        let mut table = Self {
            subject: search.subject,
            separator: None,
            header: Header { names: json_lines::keys(text)?, groups: Vec::new(), source: HeaderSource::Keys },
            notes: text.lines().take(1).collect(),
            first_rows: Vec::new(),
            body: text,
            first_line: 1,
        };
        let mut first_rows = Vec::new();
        table.visit(|row| {
            first_rows.push(row.cells().map(String::from).collect());
            Ok(if first_rows.len() < MAX_OPENING_LINES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        table.first_rows = first_rows;
        Ok(table)
    }

    pub(crate) fn name(&self, column: usize) -> &str {
        &self.header.names[column]
    }

    /// A column's cells in the first rows.
    pub(crate) fn first_cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.first_rows.iter().filter_map(move |row| row.get(column)).map(String::as_str)
    }

    /// Shows each row to `visitor`, until that stops with a result.
    pub(crate) fn visit<T>(&self, mut visitor: impl FnMut(&Row) -> Visit<T>) -> Result<Option<T>, ReadError> {
        let split = |belt: &mut Belt<'_, _>| match self.separator {
            Some(separator) => rows::split(self.body, self.first_line, separator, belt),
            None => {
                json_lines::split(self.body, &self.header.names, belt);
                Ok(())
            }
        };
        convey(self.body, split, |split| visitor(&split.row())).map(ControlFlow::break_value)
    }
}
