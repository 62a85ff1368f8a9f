//! Paired differences between schemes. Replication k of every scheme has the same seed, so most of the noise cancels.

use std::collections::BTreeMap;

use plugsync_metrics::Better;

use crate::grid::{Axis, Point, agrees, joined};
use crate::load::Scope;
use crate::results::Cell;
use crate::{Estimate, Family, Results, Sampled};

/// Their number grows with the square of the schemes.
pub(crate) const MOST_COMPARISONS: usize = 250_000;
/// Values that are closer than this share of their size differ only by rounding.
const ROUNDING: f64 = 1e-9;

/// One metric of one scheme, less that of another.
pub(crate) struct Comparison<'r> {
    pub(crate) pair: Pair<'r>,
    pub(crate) connector: usize,
    pub(crate) metric: usize,
    pub(crate) difference: Estimate,
}

/// Two schemes on one network, with the same value of each path that both have.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'r>(pub(crate) &'r Cell<'r>, pub(crate) &'r Cell<'r>);

impl Pair<'_> {
    pub(crate) fn point(self) -> Point {
        joined(&self.0.point, &self.1.point)
    }

    pub(crate) fn differences(self, connector: usize, metric: usize) -> Sampled {
        let stressed = differences([(self.0.stress(connector, metric), self.1.stress(connector, metric))].into_iter());
        let ordinary = differences(self.0.values(connector, metric).zip(self.1.values(connector, metric)));
        ordinary.stressed(stressed.estimate().map(|it| it.mean))
    }
}

/// The first of each two values less the second, where both are defined.
pub(crate) fn differences(pairs: impl Iterator<Item = (Option<f64>, Option<f64>)>) -> Sampled {
    let difference = |(a, b): (f64, f64)| if (a - b).abs() <= ROUNDING * a.abs().max(b.abs()) { 0.0 } else { a - b };
    pairs.filter_map(|(a, b)| a.zip(b)).map(difference).collect()
}

/// Whether a difference is above zero, if its interval tells.
pub(crate) fn is_positive(difference: Estimate) -> Option<bool> {
    let (low, high) = difference.interval()?;
    (low > 0.0 || high < 0.0).then_some(low > 0.0)
}

/// Whether a difference is zero in every one of several trials.
fn is_equal(difference: Estimate) -> bool {
    difference.interval() == Some((0.0, 0.0))
}

impl Results<'_> {
    /// By network, by the paths that every scheme has, and then by scheme.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = Pair<'_>> {
        let is_shared = |(place, axis): (usize, &Axis)| {
            Scope::of(&axis.path) != Scope::Scheme || self.cells.iter().all(|cell| cell.point[place].is_some())
        };
        let shared = Vec::from_iter(self.study.grid.axes.iter().enumerate().map(is_shared));
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for cell in &self.cells {
            let held = Point::from_iter(cell.point.iter().zip(&shared).map(|(value, is)| value.filter(|_| *is)));
            groups.entry((cell.places.network, held)).or_default().push(cell);
        }
        groups.into_values().flat_map(|cells| {
            (0..cells.len()).flat_map(move |place| {
                let first = cells[place];
                let later = &cells[cells.partition_point(|cell| cell.places.scheme <= first.places.scheme)..];
                Vec::from_iter(later.iter().filter(|it| agrees(&it.point, &first.point)).map(|it| Pair(first, it)))
            })
        })
    }

    /// The differences of each pair in each connector and metric. `None` if they are too many.
    fn paired_differences(&self) -> Option<Vec<(Pair<'_>, usize, usize, Sampled)>> {
        let measures = self.defined_measures();
        let sampled = self.pairs().flat_map(|pair| {
            measures
                .iter()
                .map(move |&(connector, metric)| (pair, connector, metric, pair.differences(connector, metric)))
        });
        let sampled = Vec::from_iter(sampled.filter(|(.., it)| it.count() > 0).take(MOST_COMPARISONS + 1));
        (sampled.len() <= MOST_COMPARISONS).then_some(sampled)
    }

    /// What corrects the intervals of all comparisons. `None` if they are too many.
    pub(crate) fn family(&self) -> Option<Family> {
        Some(Family::of_differences(self.paired_differences()?.into_iter().map(|(.., it)| it)))
    }

    /// Every comparison, with intervals that hold together. `None` if they are too many.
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
        let Pair(first, second) = self.pair;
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
