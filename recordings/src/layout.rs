//! How a file was understood, in words.

use std::slice;

use crate::columns::Columns;
use crate::error::quote_all;
use crate::table::Table;
use crate::values::DecimalMark;

/// How a file was understood: which columns were read, and how it was saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    facts: Vec<(&'static str, String)>,
}

impl Layout {
    pub(crate) fn new(encoding: &str, table: &Table, columns: &Columns, decimal_mark: DecimalMark) -> Self {
        let describe = |indices: &[usize]| {
            let noun = if indices.len() == 1 { "column" } else { "columns" };
            format!("{noun} {}", quote_all(indices.iter().map(|&index| table.name(index))))
        };
        let facts = [
            ("time", Some(format!("{}, {}", describe(&[columns.time]), columns.clock))),
            ("id", Some(columns.id.map_or_else(|| "none, so there is one entity".to_owned(), |id| describe(&[id])))),
            ("position", Some(describe(&columns.position))),
            ("velocity", columns.velocity.as_deref().map(describe)),
            ("angle", columns.angle.as_ref().map(slice::from_ref).map(describe)),
            ("rotation", columns.rotation.as_deref().map(describe)),
            ("header", Some(table.header.source.to_string())),
            ("separator", Some(table.separator.name().to_owned())),
            ("decimal mark", Some(decimal_mark.name().to_owned())),
            ("encoding", Some(encoding.to_owned())),
        ];
        Self { facts: facts.into_iter().filter_map(|(topic, fact)| Some((topic, fact?))).collect() }
    }

    /// Topics and what was found for each, such as `("separator", "comma")`, in the order to show them.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        self.facts.clone()
    }
}
