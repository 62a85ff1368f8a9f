//! Distinguishes outages of a link from occasional packet loss.

use std::cmp::Reverse;
use std::ops::Range;

use super::Reply;
use crate::quantile;

/// A run of losses is long if it has this many probes, or has at least two and lasts this many seconds.
const LONG_RUN: (usize, f64) = (5, 10.0);
/// A long run is an outage if, at the loss rate of the rest of the file, chance would produce it in less than this
/// share of files.
const MAX_CHANCE: f64 = 0.01;

/// The outages in order of time, and the number of probes that were lost in them.
pub(super) fn find(replies: &[Reply], sent: usize, duration_s: f64) -> (Vec<Range<f64>>, usize) {
    if !replies.is_sorted_by_key(|reply| reply.index) {
        return (Vec::new(), 0);
    }
    let steps =
        replies.windows(2).map(|pair| (pair[1].time_s - pair[0].time_s) / (pair[1].index - pair[0].index) as f64);
    let step_s = quantile(steps, 0.25).unwrap_or(duration_s / sent as f64);
    let starts = [(0, 0.0)].into_iter().chain(replies.iter().map(|reply| (reply.index + 1, reply.time_s + step_s)));
    let ends = replies.iter().map(|reply| (reply.index, reply.time_s)).chain([(sent, duration_s)]);
    let runs = starts.zip(ends).map(|((first, start_s), (next, end_s))| (next - first, start_s..end_s));
    let is_long = |(lost, span): &(usize, Range<f64>)| {
        span.start < span.end && (*lost >= LONG_RUN.0 || (*lost >= 2 && span.end - span.start >= LONG_RUN.1))
    };
    let mut runs = Vec::from_iter(runs.filter(is_long));
    runs.sort_by_key(|(lost, _)| Reverse(*lost));

    // Each run is judged by the loss rate without it and without all longer runs. Several outages must not hide each
    // other, so once a run counts as an outage, all longer runs do too.
    let (mut in_runs, mut count, mut in_outages) = (0, 0, 0);
    for (index, (lost, _)) in runs.iter().enumerate() {
        in_runs += lost;
        let rest = (sent - in_runs) as f64;
        let loss = (rest - replies.len() as f64 + 1.0) / (rest + 1.0);
        if rest * loss.powi((*lost).try_into().unwrap_or(i32::MAX)) < MAX_CHANCE {
            count = index + 1;
            in_outages = in_runs;
        }
    }
    let mut outages = Vec::from_iter(runs.into_iter().take(count).map(|(_, span)| span));
    outages.sort_by(|a, b| a.start.total_cmp(&b.start));
    (outages, in_outages)
}
