//! Lines the names up with the columns, where the header has fewer names than the rows have cells.

use super::vectors::component_names;
use super::{HeaderSource, Search, Separator, Table};
use crate::columns::{AXES, Name};
use crate::values::{counts_up, is_missing, is_value};
use crate::warnings::Warnings;
use crate::{FileKind, ReadError};

impl Table<'_> {
    /// `width` is the usual number of cells in a row, in which a vector counts as one.
    pub(super) fn align(&mut self, width: usize, search: &Search, warnings: &mut Warnings) -> Result<(), ReadError> {
        let spread_width = width + self.vectors.added_columns();
        if let Some(names) = search.header {
            self.check_users_names(names.len(), width.max(self.header.names.len()))?;
            (self.header.names, self.header.source) = (names.to_vec(), HeaderSource::Parameter);
        }
        // `time,x,y,z` may stand above `0.1,(1, 2, 3)`, and then the components have their names already.
        if self.header.names.len() != spread_width {
            self.header.names = self.vectors.spread_names(&self.header.names);
        }
        if self.subject == FileKind::Movement {
            self.name_pairs();
        }
        let unnamed = spread_width.saturating_sub(self.header.names.len());
        let has_content = self.first_cells(self.header.names.len()).any(|it| !it.is_empty() && !it.starts_with('#'));
        if unnamed > 0 && has_content && !self.name_bare_vectors(unnamed) && self.has_unnamed_columns(spread_width) {
            warnings.remark("the columns after the last name in the header are not read");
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

    /// In `time,Ball,,Ada,`, each name stands for the empty ones after it too.
    fn name_pairs(&mut self) {
        for first in 0..self.header.names.len() {
            let is_unnamed = |&column: &usize| {
                self.header.names.get(column).is_some_and(String::is_empty)
                    && self.first_cells(column).any(|cell| !cell.is_empty())
            };
            let (count, name) = (1 + (first + 1..).take(AXES.len()).take_while(is_unnamed).count(), self.name(first));
            if (2..=AXES.len()).contains(&count) && !name.is_empty() && !Name::new(name).is_of_one_number() {
                let names = component_names(name, &AXES[..count]);
                self.header.names.splice(first..first + count, names);
            }
        }
    }

    /// `time,position` may stand above `0.1,1,2,3`. Tells whether the names of vectors account for the unnamed cells.
    fn name_bare_vectors(&mut self, unnamed: usize) -> bool {
        let vectors = self.header.names.iter().filter(|name| Name::new(name).is_of_a_vector()).count();
        let Some(axes) = [2, 3].into_iter().find(|axes| vectors * (axes - 1) == unnamed) else { return false };
        let spread = |name: &String| match Name::new(name).is_of_a_vector() {
            true => component_names(name, &AXES[..axes]),
            false => vec![name.clone()],
        };
        self.header.names = self.header.names.iter().flat_map(spread).collect();
        true
    }

    /// Whether the further cells are columns of their own, and no sign that the named ones have shifted.
    fn has_unnamed_columns(&self, width: usize) -> bool {
        let named = self.header.names.len();
        let mut cells_before_last = self.first_rows.iter().flat_map(|row| row.iter().take(named.saturating_sub(1)));
        let may_have_shifted = match self.separator {
            Some(Separator::Comma) => !self.first_rows.iter().flatten().any(|it| it.contains('.') && is_value(it)),
            Some(Separator::Spaces) => cells_before_last.any(|cell| !is_value(cell) && !is_missing(cell)),
            _ => false,
        };
        // R writes the number of each row in front of it, without a name.
        let may_be_numbered = width == named + 1 && counts_up(self.first_cells(0));
        !may_have_shifted && !may_be_numbered && self.first_rows.iter().all(|row| row.len() != named)
    }
}
