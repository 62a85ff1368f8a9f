//! Finds the table in a text: its format, its header and where its rows start.

mod alignment;
mod batches;
mod header;
mod json_lines;
mod line;
mod opening;
mod row;
mod rows;
mod search;
mod separator;
mod splitter;
mod vectors;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

pub(crate) use header::{HeaderSource, TableHeader};
pub(crate) use json_lines::{LIST_COLUMN, PLACE_COLUMN};
pub(crate) use row::{TableRow, VisitResult};
pub(crate) use search::TableSearch;
pub(crate) use separator::Separator;

use crate::limits::MAX_OPENING_LINES;
use crate::values::{DecimalMark, ParsedTime};
use crate::warnings::{Anomaly, Warnings};
use crate::{FileKind, ReadError};
use batches::RowWriter;
use line::OpeningLine;
use vectors::VectorColumns;

pub(crate) struct DataTable<'a> {
    pub(crate) file_kind: FileKind,
    /// `None` for JSON Lines.
    pub(crate) separator: Option<Separator>,
    pub(crate) header: TableHeader,
    /// The comments and titles above the rows.
    pub(crate) notes: Vec<&'a str>,
    /// The cells of the first rows, which are used to infer what the columns hold.
    pub(crate) first_rows: Vec<Vec<String>>,
    /// In JSON Lines with lists of objects, the columns that belong to the whole line rather than to a listed object.
    pub(crate) of_whole_line: Vec<usize>,
    vectors: VectorColumns,
    is_component: Vec<bool>,
    /// The decimal mark inside vector cells, if the first rows prove one. It may differ from the file's, because an
    /// engine may ignore the locale when it prints a vector.
    mark_in_vectors: Option<DecimalMark>,
    body: &'a str,
    first_line: usize,
}

impl<'a> DataTable<'a> {
    pub(crate) fn find(text: &'a str, search: &TableSearch, warnings: &mut Warnings) -> Result<Self, ReadError> {
        if text.trim_start().starts_with('<') && text.trim_end().ends_with('>') {
            return Err(ReadError::new("the file is XML or HTML, which is not supported", "export it as CSV"));
        }
        if json_lines::is_json(text) { Self::of_objects(text, search) } else { Self::of_cells(text, search, warnings) }
    }

    fn of_cells(text: &'a str, search: &TableSearch, warnings: &mut Warnings) -> Result<Self, ReadError> {
        let (separator, lines) = opening::read(text, search)?;
        let (header, body_start) = header::find(&lines, search)?;
        let (above, body) = lines.split_at(body_start);
        let Some(first) = body.first() else {
            return Err(ReadError::new("the file has a header but no rows", "add a row for each sample"));
        };
        // Without a header to mark the start of the table, a line that looks like a title may be a damaged row.
        let has_header = matches!(header.source, HeaderSource::Line(_));
        let may_be_row = |line: &&OpeningLine| line.is_data || (!has_header && line.has_value());
        for line in above.iter().filter(may_be_row) {
            warnings.count(Anomaly::AboveTable, line.number);
        }
        let (vectors, width) = (VectorColumns::in_rows(body), line::usual_width(body).unwrap_or(header.names.len()));
        let mut table = Self {
            file_kind: search.file_kind,
            separator: Some(separator),
            header,
            notes: above.iter().map(|line| line.text).collect(),
            first_rows: body.iter().map(|line| vectors.spread_row(&line.cells)).collect(),
            of_whole_line: Vec::new(),
            is_component: vectors.components(),
            mark_in_vectors: None,
            vectors,
            body: &text[first.offset..],
            first_line: first.number,
        };
        let components = (0..table.is_component.len()).filter(|&column| table.is_component(column));
        let mark = components.flat_map(|column| table.first_cells(column)).find_map(DecimalMark::proven_by);
        table.mark_in_vectors = mark;
        table.align(width, search, warnings)?;
        row::check_width(table.header.names.len())?;
        Ok(table)
    }

    fn of_objects(text: &'a str, search: &TableSearch) -> Result<Self, ReadError> {
        if search.header.is_some() {
            return Err(ReadError::new("JSON Lines name their own columns", "leave out `header`"));
        }
        let (names, of_whole_line) = json_lines::keys(text)?;
        let mut table = Self {
            file_kind: search.file_kind,
            separator: None,
            of_whole_line,
            vectors: VectorColumns::default(),
            is_component: Vec::new(),
            mark_in_vectors: None,
            header: TableHeader { names, groups: Vec::new(), source: HeaderSource::Keys },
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

    /// Whether a column is a component of a vector that the file has in one cell.
    #[inline]
    pub(crate) fn is_component(&self, column: usize) -> bool {
        self.is_component.get(column) == Some(&true)
    }

    /// A column's own decimal mark, if it may differ from the file's.
    #[inline]
    pub(crate) fn own_mark(&self, column: usize) -> Option<DecimalMark> {
        self.mark_in_vectors.filter(|_| self.is_component(column))
    }

    pub(crate) fn column_named(&self, name: &str) -> Option<usize> {
        self.header.names.iter().position(|it| it == name)
    }

    /// A column's cells in the first rows.
    pub(crate) fn first_cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.first_rows.iter().filter_map(move |row| row.get(column)).map(String::as_str)
    }

    /// How many different cells a column has in the first rows.
    pub(crate) fn distinct_cells(&self, column: usize) -> usize {
        BTreeSet::from_iter(self.first_cells(column)).len()
    }

    /// Whether a column's times never go back in the first rows, and go forward at least once.
    pub(crate) fn advances(&self, column: usize) -> bool {
        let steps =
            Vec::from_iter(self.first_cells(column).filter_map(ParsedTime::parse_with_either_mark).map(|it| it.steps));
        steps.is_sorted() && steps.first() < steps.last()
    }

    /// Calls `visitor` for each row, until it stops with a result.
    pub(crate) fn visit<T>(&self, visitor: impl FnMut(&TableRow) -> VisitResult<T>) -> Result<Option<T>, ReadError> {
        let split = |rows: &mut RowWriter<'_, 'a>| match self.separator {
            Some(separator) => rows::split(self.body, self.first_line, separator, &self.vectors, rows),
            None => {
                json_lines::split(self.body, &self.header.names, rows);
                Ok(())
            }
        };
        batches::visit(self.body, split, visitor)
    }
}
