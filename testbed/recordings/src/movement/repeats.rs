//! Finds the samples of a log that was written more often than its positions changed.

use std::ops::Range;

use super::Track;
use crate::quantile;

/// A position that changes again within this time was stale. One that lasts longer is a real stop.
const LONGEST_UPDATE_S: f64 = 0.25;
/// Unless nearly all positions last about as long, which may be up to this.
const LONGEST_STEADY_UPDATE_S: f64 = 1.0;
/// The samples that are looked at to tell whether a file has stale ones.
const EVIDENCE: usize = 20_000;
/// It has if at least this many of its moves, and this share, follow one.
const LEAST_STALE: (usize, f64) = (5, 0.1);

/// How long the positions of a log are stale for.
#[derive(Clone, Copy)]
pub(super) struct Staleness {
    usual_s: f64,
    /// A position that lasts longer is a stop.
    limit_s: f64,
}

/// None unless repeats are so common that they must come from the logging.
pub(super) fn staleness(tracks: &[Track]) -> Option<Staleness> {
    let each = (EVIDENCE / tracks.len().max(1)).max(100);
    let held = tracks.iter().flat_map(|track| runs(track).take(each).map(move |run| held_s(track, &run)));
    let held = Vec::from_iter(held.take(EVIDENCE));
    let count = |limit_s: f64| held.iter().flatten().filter(|seconds| **seconds <= limit_s).count();
    let usual_s = quantile(held.iter().flatten().copied(), 0.5)?;
    let is_steady =
        usual_s <= LONGEST_STEADY_UPDATE_S && 5 * (count(1.5 * usual_s) - count(usual_s / 1.5)) >= 4 * held.len();
    let limit_s = if is_steady { LONGEST_UPDATE_S.max(1.5 * usual_s) } else { LONGEST_UPDATE_S };
    (count(limit_s) >= LEAST_STALE.0 && count(limit_s) as f64 >= LEAST_STALE.1 * held.len() as f64)
        .then_some(Staleness { usual_s: usual_s.min(limit_s), limit_s })
}

/// Keeps only the first sample of a stale position. A stop ends one update before the next position, so the start is no leap.
pub(super) fn drop_from(track: &mut Track, Staleness { usual_s, limit_s }: Staleness) {
    let fresh = runs(track).flat_map(|run| match held_s(track, &run) {
        Some(seconds) if seconds <= limit_s => run.start..run.start + 1,
        // The hundredth allows for rounding in the times.
        Some(_) => run.start..track.samples_until(track.time_s(run.end) - 0.99 * usual_s).clamp(run.start + 1, run.end),
        None => run,
    });
    let kept = Vec::from_iter(fresh.map(|place| place as u32));
    track.components.iter_mut().chain([&mut track.steps]).for_each(|series| series.pick(&kept));
}

/// How long a run lasts, if it repeats a position until the next move.
fn held_s(track: &Track, run: &Range<usize>) -> Option<f64> {
    (run.len() > 1 && run.end < track.steps.len()).then(|| track.time_s(run.end) - track.time_s(run.start))
}

/// The runs of samples that differ only in their times.
fn runs(track: &Track) -> impl Iterator<Item = Range<usize>> {
    let (count, mut start) = (track.steps.len(), 0);
    let changes =
        move |&place: &usize| place == count || track.components.iter().any(|it| it.get(place) != it.get(place - 1));
    (1..=count).filter(changes).map(move |end| std::mem::replace(&mut start, end)..end)
}
