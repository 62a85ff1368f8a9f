//! Adds replications until the intervals are as tight as the experiment asks, and as its requirements need.

use crate::Results;
use crate::analysis::judgements::{Judgement, Verdict};
use crate::analysis::phrases::listed;
use crate::results::Cell;

/// A step adds at least this share. Looking after every replication would stop on a lucky, narrow interval.
const LEAST_GROWTH: f64 = 1.25;
/// The spread of few replications is a poor guide, so a step goes no further than this.
const MOST_GROWTH: f64 = 2.0;

impl Cell<'_> {
    /// The metrics whose margins are too wide on some connector, and by what factor.
    fn loose(&self, watched: &[usize]) -> impl Iterator<Item = (usize, f64)> {
        let connectors = self.protocol.precision.and(self.replications.first()).map_or(0, Vec::len);
        let measures =
            (0..connectors).flat_map(move |connector| watched.iter().map(move |metric| (connector, *metric)));
        measures.filter_map(|(connector, metric)| {
            let estimate = self.estimate(connector, metric)?;
            let margin = estimate.widest_margin().unwrap_or(f64::INFINITY);
            let allowed = self.protocol.precision? * estimate.mean.abs();
            (margin > allowed).then_some((metric, margin / allowed))
        })
    }
}

impl Results<'_> {
    /// Whether a cell may come to need more replications than the experiment states.
    pub(super) fn may_grow(&self, cell: &Cell<'_>) -> bool {
        cell.protocol.precision.is_some() || (cell.case.is_stressed() && !self.study.requirements.is_empty())
    }

    /// How many replications a cell should have, going by those that it has.
    pub(super) fn replications_wanted(&self, cell: &Cell<'_>, watched: &[usize]) -> usize {
        let (count, most) = (cell.replications.len(), cell.protocol.most_replications);
        // A margin shrinks with the root of the count.
        let for_precision = cell.loose(watched).map(|(_, shortfall)| shortfall * shortfall).reduce(f64::max);
        let is_broken = || self.judgements(cell).any(|it| it.verdict == Verdict::Broken);
        let can_decide = cell.has_stress() && !is_broken() && self.judgements(cell).any(|it| awaits_bursts(&it, most));
        match if can_decide { Some(MOST_GROWTH) } else { for_precision } {
            Some(growth) => ((count as f64 * growth.clamp(LEAST_GROWTH, MOST_GROWTH)).ceil() as usize).min(most),
            None => count,
        }
    }

    /// The metrics that `precision` is for.
    pub(super) fn watched_metrics(&self) -> Vec<usize> {
        let named = &self.study.experiment.precision_of;
        (0..self.metrics.len()).filter(|it| named.is_empty() || named.contains(&self.metrics[*it].name)).collect()
    }

    /// A notice, if the cap came before the precision.
    pub(crate) fn missed_precision(&self) -> Option<String> {
        let watched = self.watched_metrics();
        let mut loose = Vec::from_iter(self.cells.iter().flat_map(|cell| cell.loose(&watched)).map(|(it, _)| it));
        loose.sort_unstable();
        loose.dedup();
        let names = Vec::from_iter(loose.into_iter().map(|metric| format!("`{}`", self.metrics[metric].name)));
        (!names.is_empty()).then(|| {
            format!(
                "at the cap, some intervals of {} are still wider than `precision`; raise `max_replications`, or list \
                 the metrics that matter in `precision_of`",
                listed(&names)
            )
        })
    }
}

/// Whether only the allowance for rare bursts leaves a requirement undecided, and `most` replications would decide it.
fn awaits_bursts(judgement: &Judgement<'_>, most: usize) -> bool {
    let decides = |estimate| Verdict::on(Some(estimate), judgement.requirement.bound) != Verdict::Undecided;
    judgement.verdict == Verdict::Undecided
        && judgement.estimate.is_some_and(|it| decides(it.without_allowance()) && decides(it.projected(most)))
}
