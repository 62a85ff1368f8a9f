//! Gathers everything that a file leaves ambiguous into one error, which names every parameter to add.

use crate::ReadError;
use crate::error::{quote, quote_all};
use crate::table::DataTable;

pub(crate) type Resolved<T> = Result<T, Ambiguity>;

pub(crate) struct Ambiguity {
    problem: String,
    /// An example, in backticks, of the parameter that would resolve the problem.
    example: String,
}

impl Ambiguity {
    pub(crate) fn new(problem: impl Into<String>, example: impl Into<String>) -> Self {
        Self { problem: problem.into(), example: example.into() }
    }

    /// Asks the user to choose one of several columns for `parameter`.
    pub(crate) fn which(parameter: &str, candidates: &[&str]) -> Self {
        let first = quote(candidates.first().unwrap_or(&""));
        Self::new(
            format!("the {parameter} could be any of {}", quote_all(candidates)),
            format!("`{parameter}: {first}`"),
        )
    }

    /// Adds a second ambiguity, which the user would otherwise meet only after resolving this one.
    pub(crate) fn and(self, next: Self) -> Self {
        Self::new(format!("{}; {}", self.problem, next.problem), format!("{} and {}", self.example, next.example))
    }
}

pub(crate) fn ambiguity_error(
    table: &DataTable,
    ambiguities: impl IntoIterator<Item = Option<Ambiguity>>,
) -> ReadError {
    let (problems, examples): (Vec<_>, Vec<_>) =
        ambiguities.into_iter().flatten().map(|ambiguity| (ambiguity.problem, ambiguity.example)).unzip();
    let columns = quote_all(&table.header.names);
    ReadError::new(
        problems.join("; "),
        format!("add, for example, {}. The columns are {columns}", examples.join(" and ")),
    )
}

/// The error for a table without a header. `fitting` has the column names that the first rows suggest, if they suggest
/// any. Otherwise the help lists `needed`, the names that a header must include.
pub(crate) fn missing_header_error(table: &DataTable, fitting: Option<Vec<(usize, &str)>>, needed: &str) -> ReadError {
    let width = table.header.names.len();
    let help = match fitting {
        Some(fitting) => {
            let named = |column| fitting.iter().find(|(it, _)| *it == column).map(|(_, name)| (*name).to_owned());
            let names = (0..width).map(|column| named(column).unwrap_or_else(|| format!("column{}", column + 1)));
            format!("name them in order; the first rows fit `header: [{}]`", quote_all(names))
        }
        None => format!("name each of them with `header`, in order, with {needed} among the names"),
    };
    let first_row = table.first_rows.first().map(|cells| cells.join(" ")).unwrap_or_default();
    ReadError::new(format!("no header names the {width} columns of {}", quote(&first_row)), help)
}
