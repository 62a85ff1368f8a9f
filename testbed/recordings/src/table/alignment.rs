//! Matches the header's names to the columns when the header has fewer names than the rows have cells.

use super::vectors::component_names;
use super::{DataTable, HeaderSource, Separator, TableSearch};
use crate::column_name::{AXES, ColumnName};
use crate::values::{counts_up, is_missing, is_value};
use crate::warnings::Warnings;
use crate::{FileKind, ReadError};

impl DataTable<'_> {
    /// Gives each column a name. `width` is the usual number of cells in a row, counting a vector as one cell.
    pub(super) fn align(
        &mut self,
        width: usize,
        search: &TableSearch,
        warnings: &mut Warnings,
    ) -> Result<(), ReadError> {
        let spread_width = width + self.vectors.added_columns();
        if let Some(names) = search.header {
            self.check_users_names(names.len(), width.max(self.header.names.len()))?;
            self.header.names = names.to_vec();
            self.header.source = HeaderSource::Parameter;
        }
        // A header such as `time,x,y,z` above `0.1,(1, 2, 3)` already names the components.
        if self.header.names.len() != spread_width {
            self.header.names = self.vectors.spread_names(&self.header.names);
        }
        if self.file_kind == FileKind::Movement {
            self.name_pairs();
        }
        let unnamed = spread_width.saturating_sub(self.header.names.len());
        let has_content = self.first_cells(self.header.names.len()).any(|it| !it.is_empty() && !it.starts_with('#'));
        if unnamed > 0 && has_content && !self.name_bare_vectors(unnamed) && self.has_unnamed_columns(spread_width) {
            warnings.warn("the columns after the last name in the header are not read");
            self.header.names.resize(spread_width, String::new());
        }
        Ok(())
    }

    fn check_users_names(&self, names: usize, width: usize) -> Result<(), ReadError> {
        let added = self.vectors.added_columns();
        let is_padding = |column| self.first_cells(column).all(str::is_empty);
        let covers = |named: usize| named <= width + added && (named..width + added).all(is_padding);
        if covers(names) || covers(names + added) {
            return Ok(());
        }
        let message = format!("`header` has {names} names, but the file has {width} columns");
        Err(ReadError::new(message, "give one name for each column, in order"))
    }

    /// Names the columns of a header such as `time,Ball,,Ada,`, in which each name also covers the empty names after
    /// it.
    fn name_pairs(&mut self) {
        for first in 0..self.header.names.len() {
            let is_unnamed = |&column: &usize| {
                self.header.names.get(column).is_some_and(String::is_empty)
                    && self.first_cells(column).any(|cell| !cell.is_empty())
            };
            let (count, name) = (1 + (first + 1..).take(AXES.len()).take_while(is_unnamed).count(), self.name(first));
            if (2..=AXES.len()).contains(&count) && !name.is_empty() && !ColumnName::new(name).is_of_one_number() {
                let names = component_names(name, &AXES[..count]);
                self.header.names.splice(first..first + count, names);
            }
        }
    }

    /// Expands the names of vectors, as in `time,position` above `0.1,1,2,3`. Returns whether that accounts for exactly
    /// the unnamed cells.
    fn name_bare_vectors(&mut self, unnamed: usize) -> bool {
        let vectors = self.header.names.iter().filter(|name| ColumnName::new(name).is_of_a_vector()).count();
        let Some(axes) = [2, 3].into_iter().find(|axes| vectors * (axes - 1) == unnamed) else { return false };
        let spread = |name: &String| match ColumnName::new(name).is_of_a_vector() {
            true => component_names(name, &AXES[..axes]),
            false => vec![name.clone()],
        };
        self.header.names = self.header.names.iter().flat_map(spread).collect();
        true
    }

    /// Whether the extra cells are unnamed columns, rather than a sign that the named columns have shifted.
    fn has_unnamed_columns(&self, width: usize) -> bool {
        let named = self.header.names.len();
        let mut cells_before_last = self.first_rows.iter().flat_map(|row| row.iter().take(named.saturating_sub(1)));
        let may_have_shifted = match self.separator {
            Some(Separator::Comma) => !self.first_rows.iter().flatten().any(|it| it.contains('.') && is_value(it)),
            Some(Separator::Spaces) => cells_before_last.any(|cell| !is_value(cell) && !is_missing(cell)),
            _ => false,
        };
        // R starts each row with its number, and gives that column no name.
        let may_be_numbered = width == named + 1 && counts_up(self.first_cells(0));
        !may_have_shifted && !may_be_numbered && self.first_rows.iter().all(|row| row.len() != named)
    }
}
