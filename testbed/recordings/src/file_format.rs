//! Describes to the user how a file was interpreted.

use crate::error::quote_all;
use crate::table::DataTable;
use crate::values::DecimalMark;

pub(crate) type FormatFact = (&'static str, String);

/// How a file was understood: what was read from it, and how it was saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileFormat {
    facts: Vec<FormatFact>,
}

impl FileFormat {
    pub(crate) fn new(mut facts: Vec<FormatFact>, encoding: &str) -> Self {
        facts.push(("encoding", encoding.into()));
        Self { facts }
    }

    pub(crate) fn of_table(mut facts: Vec<FormatFact>, table: &DataTable, mark: DecimalMark, encoding: &str) -> Self {
        facts.push(("header", table.header.source.to_string()));
        facts.extend(table.separator.map(|separator| ("separator", separator.name().into())));
        facts.push(("decimal mark", mark.name().into()));
        Self::new(facts, encoding)
    }

    /// Topics and what was found for each, such as `("separator", "comma")`, in the order to show them.
    pub fn facts(&self) -> &[(&'static str, String)] {
        &self.facts
    }
}

pub(crate) fn describe(table: &DataTable, columns: &[usize]) -> String {
    let noun = if columns.len() == 1 { "column" } else { "columns" };
    format!("{noun} {}", quote_all(columns.iter().map(|&column| table.name(column))))
}
