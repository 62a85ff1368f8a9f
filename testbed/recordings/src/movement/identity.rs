//! Finds the columns that tell the entities apart, and checks them against the rows.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::columns::MovementColumns;
use super::evidence::FirstRows;
use crate::ReadError;
use crate::column_name::ColumnName;
use crate::error::{quote, quote_all};
use crate::table::{DataTable, HeaderSource, LIST_COLUMN, PLACE_COLUMN};
use crate::values::is_value;
use crate::warnings::Warnings;

/// A column of numbers with one of these words in its name is meant to tell entities apart.
const NUMBER_WORDS: &[&str] = &["id", "uid", "number", "no", "num", "jersey", "shirt", "slot", "index", "team"];
/// A column with one of these words in its name tells rounds apart.
const ROUND_WORDS: &[&str] =
    &["round", "match", "game", "map", "level", "lap", "half", "period", "session", "run", "trial"];

/// The columns that together tell the entities apart, as a team and a shirt number do.
///
/// # Errors
///
/// If a table has no id column, but its rows are those of several entities.
pub(super) fn complete_id(
    table: &DataTable,
    columns: &MovementColumns,
    warnings: &mut Warnings,
) -> Result<Vec<usize>, ReadError> {
    let Some(body) = columns.bodies.iter().find(|body| body.name.is_none()) else { return Ok(Vec::new()) };
    let search = IdSearch::new(table, columns, &body.position);
    if let &[id] = &columns.id[..] {
        let swapped = FirstRows::new(table, id, &body.position).fit(&[columns.time]);
        if table.header.source == HeaderSource::Parameter && swapped.is_far_smoother_than(&search.evidence.fit(&[id])) {
            warnings.warn("the entities move far more smoothly with the time and the id swapped: check `header`");
        }
        return Ok(search.qualified(id));
    }
    let position_column = table.column_named(PLACE_COLUMN).filter(|_| !table.of_whole_line.contains(&body.position[0]));
    let without = search.evidence.fit(&[]);
    let ids = search.candidates.iter().filter(|&&it| Some(it) != position_column).map(|&it| search.qualified(it));
    let fits = ids.map(|id| (search.evidence.fit(&id), id)).filter(|(fit, _)| fit.is_far_smoother_than(&without));
    match (fits.min_by(|(a, _), (b, _)| a.entities.cmp(&b.entities).then(a.step.total_cmp(&b.step))), position_column) {
        // The objects in a JSON list are separate entities, whether or not a key identifies them.
        (key, Some(position_column)) => {
            let by_position = search.qualified(position_column);
            let is_label = |column: usize| {
                ColumnName::new(table.name(column)).has_any_word(NUMBER_WORDS)
                    || !table.first_cells(column).any(is_value)
            };
            // An unrelated number, such as health, may happen to tell the first rows apart, so a key needs stronger
            // evidence.
            let key = key.filter(|(fit, id)| {
                is_label(id[id.len() - 1]) || 2.0 * fit.step < search.evidence.fit(&by_position).step
            });
            if key.is_none() {
                warnings
                    .warn("the listed objects are told apart by their places: if a key does that, name it with `id`");
            }
            Ok(key.map_or(by_position, |(_, id)| id))
        }
        (Some((_, id)), None) if !columns.time_is_named => {
            let problem = "the rows leap to and fro, as those of several entities do";
            Err(ask_for_id(problem, id.last().copied(), table, columns))
        }
        _ => Ok(Vec::new()),
    }
}

