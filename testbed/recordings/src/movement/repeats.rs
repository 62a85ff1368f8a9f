//! Finds stale samples: the repeats in a log that was written more often than its positions changed.

use std::ops::Range;

use super::Track;
use crate::quantile;

/// A repeated position that changes within this time was stale. One that lasts longer is a real stop.
const MAX_UPDATE_S: f64 = 0.25;
/// If nearly all positions last about equally long, they count as stale for up to this long.
const MAX_STEADY_UPDATE_S: f64 = 1.0;
/// How many runs of samples are examined to decide whether a file has stale samples.
const MAX_EXAMINED: usize = 20_000;
/// A file has stale samples if at least this many of its moves, and this share of them, follow a repeat.
const MIN_STALE: (usize, f64) = (5, 0.1);

/// How long the positions of a log stay stale.
#[derive(Clone, Copy)]
pub(super) struct StaleDurations {
    usual_s: f64,
    /// A position that lasts longer than this is a real stop.
    limit_s: f64,
}

/// Returns `None` unless repeats are so common that they must come from the logging.
pub(super) fn staleness(tracks: &[Track]) -> Option<StaleDurations> {
    let each = (MAX_EXAMINED / tracks.len().max(1)).max(100);
    let held = tracks.iter().flat_map(|track| runs(track).take(each).map(move |run| held_s(track, &run)));
    let held = Vec::from_iter(held.take(MAX_EXAMINED));
    let count = |limit_s: f64| held.iter().flatten().filter(|seconds| **seconds <= limit_s).count();
    let usual_s = quantile(held.iter().flatten().copied(), 0.5)?;
    let is_steady =
        usual_s <= MAX_STEADY_UPDATE_S && 5 * (count(1.5 * usual_s) - count(usual_s / 1.5)) >= 4 * held.len();
    let limit_s = if is_steady { MAX_UPDATE_S.max(1.5 * usual_s) } else { MAX_UPDATE_S };
    (count(limit_s) >= MIN_STALE.0 && count(limit_s) as f64 >= MIN_STALE.1 * held.len() as f64)
        .then_some(StaleDurations { usual_s: usual_s.min(limit_s), limit_s })
}

/// Keeps only the first sample of each stale position. A real stop is ended one update before the next position, so
/// that the entity does not jump when it starts again.
pub(super) fn drop_from(track: &mut Track, StaleDurations { usual_s, limit_s }: StaleDurations) {
    let fresh = runs(track).flat_map(|run| match held_s(track, &run) {
        Some(seconds) if seconds <= limit_s => run.start..run.start + 1,
        // The factor of 0.99 allows for rounding in the times.
        Some(_) => run.start..track.samples_until(track.time_s(run.end) - 0.99 * usual_s).clamp(run.start + 1, run.end),
        None => run,
    });
    let kept = Vec::from_iter(fresh.map(|index| index as u32));
    for series in track.components.iter_mut().chain([&mut track.steps]) {
        series.pick(&kept);
    }
}

/// How long a run lasts, if it repeats a position and is followed by a move.
fn held_s(track: &Track, run: &Range<usize>) -> Option<f64> {
    (run.len() > 1 && run.end < track.steps.len()).then(|| track.time_s(run.end) - track.time_s(run.start))
}

/// The runs of samples that differ only in their times.
fn runs(track: &Track) -> impl Iterator<Item = Range<usize>> {
    let (count, mut start) = (track.steps.len(), 0);
    let changes =
        move |&index: &usize| index == count || track.components.iter().any(|it| it.get(index) != it.get(index - 1));
    (1..=count).filter(changes).map(move |end| std::mem::replace(&mut start, end)..end)
}
