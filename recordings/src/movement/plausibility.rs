//! Looks at the finished tracks for signs that the file was misunderstood.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;
use std::ops::Range;

use super::columns::Columns;
use crate::columns::{Clock, Name};
use crate::error::{quote, quote_all};
use crate::table::Table;
use crate::warnings::Warnings;
use crate::{ReadError, Track};

/// The seconds between samples that a recording of movement can be expected to have.
const USUAL_INTERVALS_S: Range<f64> = 1e-4..4.0;
/// Fewer samples than this show no pattern.
const MIN_EVIDENCE: usize = 3;
/// More would show no other, and take memory.
const MAX_EVIDENCE: usize = 10_000;
/// Each of these is set against all before it.
const ZIGZAG_SAMPLES: usize = 300;
/// How many times nearer an earlier sample must be.
const LEAP: f64 = 4.0;

pub(super) fn check(
    tracks: &[Track],
    samples_read: usize,
    table: &Table,
    columns: &Columns,
    warnings: &mut Warnings,
) -> Result<(), ReadError> {
    let samples_kept: usize = tracks.iter().map(|track| track.times_s().len()).sum();
    let repeats = samples_read - samples_kept;
    if columns.id.is_none()
        && columns.bodies.len() == 1
        && !columns.time_is_named
        && repeats >= MIN_EVIDENCE
        && repeats * 3 >= samples_read
    {
        return Err(missing_id(repeats, samples_read, table, columns));
    }
    if let [only] = tracks
        && columns.id.is_none()
        && zigzags(only)
        && let Some(column) = likely_id(table, columns)
    {
        let id = quote(table.name(column));
        warnings.remark(format!("the rows leap to and fro, as those of several entities do: if so, add `id: {id}`"));
    }
    if let Some(id) = columns.id.filter(|_| tracks.len() >= MIN_EVIDENCE && tracks.len() == samples_kept) {
        let id = quote(table.name(id));
        warnings.remark(format!("each entity has one sample: if column {id} only numbers the rows, rename it"));
    }
    if let Some(ids) = lookalike_ids(tracks) {
        warnings.remark(format!("the ids {} look alike, but are read as two entities", quote_all(ids)));
    }
    if columns.clock == Clock::AssumedSeconds
        && let Some(interval) = median_interval(tracks).filter(|interval| !USUAL_INTERVALS_S.contains(interval))
    {
        warnings.remark(Clock::doubt(interval, &quote(table.name(columns.time))));
    }
    let mut angles = tracks.iter().flat_map(|track| track.samples().map_while(|sample| sample.angle));
    if let Some(angle) = angles.find(|angle| angle.abs() > 2.0 * TAU) {
        warnings.remark(format!("an angle of {angle} is more than two turns: angles are read as radians, not degrees"));
    }
    Ok(())
}

fn missing_id(repeats: usize, samples_read: usize, table: &Table, columns: &Columns) -> ReadError {
    let names = &table.header.names;
    let unread = likely_id(table, columns).or((0..names.len()).find(|column| !columns.numeric().contains(column)));
    let (id, time) = (quote(unread.map_or("player", |column| table.name(column))), quote(table.name(columns.time)));
    ReadError::new(
        format!("{repeats} of {samples_read} rows repeat a time, and no column has a usual name for an id"),
        format!(
            "add, for example, `id: {id}`; if there is only one entity, add `time: {time}` to keep the last row for \
             each time. The columns are {}",
            quote_all(names)
        ),
    )
}

/// Whether most samples are much nearer to some earlier one than to the one just before.
fn zigzags(track: &Track) -> bool {
    let positions = Vec::from_iter(track.samples().take(ZIGZAG_SAMPLES).map(|sample| sample.position));
    let squared =
        |a: usize, b: usize| (0..3).map(|axis| positions[a][axis] - positions[b][axis]).map(|it| it * it).sum::<f64>();
    let leaps = |at: &usize| (0..at - 1).any(|earlier| squared(*at, earlier) * LEAP * LEAP < squared(*at, at - 1));
    let count = (2..positions.len()).filter(leaps).count();
    count > 0 && 2 * count + 2 >= positions.len()
}

/// Among the unread columns that change from row to row: one that is named as an id, or else has the fewest values.
fn likely_id(table: &Table, columns: &Columns) -> Option<usize> {
    let changes = |column: &usize| {
        let cells = Vec::from_iter(table.first_cells(*column));
        2 * cells.windows(2).filter(|pair| pair[0] != pair[1]).count() >= cells.len().max(2)
    };
    let unread = (0..table.header.names.len()).filter(|column| !columns.numeric().contains(column));
    unread.filter(changes).min_by_key(|&column| {
        (!Name::new(table.name(column)).has_any_word(&["id"]), BTreeSet::from_iter(table.first_cells(column)).len())
    })
}

/// Two ids that differ only as `Ada` and `ada` do, or `7` and `7.0`.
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
