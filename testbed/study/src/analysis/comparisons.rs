//! Paired differences between schemes. Replication k of every scheme has the same seed, so most of the noise cancels.

use plugsync_metrics::Better;

use crate::grid::{GridPoint, SweepAxis, agrees, union};
use crate::results::ResultCell;
use crate::scope::PathScope;
use crate::sorting::group_by_key;
use crate::{Estimate, IntervalFamily, Results, SampleStats};

/// The number of comparisons grows with the square of the number of schemes, so it needs a limit.
pub(crate) const MAX_COMPARISONS: usize = 250_000;
/// Values that are closer than this fraction of their size differ only by rounding.
const ROUNDING: f64 = 1e-9;

/// The difference between two schemes in one metric: the first minus the second.
pub(crate) struct Comparison<'r> {
    pub(crate) pair: SchemePair<'r>,
    pub(crate) connector: usize,
    pub(crate) metric: usize,
    pub(crate) difference: Estimate,
}

/// Two schemes on one network, with the same value for each swept path that both have.
#[derive(Clone, Copy)]
pub(crate) struct SchemePair<'r>(pub(crate) &'r ResultCell<'r>, pub(crate) &'r ResultCell<'r>);

impl SchemePair<'_> {
    pub(crate) fn point(self) -> GridPoint {
        union(&self.0.point, &self.1.point)
    }

    pub(crate) fn differences(self, connector: usize, metric: usize) -> SampleStats {
        let stressed = differences([(self.0.stress(connector, metric), self.1.stress(connector, metric))].into_iter());
        let ordinary = differences(self.0.values(connector, metric).zip(self.1.values(connector, metric)));
        ordinary.stressed(stressed.estimate().map(|it| it.mean))
    }
}

/// The first value minus the second, for each pair in which both are defined.
pub(crate) fn differences(pairs: impl Iterator<Item = (Option<f64>, Option<f64>)>) -> SampleStats {
    let difference = |(a, b): (f64, f64)| if (a - b).abs() <= ROUNDING * a.abs().max(b.abs()) { 0.0 } else { a - b };
    pairs.filter_map(|(a, b)| a.zip(b)).map(difference).collect()
}

/// Whether a difference is above zero. `None` if its interval includes zero, or if it has no interval.
pub(crate) fn is_positive(difference: Estimate) -> Option<bool> {
    let (low, high) = difference.interval()?;
    (low > 0.0 || high < 0.0).then_some(low > 0.0)
}

/// Whether a difference is zero in every one of several trials.
fn is_equal(difference: Estimate) -> bool {
    difference.interval() == Some((0.0, 0.0))
}

impl Results<'_> {
    /// Every pair of schemes to compare, sorted by network, then by the swept paths that all schemes have, then by
    /// scheme.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = SchemePair<'_>> {
        let is_shared = |(index, axis): (usize, &SweepAxis)| {
            PathScope::of(&axis.path) != PathScope::Scheme || self.cells.iter().all(|cell| cell.point[index].is_some())
        };
        let shared = Vec::from_iter(self.study.grid.axes.iter().enumerate().map(is_shared));
        let groups = group_by_key(Vec::from_iter(&self.cells), |cell| {
            let held = GridPoint::from_iter(cell.point.iter().zip(&shared).map(|(value, is)| value.filter(|_| *is)));
            (cell.indices.network, held)
        });
        groups.into_iter().flat_map(|cells| {
            (0..cells.len()).flat_map(move |index| {
                let first = cells[index];
                let later = &cells[cells.partition_point(|cell| cell.indices.scheme <= first.indices.scheme)..];
                Vec::from_iter(
                    later.iter().filter(|it| agrees(&it.point, &first.point)).map(|it| SchemePair(first, it)),
                )
            })
        })
    }

    /// The differences of each pair in each connector and metric. `None` if there are too many.
    fn paired_differences(&self) -> Option<Vec<(SchemePair<'_>, usize, usize, SampleStats)>> {
        let measures = self.defined_measures();
        let sampled = self.pairs().flat_map(|pair| {
            measures
                .iter()
                .map(move |&(connector, metric)| (pair, connector, metric, pair.differences(connector, metric)))
        });
        let sampled = Vec::from_iter(sampled.filter(|(.., it)| it.count() > 0).take(MAX_COMPARISONS + 1));
        (sampled.len() <= MAX_COMPARISONS).then_some(sampled)
    }

    /// The Bonferroni correction for all comparisons. `None` if there are too many.
    pub(crate) fn family(&self) -> Option<IntervalFamily> {
        Some(IntervalFamily::of_differences(self.paired_differences()?.into_iter().map(|(.., it)| it)))
    }

    /// Every comparison, with corrected intervals. `None` if there are too many.
    pub(crate) fn comparisons(&self) -> Option<Vec<Comparison<'_>>> {
        let mut family = self.family()?;
        let compare = |(pair, connector, metric, differences)| {
            Some(Comparison { pair, connector, metric, difference: family.estimate(differences)? })
        };
        self.paired_differences()?.into_iter().map(compare).collect()
    }
}

impl Comparison<'_> {
    /// What the difference says, in plain words.
    pub(crate) fn verdict(&self, better: Option<Better>) -> String {
        let SchemePair(first, second) = self.pair;
        if is_equal(self.difference) {
            return "equal".into();
        }
        let Some(is_first_higher) = is_positive(self.difference) else { return "the data cannot tell".into() };
        let (higher, lower) = if is_first_higher { (first, second) } else { (second, first) };
        match better {
            Some(Better::Lower) => format!("{} is better", lower.scheme),
            Some(Better::Higher) => format!("{} is better", higher.scheme),
            None => format!("{} is higher", higher.scheme),
        }
    }
}
