//! Decides how many replications to add, until the intervals are as tight as `precision` asks and as the requirements
//! need.

use std::collections::BTreeSet;

use super::judgements::{Judgement, RequirementVerdict};
use crate::Results;
use crate::formatting::listed;
use crate::results::ResultCell;

/// Each step multiplies the replications by at least this. Checking after every replication would stop on an interval
/// that is narrow by luck.
const MIN_GROWTH: f64 = 1.25;
/// Each step multiplies the replications by at most this, since the variance of few replications is a poor guide.
const MAX_GROWTH: f64 = 2.0;

impl ResultCell<'_> {
    /// The metrics whose margins are too wide on some connector, each with the factor by which it is too wide.
    fn imprecise_metrics(&self, watched: &[usize]) -> impl Iterator<Item = (usize, f64)> {
        let connectors = self.params.precision.and(self.replications.first()).map_or(0, Vec::len);
        let measures =
            (0..connectors).flat_map(move |connector| watched.iter().map(move |metric| (connector, *metric)));
        measures.filter_map(|(connector, metric)| {
            let estimate = self.estimate(connector, metric)?;
            let margin = estimate.widest_margin().unwrap_or(f64::INFINITY);
            let allowed = self.params.precision? * estimate.mean.abs();
            (margin > allowed).then_some((metric, margin / allowed))
        })
    }
}

impl Results<'_> {
    /// Whether a cell may come to need more replications than the experiment states.
    pub(crate) fn may_grow(&self, cell: &ResultCell<'_>) -> bool {
        cell.params.precision.is_some() || (cell.case.is_stressed() && !self.study.requirements.is_empty())
    }

    /// How many replications a cell should have, judging by the replications that it has.
    pub(crate) fn replications_wanted(&self, cell: &ResultCell<'_>, watched: &[usize]) -> usize {
        let (count, max_count) = (cell.replications.len(), cell.params.max_replications);
        // A margin shrinks with the square root of the number of replications.
        let for_precision =
            cell.imprecise_metrics(watched).map(|(_, shortfall)| shortfall * shortfall).reduce(f64::max);
        let is_broken = || self.judgements(cell).any(|it| it.verdict == RequirementVerdict::Broken);
        let can_decide =
            cell.has_stress() && !is_broken() && self.judgements(cell).any(|it| awaits_bursts(&it, max_count));
        match if can_decide { Some(MAX_GROWTH) } else { for_precision } {
            Some(growth) => ((count as f64 * growth.clamp(MIN_GROWTH, MAX_GROWTH)).ceil() as usize).min(max_count),
            None => count,
        }
    }

    /// The metrics that `precision` applies to.
    pub(crate) fn watched_metrics(&self) -> Vec<usize> {
        let named = &self.study.experiment.precision_of;
        (0..self.metrics.len()).filter(|it| named.is_empty() || named.contains(&self.metrics[*it].name)).collect()
    }

    /// A warning, if `max_replications` was reached before the precision was.
    pub(crate) fn missed_precision(&self) -> Option<String> {
        let watched = self.watched_metrics();
        let imprecise =
            BTreeSet::from_iter(self.cells.iter().flat_map(|cell| cell.imprecise_metrics(&watched)).map(|(it, _)| it));
        let names = Vec::from_iter(imprecise.into_iter().map(|metric| format!("`{}`", self.metrics[metric].name)));
        (!names.is_empty()).then(|| {
            format!(
                "at the cap, some intervals of {} are still wider than `precision`; raise `max_replications`, or list \
                 the metrics that matter in `precision_of`",
                listed(&names)
            )
        })
    }
}

/// Whether only the allowance for rare bursts leaves a requirement undecided, and `max_count` replications would decide
/// it.
fn awaits_bursts(judgement: &Judgement<'_>, max_count: usize) -> bool {
    let decides =
        |estimate| RequirementVerdict::on(Some(estimate), judgement.requirement.bound) != RequirementVerdict::Undecided;
    judgement.verdict == RequirementVerdict::Undecided
        && judgement.estimate.is_some_and(|it| decides(it.without_allowance()) && decides(it.projected(max_count)))
}
