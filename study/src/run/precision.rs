//! Adds replications until the intervals are as tight as the experiment asks.

use crate::analysis::phrases::listed;
use crate::results::Cell;
use crate::{Estimate, Results};

/// A step adds at least this share. Looking after every replication would stop on a lucky, narrow interval.
const LEAST_GROWTH: f64 = 1.25;
/// The spread of few replications is a poor guide, so a step goes no further than this.
const MOST_GROWTH: f64 = 2.0;

impl Cell<'_> {
    /// How many replications the cell should have, going by those that it has.
    pub(super) fn replications_wanted(&self, watched: &[usize]) -> usize {
        let count = self.replications.len();
        let Some(shortfall) = self.loose(watched).map(|(_, shortfall)| shortfall).reduce(f64::max) else {
            return count;
        };
        // A margin shrinks with the root of the count.
        let growth = (shortfall * shortfall).clamp(LEAST_GROWTH, MOST_GROWTH);
        ((count as f64 * growth).ceil() as usize).min(self.protocol.most_replications)
    }

    /// The metrics whose margins are too wide on some connector, and by what factor.
    fn loose(&self, watched: &[usize]) -> impl Iterator<Item = (usize, f64)> {
        let connectors = self.protocol.precision.and(self.replications.first()).map_or(0, Vec::len);
        let measures =
            (0..connectors).flat_map(move |connector| watched.iter().map(move |metric| (connector, *metric)));
        measures.filter_map(|(connector, metric)| {
            let Estimate { mean, margin, .. } = self.estimate(connector, metric)?;
            let (margin, allowed) = (margin.unwrap_or(f64::INFINITY), self.protocol.precision? * mean.abs());
            (margin > allowed).then_some((metric, margin / allowed))
        })
    }
}

impl Results<'_> {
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
