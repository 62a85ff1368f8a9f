//! What a file leaves open, gathered into one error that names every parameter to add.

use super::frame_rate;
use crate::error::{quote, quote_all};
use crate::table::Table;
use crate::{Options, ReadError};

pub(super) type Answer<T> = Result<T, Question>;

pub(super) struct Question {
    problem: String,
    /// The parameter that would settle it, as an example in backticks.
    example: String,
}

impl Question {
    pub(super) fn new(problem: impl Into<String>, example: impl Into<String>) -> Self {
        Self { problem: problem.into(), example: example.into() }
    }

    /// Asks the user to choose one of several columns for `parameter`.
    pub(super) fn which(parameter: &str, candidates: &[&str]) -> Self {
        let first = quote(candidates.first().unwrap_or(&""));
        Self::new(
            format!("the {parameter} could be any of {}", quote_all(candidates)),
            format!("`{parameter}: {first}`"),
        )
    }

    /// Adds a question that would otherwise come up only once this one is answered.
    pub(super) fn and(self, next: Self) -> Self {
        Self::new(format!("{}; {}", self.problem, next.problem), format!("{} and {}", self.example, next.example))
    }
}

pub(super) fn ask(table: &Table, questions: impl IntoIterator<Item = Option<Question>>) -> ReadError {
    let (problems, examples): (Vec<_>, Vec<_>) =
        questions.into_iter().flatten().map(|question| (question.problem, question.example)).unzip();
    let columns = quote_all(&table.header.names);
    ReadError::new(
        problems.join("; "),
        format!("add, for example, {}. The columns are {columns}", examples.join(" and ")),
    )
}

pub(super) fn ask_for_header(table: &Table, options: &Options) -> ReadError {
    let width = table.header.names.len();
    let usual: &[&str] = match width {
        ..=3 => &["time", "x", "y"],
        4 => &["id", "frame", "x", "y"],
        _ => &["id", "frame", "x", "y", "z"],
    };
    let name = |column: usize| usual.get(column).map_or_else(|| format!("column{}", column + 1), ToString::to_string);
    let mut help = format!("name them in order, for example with `header: [{}]`", quote_all((0..width).map(name)));
    if options.fps.is_none() && options.time_unit.is_none() && frame_rate::stated_in(&table.notes).len() != 1 {
        help.push_str(", and if the time is a frame number add its rate, such as `fps: 20`");
    }
    let first_row = table.first_rows.first().map(|cells| cells.join(" ")).unwrap_or_default();
    ReadError::new(format!("no header names the {width} columns of {}", quote(&first_row)), help)
}
