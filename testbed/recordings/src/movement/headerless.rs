//! Suggests names for the columns of a table that has no header.

use super::MovementOptions;
use super::evidence::FirstRows;
use crate::ReadError;
use crate::columns::{frame_rates_in, missing_header_error};
use crate::table::DataTable;
use crate::values::parse_with_either_mark as number;

/// The column indices that are tried for the time and the id. The position is assumed to follow them.
const ORDERS: [(usize, Option<usize>); 3] = [(1, Some(0)), (0, Some(1)), (0, None)];
/// The number of columns in a 2D position, a 3D position, and a 3D position with a quaternion.
const POSE_WIDTHS: [usize; 3] = [2, 3, 7];
/// A column that rises for more rows than this may be a time.
const MIN_RISING_ROWS: usize = 40;
/// A whole number of this size or more is a Unix time, and not a frame.
const MIN_EPOCH: f64 = 1e9;

pub(super) fn no_header(table: &DataTable, options: &MovementOptions) -> ReadError {
    let fitting = fitting_names(table);
    let may_count_frames = fitting.as_ref().is_none_or(|names| names.iter().any(|(_, name)| *name == "frame"));
    let mut error = missing_header_error(table, fitting, "time or frame, x, y, and any id");
    if may_count_frames
        && options.fps.is_none()
        && options.time_unit.is_none()
        && frame_rates_in(&table.notes).len() != 1
    {
        error
            .help
            .push_str(". Frames need their rate, such as `fps: 20` for 20 a second. Milliseconds are named time_ms");
    }
    error
}

/// Finds column names under which time goes forward for each entity. A choice with an id wins if the id is needed, and
/// then the one with the smoothest movement.
fn fitting_names(table: &DataTable) -> Option<Vec<(usize, &'static str)>> {
    let fits = ORDERS.into_iter().filter_map(|(time, id)| {
        let x = time.max(id.unwrap_or(0)) + 1;
        let evidence = FirstRows::new(table, time, &[x, x + 1]);
        let fit = evidence.fit(id.as_slice());
        let is_sound = !evidence.is_empty() && fit.repeats == 0 && 20 * fit.steps_back < table.first_rows.len();
        // An x in whole numbers also recurs like an id, but the rows are just as smooth without grouping by it.
        let is_needed = || {
            fit.entities == 1
                || evidence.fit(&[]).repeats > 0
                || fit.is_far_smoother_than(&evidence.fit(&[]))
                || time > 0
        };
        (is_sound && id.is_none_or(|id| evidence.may_be_id(id) && fit.recurs() && is_needed()))
            .then_some((time, id, x, fit.step))
    });
    let (time, id, x, _) = fits.min_by(|a, b| a.1.is_none().cmp(&b.1.is_none()).then(a.3.total_cmp(&b.3)))?;
    // Suggest nothing if a second time column could be mistaken for an axis, or if the table is so wide that the
    // position could be anywhere.
    let rises = |column| {
        let numbers = Vec::from_iter(table.first_cells(column).filter_map(number));
        numbers.len() > MIN_RISING_ROWS && numbers.is_sorted_by(|a, b| a < b)
    };
    let is_clock = id.is_none() && (x..table.header.names.len()).any(rises);
    let numbers = (x..table.header.names.len()).filter(|&it| table.first_cells(it).any(|cell| number(cell).is_some()));
    if (is_clock && table.header.names.len() > x + 2) || !POSE_WIDTHS.contains(&numbers.count()) {
        return None;
    }
    let is_frame = |cell| number(cell).is_some_and(|number| number.fract() == 0.0 && number < MIN_EPOCH);
    let mut names =
        vec![(time, if table.first_cells(time).all(is_frame) { "frame" } else { "time" }), (x, "x"), (x + 1, "y")];
    names.extend(id.map(|id| (id, "id")));
    names.extend(table.first_cells(x + 2).all(|cell| number(cell).is_some()).then_some((x + 2, "z")));
    Some(names)
}
