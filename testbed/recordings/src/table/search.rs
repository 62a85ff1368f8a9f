//! What to look for in a file, and how to recognize its header.

use crate::FileKind;
use crate::column_name::ColumnName;

/// A header needs this many familiar names. A single one can be chance, as in the title `Time,12:00`.
pub(super) const MIN_FAMILIAR_NAMES: usize = 2;

/// What is known about a table before it is found.
pub(crate) struct TableSearch<'a> {
    pub(crate) file_kind: FileKind,
    /// The columns that the user has named.
    pub(crate) wanted: Vec<ColumnName>,
    /// The user's names for all the columns.
    pub(crate) header: Option<&'a [String]>,
}

pub(super) fn count_familiar(cells: &[String], search: &TableSearch) -> usize {
    let is_familiar = |name: &ColumnName| {
        search.file_kind.is_familiar(name) || search.wanted.iter().any(|wanted| wanted.matches(name))
    };
    let mut familiar: Vec<_> = cells.iter().map(|cell| ColumnName::new(cell)).filter(is_familiar).collect();
    familiar.dedup_by(|one, other| one.matches(other));
    familiar.len()
}
