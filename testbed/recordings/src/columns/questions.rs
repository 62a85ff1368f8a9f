//! What a file leaves open, gathered into one error that names every parameter to add.

use crate::ReadError;
use crate::error::{quote, quote_all};
use crate::table::Table;

pub(crate) type Answer<T> = Result<T, Question>;

pub(crate) struct Question {
    problem: String,
    /// The parameter that would settle it, as an example in backticks.
    example: String,
}

impl Question {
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

    /// Adds a question that would otherwise come up only once this one is answered.
    pub(crate) fn and(self, next: Self) -> Self {
        Self::new(format!("{}; {}", self.problem, next.problem), format!("{} and {}", self.example, next.example))
    }
}

pub(crate) fn ask(table: &Table, questions: impl IntoIterator<Item = Option<Question>>) -> ReadError {
    let (problems, examples): (Vec<_>, Vec<_>) =
        questions.into_iter().flatten().map(|question| (question.problem, question.example)).unzip();
    let columns = quote_all(&table.header.names);
    ReadError::new(
        problems.join("; "),
        format!("add, for example, {}. The columns are {columns}", examples.join(" and ")),
    )
}

/// `fitting` has a name for each column that the first rows bear out, if they bear any out, and `needed` the names to use.
pub(crate) fn ask_for_header(table: &Table, fitting: Option<Vec<(usize, &str)>>, needed: &str) -> ReadError {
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
