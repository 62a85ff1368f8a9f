//! A table of text, before it is rendered for the terminal, the report, Markdown or LaTeX.

use crate::Results;
use crate::analysis::judgements::RequirementVerdict;
use crate::grid::{GridPoint, agrees};
use crate::sorting::sort_by_key;

/// A longer table is cut short. Its CSV file has all the rows.
pub(super) const MAX_ROWS: usize = 500;

/// A table in plain text, which the terminal, the report, Markdown and LaTeX each render.
#[derive(Default)]
pub(crate) struct TextTable {
    pub(crate) title: String,
    /// A note on how to read the table.
    pub(crate) note: String,
    /// What the table's metrics mean.
    pub(crate) glossary: Vec<String>,
    /// The CSV file that has all the table's rows.
    pub(crate) csv_file: &'static str,
    pub(crate) head: Vec<String>,
    pub(crate) rows: Vec<Vec<TableCell>>,
    /// How many rows were cut from `rows`.
    pub(crate) left_out: usize,
    /// How many columns, from the left, identify a row.
    pub(crate) keys: usize,
}

/// One cell of a table.
pub(crate) struct TableCell {
    pub(crate) text: String,
    /// The verdict that the cell is coloured by, if it shows a judgement.
    pub(crate) verdict: Option<RequirementVerdict>,
}

impl<T: Into<String>> From<T> for TableCell {
    fn from(text: T) -> Self {
        Self { text: text.into(), verdict: None }
    }
}

/// If there are too many rows to show, moves the rows of the recommended setting to the front, led by those of the
/// recommended scheme. `subject` gives a row's schemes and point.
pub(super) fn put_recommended_first<R>(
    results: &Results<'_>,
    rows: &mut [R],
    subject: impl Fn(&R) -> (Vec<&str>, &GridPoint),
) {
    if rows.len() <= MAX_ROWS {
        return;
    }
    let standings = results.overall_standings();
    let setting = standings.first().map_or_else(|| results.study.grid.origin(), |best| best.cells[0].setting.clone());
    let scheme = results.ranked_schemes().first().map(|index| results.study.schemes[*index].name.as_str());
    sort_by_key(rows, |row| {
        let (schemes, point) = subject(row);
        (!agrees(point, &setting), !scheme.is_some_and(|it| schemes.contains(&it)))
    });
}
