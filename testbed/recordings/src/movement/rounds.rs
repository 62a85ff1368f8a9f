//! Concatenates the rounds of a file whose clock restarts in each round.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::series::CompactSeries;
use super::unsorted_track::UnsortedTrack;
use crate::values::restarts;
use crate::warnings::{Anomaly, Warnings};

/// Shifts the times of each round to just after those of the previous round. Returns a time between each two rounds.
///
/// `steps_back` has the lines at which the file's time goes back.
pub(super) fn concatenate(
    drafts: &mut IndexMap<String, UnsortedTrack>,
    steps_back: &[u32],
    warnings: &mut Warnings,
) -> Vec<f64> {
    let (first_lines, gap) = first_lines(drafts, steps_back);
    if first_lines.is_empty() {
        return Vec::new();
    }
    let restarts_until = |line| first_lines.partition_point(|&first| first <= line);
    // In a file that is sorted by entity, each entity goes through all the rounds.
    let last_line = |draft: &UnsortedTrack| draft.line(draft.steps.len() - 1).max(draft.last_line_in_order);
    let is_by_entity = drafts.values().zip(drafts.values().skip(1)).all(|(one, next)| last_line(one) < next.line(0));
    let round_of = |draft: &UnsortedTrack, index| {
        restarts_until(draft.line(index)) - if is_by_entity { restarts_until(draft.line(0)) } else { 0 }
    };
    let mut spans = vec![(f64::INFINITY, f64::NEG_INFINITY); first_lines.len() + 1];
    for (draft, index) in drafts.values().flat_map(|draft| (0..draft.steps.len()).map(move |index| (draft, index))) {
        let (span, time) = (&mut spans[round_of(draft, index)], draft.steps.get(index));
        *span = (span.0.min(time), span.1.max(time));
    }
    spans.truncate(spans.iter().rposition(|span| span.0 <= span.1).map_or(1, |last| last + 1));
    let (mut shifts, mut starts, mut end) = (vec![0.0], Vec::new(), spans[0].1);
    for (&(earliest, latest), &line) in spans[1..].iter().zip(&first_lines) {
        warnings.count(Anomaly::Restart, line);
        shifts.push(end + gap - earliest);
        starts.push(end + gap / 2.0);
        end += (gap + latest - earliest).max(0.0);
    }
    for draft in drafts.values_mut() {
        let mut shifted = CompactSeries::default();
        for index in 0..draft.steps.len() {
            shifted.push(draft.steps.get(index) + shifts[round_of(draft, index)]);
        }
        draft.steps = shifted;
    }
    starts
}

/// Returns the first line of each round after the first, and a typical step between samples.
fn first_lines(drafts: &IndexMap<String, UnsortedTrack>, steps_back: &[u32]) -> (Vec<usize>, f64) {
    let (mut found, mut gap) = (Vec::new(), f64::INFINITY);
    for draft in drafts.values().filter(|draft| !draft.is_in_order()) {
        for index in restarts(draft.steps.len(), |index| draft.steps.get(index)) {
            found.push((draft.line(index), draft.line(index - 1).max(draft.last_line_in_order)));
            gap = gap.min(draft.steps.get(index + 1) - draft.steps.get(index));
        }
    }
    found.sort_unstable();
    let mut first_lines = BTreeSet::new();
    for (line, previous_line) in found {
        // Each entity sees the same restart on a different line. The round's first row may belong to a new entity,
        // which sees no restart.
        if first_lines.last().is_none_or(|&first| first <= previous_line) {
            let back = steps_back[..steps_back.partition_point(|&it| it as usize <= line)].last();
            first_lines.insert(back.map(|&it| it as usize).filter(|it| *it > previous_line).unwrap_or(line));
        }
    }
    (first_lines.into_iter().collect(), gap)
}