/// Finds a label column that changes on the `line` at which the clock first restarts. If there is one, that line starts
/// the next entity rather than a new round.
pub(super) fn changing_at(line: usize, table: &DataTable, columns: &MovementColumns) -> Option<usize> {
    let (mut before, read) = (Vec::new(), [columns.numeric(), columns.id.clone()].concat());
    let after = table.visit(|row| {
        let cells = Vec::from_iter(row.cells().map(String::from));
        if row.line >= line {
            return Ok(ControlFlow::Break(cells));
        }
        before = cells;
        Ok(ControlFlow::Continue(()))
    });
    let after = after.ok()??;
    (0..before.len().min(after.len()).min(table.header.names.len())).filter(|it| !read.contains(it)).find(|&column| {
        let (name, first) = (ColumnName::new(table.name(column)), table.first_cells(column).next());
        let is_label =
            (name.has_any_word(NUMBER_WORDS) || !is_value(&after[column])) && !name.has_any_word(ROUND_WORDS);
        let stays_until_then =
            first == Some(&before[column]) && BTreeSet::from_iter(table.first_cells(column).take(5)).len() == 1;
        is_label
            && stays_until_then
            && before[column] != after[column]
            && !after[column].is_empty()
            && !before[column].is_empty()
    })
}

/// Sorts the candidates for the id by how well they fit the first rows, best first.
pub(super) fn sort_by_fit(ids: &mut [usize], table: &DataTable, time: usize, position: &[usize]) {
    let evidence = FirstRows::new(table, time, position);
    ids.sort_by_cached_key(|&id| {
        let fit = evidence.fit(&[id]);
        // Non-negative floats sort in the same order as their bits.
        (!fit.recurs(), fit.repeats, fit.step.to_bits())
    });
}

/// The error for a table without an id in which many rows repeat a time.
pub(super) fn missing_id(repeats: usize, rows: usize, table: &DataTable, columns: &MovementColumns) -> ReadError {
    let search = IdSearch::new(table, columns, &columns.bodies[0].position);
    let fits = search.candidates.iter().map(|&column| (column, search.evidence.fit(&[column])));
    let is_named_id = |column| ColumnName::new(table.name(column)).has_any_word(&["id"]);
    let likely = fits.filter(|(column, fit)| fit.repeats == 0 && is_named_id(*column)).map(|it| it.0).next();
    ask_for_id(&format!("{repeats} of {rows} rows repeat a time"), likely, table, columns)
}

fn ask_for_id(problem: &str, likely: Option<usize>, table: &DataTable, columns: &MovementColumns) -> ReadError {
    let add =
        likely.map_or("name the id's column with `id`".into(), |it| format!("add `id: {}`", quote(table.name(it))));
    ReadError::new(
        format!("{problem}, and no column has a usual name for an id"),
        format!(
            "{add}; if there is only one entity, add `time: {}` to keep the last row for each time. The columns are {}",
            quote(table.name(columns.time)),
            quote_all(&table.header.names)
        ),
    )
}

struct IdSearch<'t> {
    evidence: FirstRows<'t>,
    candidates: Vec<usize>,
    /// In JSON Lines, the column that names an object's list.
    list: Option<usize>,
    /// In JSON Lines, the column that gives an object's position in its list.
    position_column: Option<usize>,
}

impl<'t> IdSearch<'t> {
    fn new(table: &'t DataTable, columns: &MovementColumns, position: &[usize]) -> Self {
        let evidence = FirstRows::new(table, columns.time, position);
        let candidates = evidence.candidates(table, &columns.numeric());
        Self {
            evidence,
            candidates,
            list: table.column_named(LIST_COLUMN),
            position_column: table.column_named(PLACE_COLUMN),
        }
    }

    /// The id column, preceded by a second column if that separates entities which share an id.
    fn qualified(&self, id: usize) -> Vec<usize> {
        let alone = self.evidence.fit(&[id]);
        if alone.repeats == 0 {
            return vec![id];
        }
        let by_list = self.list.filter(|&list| self.evidence.fit(&[list, id]).repeats == 0);
        let mut others = self.candidates.iter().copied().filter(|&it| Some(it) != self.position_column);
        let by_other = || others.find(|&other| self.evidence.fit(&[other, id]).is_far_smoother_than(&alone));
        by_list.or_else(by_other).into_iter().chain([id]).collect()
    }
}
