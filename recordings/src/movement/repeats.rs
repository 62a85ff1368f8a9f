//! Finds the samples of a log that was written more often than its positions changed.

use std::ops::Range;

use super::Track;

/// A position that changes again within this time was stale. One that lasts longer is a real stop.
const LONGEST_UPDATE_S: f64 = 0.25;
/// The samples that are looked at to tell whether a file has stale ones.
const EVIDENCE: usize = 20_000;
/// It has if at least this many of its moves, and this share, follow one.
const LEAST_STALE: (usize, f64) = (5, 0.1);

/// Whether brief repeats are so common that they must come from the logging.
pub(super) fn are_common(tracks: &[Track]) -> bool {
    let each = (EVIDENCE / tracks.len().max(1)).max(100);
    let runs = tracks.iter().flat_map(|track| runs(track).take(each).map(move |run| is_stale(track, &run)));
    let (stale, all) = runs.take(EVIDENCE).fold((0, 0), |(stale, all), it| (stale + usize::from(it), all + 1));
    stale >= LEAST_STALE.0 && stale as f64 >= LEAST_STALE.1 * f64::from(all)
}

/// Keeps only the first of each brief run of equal samples.
pub(super) fn drop_from(track: &mut Track) {
    let fresh = runs(track).flat_map(|run| if is_stale(track, &run) { run.start..run.start + 1 } else { run });
    let kept = Vec::from_iter(fresh.map(|place| place as u32));
    track.components.iter_mut().chain([&mut track.steps]).for_each(|series| series.pick(&kept));
}

fn is_stale(track: &Track, run: &Range<usize>) -> bool {
    let is_between_moves = run.start > 0 && run.end < track.steps.len();
    run.len() > 1 && is_between_moves && track.time_s(run.end) - track.time_s(run.start) <= LONGEST_UPDATE_S
}

/// The runs of samples that differ only in their times.
fn runs(track: &Track) -> impl Iterator<Item = Range<usize>> {
    let (count, mut start) = (track.steps.len(), 0);
    let changes =
        move |&place: &usize| place == count || track.components.iter().any(|it| it.get(place) != it.get(place - 1));
    (1..=count).filter(changes).map(move |end| std::mem::replace(&mut start, end)..end)
}
