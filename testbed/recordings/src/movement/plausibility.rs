//! Checks the finished tracks for signs that the file was misinterpreted.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::ops::Range;

use super::columns::MovementColumns;
use super::identity::missing_id;
use crate::columns::TimeEncoding;
use crate::error::{quote, quote_all};
use crate::table::DataTable;
use crate::warnings::Warnings;
use crate::{ReadError, Track};

/// The plausible time between the samples of a recording, in seconds.
const USUAL_INTERVALS_S: Range<f64> = 1e-4..4.0;
/// Fewer samples than this are too few to show a pattern.
const MIN_EVIDENCE: usize = 3;
/// More samples than this would only take memory, without changing the result.
const MAX_EVIDENCE: usize = 10_000;

pub(super) fn check(
    tracks: &[Track],
    samples_read: usize,
    table: &DataTable,
    columns: &MovementColumns,
    warnings: &mut Warnings,
) -> Result<(), ReadError> {
    let samples_kept: usize = tracks.iter().map(|track| track.times_s().len()).sum();
    let repeats = samples_read - samples_kept;
    if columns.id.is_empty()
        && columns.bodies.len() == 1
        && !columns.time_is_named
        && repeats >= MIN_EVIDENCE
        && repeats * 3 >= samples_read
    {
        return Err(missing_id(repeats, samples_read, table, columns));
    }
    if let Some(&id) = columns.id.last().filter(|_| tracks.len() >= MIN_EVIDENCE && tracks.len() == samples_kept) {
        let id = quote(table.name(id));
        warnings.warn(format!("each entity has one sample: if column {id} only numbers the rows, rename it"));
    }
    if let Some(ids) = lookalike_ids(tracks) {
        warnings.warn(format!("the ids {} look alike, but are read as two entities", quote_all(ids)));
    }
    if columns.clock == TimeEncoding::AssumedSeconds
        && let Some(interval) = median_interval(tracks).filter(|interval| !USUAL_INTERVALS_S.contains(interval))
    {
        warnings.warn(TimeEncoding::implausible_step_warning(interval, &quote(table.name(columns.time))));
    }
    let is_angle_unit_assumed = columns.angle.is_some_and(|(_, unit)| unit.is_none());
    let mut angles = tracks.iter().flat_map(|track| track.samples().map_while(|sample| sample.angle));
    if is_angle_unit_assumed && let Some(angle) = angles.find(|angle| angle.abs() > 2.0 * TAU) {
        warnings
            .warn(format!("an angle of {angle} is more than two turns: if it is in degrees, add `angle_unit: Deg`"));
    }
    Ok(())
}

/// Finds two ids that differ only in spelling, such as `Ada` and `ada`, or `7` and `7.0`.
fn lookalike_ids(tracks: &[Track]) -> Option<[&str; 2]> {
    let mut seen = BTreeMap::new();
    tracks.iter().map(|track| track.id()).find_map(|id| {
        let visible = id
            .strip_suffix(".0")
            .unwrap_or(id)
            .trim_end_matches('.')
            .replace(|c: char| c.is_whitespace() || c.is_control(), "");
        seen.insert(visible.to_lowercase(), id).map(|earlier| [earlier, id])
    })
}

fn median_interval(tracks: &[Track]) -> Option<f64> {
    let pairs = tracks.iter().flat_map(|track| track.times_s().zip(track.times_s().skip(1)));
    let mut intervals: Vec<_> = pairs.map(|(earlier, later)| later - earlier).take(MAX_EVIDENCE).collect();
    let middle = intervals.len() / 2;
    (!intervals.is_empty()).then(|| *intervals.select_nth_unstable_by(middle, f64::total_cmp).1)
}
