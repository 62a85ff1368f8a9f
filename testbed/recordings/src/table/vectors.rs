//! Gives each component of a vector a column of its own, so that the rest of the crate sees only numbers.

use std::iter;

use super::line::OpeningLine;
use crate::values::{VectorText, is_missing, is_value};

/// For each column of the file, the names of its components. A column that holds no vectors has none.
#[derive(Default)]
pub(super) struct VectorColumns(Vec<&'static [&'static str]>);

impl VectorColumns {
    /// Finds the vector columns: those in which most of the non-missing cells of the first rows are vectors.
    pub(super) fn in_rows(lines: &[OpeningLine]) -> Self {
        let rows = || lines.iter().filter(|line| line.is_data);
        let names_in = |column: usize| {
            let cells = Vec::from_iter(rows().filter_map(|line| line.cells.get(column)).filter(|it| !is_missing(it)));
            let vectors =
                Vec::from_iter(cells.iter().filter(|it| !is_value(it)).filter_map(|it| VectorText::parse(it)));
            let longest = vectors.iter().map(|vector| vector.names).max_by_key(|names| names.len());
            longest.filter(|_| 2 * vectors.len() > cells.len()).unwrap_or_default()
        };
        Self((0..rows().map(|line| line.cells.len()).max().unwrap_or(0)).map(names_in).collect())
    }

    /// How many columns are added by expanding the vectors.
    pub(super) fn added_columns(&self) -> usize {
        self.0.iter().map(|names| names.len().saturating_sub(1)).sum()
    }

    /// For each column after expansion, whether it is a component of a vector.
    pub(super) fn components(&self) -> Vec<bool> {
        self.0.iter().flat_map(|names| iter::repeat_n(!names.is_empty(), names.len().max(1))).collect()
    }

    /// Calls `take` with a cell or, in a vector column, with each of its components.
    pub(super) fn spread(&self, column: usize, cell: &str, mut take: impl FnMut(&str)) {
        let width = self.0.get(column).map_or(0, |names| names.len());
        let vector = if width > 0 { VectorText::parse(cell).filter(|it| it.names.len() <= width) } else { None };
        let Some(vector) = vector else {
            // Keep other text in a vector column whole, so that an error can quote it.
            take(cell);
            for _ in 1..width {
                take("");
            }
            return;
        };
        for component in vector.components().iter().chain(iter::repeat(&"")).take(width) {
            take(component);
        }
    }

    pub(super) fn spread_row(&self, cells: &[String]) -> Vec<String> {
        let mut spread = Vec::new();
        for (column, cell) in cells.iter().enumerate() {
            self.spread(column, cell, |part| spread.push(part.to_owned()));
        }
        spread
    }

    pub(super) fn spread_names(&self, names: &[String]) -> Vec<String> {
        let spread = |(column, name): (usize, &String)| match self.0.get(column) {
            Some(components) if !components.is_empty() => component_names(name, components),
            _ => vec![name.clone()],
        };
        names.iter().enumerate().flat_map(spread).collect()
    }
}

/// The names of a vector's components, such as `Position.x (m)` for the column `Position (m)`.
pub(super) fn component_names(name: &str, components: &[&str]) -> Vec<String> {
    let stem = name.split(['(', '[']).next().unwrap_or(name).trim_end();
    let named = |component| format!("{stem}.{component}{}", &name[stem.len()..]);
    components.iter().map(|component| if name.is_empty() { String::new() } else { named(component) }).collect()
}
