//! Judges requirements on the interval, and finds the schemes and settings that meet them all.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::grid::agrees;
use crate::requirements::Requirement;
use crate::results::Cell;
use crate::{Estimate, Results, Sampled};

/// The metrics that show a reader to have seen nothing, and from which value on.
const SIGNS_OF_BLINDNESS: [(&str, f64); 2] = [("missing", 0.999), ("stall_ms", 999.0)];

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    /// The whole interval is on the right side of the bound.
    Met,
    /// The interval spans the bound, or there is none.
    Undecided,
    /// The whole interval is on the wrong side.
    Broken,
}

/// One requirement, in one cell.
#[derive(Clone, Copy)]
pub(crate) struct Judgement<'r> {
    pub(crate) cell: &'r Cell<'r>,
    pub(crate) requirement: &'r Requirement,
    /// The worst one, if the requirement is on each.
    pub(crate) reader: Option<&'r str>,
    pub(crate) estimate: Option<Estimate>,
    pub(crate) verdict: Verdict,
    /// That of the interval's worse end.
    pub(crate) excess: f64,
}

impl<'r> Judgement<'r> {
    fn new(
        cell: &'r Cell<'r>,
        requirement: &'r Requirement,
        reader: Option<&'r str>,
        estimate: Option<Estimate>,
    ) -> Self {
        let bound = requirement.bound;
        let ends = estimate.and_then(Estimate::interval).map(|(low, high)| (bound.excess(low), bound.excess(high)));
        let (verdict, excess) = match ends.map(|(a, b)| (a.min(b), a.max(b))) {
            // Nothing has more room than what meets a bound of zero, so that is never the closest requirement.
            Some((_, worse)) if worse <= 0.0 => (Verdict::Met, if bound.is_zero() { f64::NEG_INFINITY } else { worse }),
            Some((better, worse)) => (if better > 0.0 { Verdict::Broken } else { Verdict::Undecided }, worse),
            None => (Verdict::Undecided, estimate.map_or(f64::INFINITY, |it| bound.excess(it.mean))),
        };
        Self { cell, requirement, reader, estimate, verdict, excess }
    }

    /// The better one comes first.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        self.verdict.cmp(&other.verdict).then(self.excess.total_cmp(&other.excess))
    }
}

impl Results<'_> {
    /// Each requirement in a cell.
    pub(crate) fn judgements<'r>(&'r self, cell: &'r Cell<'r>) -> impl Iterator<Item = Judgement<'r>> {
        self.study.requirements.iter().map(move |requirement| self.judge(cell, requirement))
    }

    pub(crate) fn judge<'r>(&self, cell: &'r Cell<'r>, requirement: &'r Requirement) -> Judgement<'r> {
        let Requirement { connector, metric, .. } = *requirement;
        let spared = Sampled::from_iter(cell.replications.iter().map(|_| 0.0)).estimate();
        let spared = spared.filter(|_| self.metrics[metric].sizes_mishaps);
        let judge = |reader: Option<&'r str>, estimates: &dyn Fn(usize) -> Option<Estimate>| {
            let (measured, is_blind) = (estimates(metric), self.sees_nothing(estimates));
            let estimate = measured.or(spared.filter(|_| !is_blind));
            // Without a value, a reader that is cut off fares worst, and one that has nothing to see does not count.
            (estimate.is_some() || is_blind).then(|| Judgement::new(cell, requirement, reader, estimate))
        };
        let judgement = if requirement.is_on_each_reader {
            let readers = cell.readers.iter().filter(|(reader, _)| reader.connector == connector);
            let judged = readers.filter_map(|(reader, values)| judge(Some(&reader.name), &|it| values[it].estimate()));
            judged.max_by(Judgement::order)
        } else {
            judge(None, &|it| cell.estimate(connector, it))
        };
        judgement.unwrap_or_else(|| Judgement::new(cell, requirement, None, None))
    }

    fn sees_nothing(&self, estimates: &dyn Fn(usize) -> Option<Estimate>) -> bool {
        SIGNS_OF_BLINDNESS.iter().any(|(name, least)| {
            let metric = self.metrics.iter().position(|metric| metric.name == *name);
            metric.and_then(estimates).is_some_and(|estimate| estimate.mean >= *least)
        })
    }

    /// Each requirement where it is worst among some cells.
    pub(crate) fn worst_judgements<'r>(&'r self, cells: &[&'r Cell<'r>]) -> Vec<Judgement<'r>> {
        let worst = |requirement| cells.iter().map(|cell| self.judge(cell, requirement)).max_by(Judgement::order);
        self.study.requirements.iter().filter_map(worst).collect()
    }

    /// The cells of each network, at each swept value that is no scheme's to choose.
    pub(crate) fn situations(&self) -> Vec<Vec<&Cell<'_>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.cells
            .iter()
            .for_each(|cell| groups.entry((cell.places.network, &cell.conditions)).or_default().push(cell));
        groups.into_values().collect()
    }

    /// For each scheme and setting among some cells, its worst judgement over them. The best come first, and of those
    /// that are level in it, the next worst decides.
    pub(crate) fn standings<'r>(&'r self, cells: &[&'r Cell<'r>]) -> Vec<(&'r Cell<'r>, Judgement<'r>)> {
        let mut choices = BTreeMap::<_, Vec<&Cell<'_>>>::new();
        cells.iter().for_each(|cell| choices.entry((cell.places.scheme, &cell.setting)).or_default().push(cell));
        let workloads = |cells: &[&Cell<'_>]| {
            BTreeSet::from_iter(cells.iter().map(|cell| self.study.grid.workload_of(&cell.point))).len()
        };
        let all_workloads = workloads(cells);
        let standing = |mut own: Vec<&'r Cell<'r>>| {
            let choice = own[0];
            // A swept path may apply under some workloads only. The choice has to hold under the others too.
            if workloads(&own) < all_workloads {
                let fits = |cell: &&Cell<'_>| cell.scheme == choice.scheme && agrees(&cell.setting, &choice.setting);
                own = cells.iter().copied().filter(fits).collect();
            }
            let mut judgements = self.worst_judgements(&own);
            judgements.sort_by(|a, b| b.order(a));
            (choice, judgements)
        };
        let mut standings = Vec::from_iter(choices.into_values().map(standing));
        standings.sort_by(|(_, a), (_, b)| a.iter().zip(b).fold(Ordering::Equal, |all, (a, b)| all.then(a.order(b))));
        standings.into_iter().filter_map(|(choice, judgements)| Some((choice, *judgements.first()?))).collect()
    }

    /// The networks on which no scheme and setting meets every requirement, in a sentence, if there are any.
    pub fn unmet_requirements(&self) -> Option<String> {
        let fails = |cells: &&Vec<_>| self.standings(cells).first().is_some_and(|(_, it)| it.verdict != Verdict::Met);
        let unmet = Vec::from_iter(self.situations().iter().filter(fails).map(|cells| self.name_situation(cells[0])));
        let networks = (!unmet.is_empty()).then(|| super::phrases::listed(&unmet))?;
        Some(format!("no scheme and setting meets every requirement on {networks}"))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Met => "met",
            Self::Undecided => "undecided",
            Self::Broken => "broken",
        })
    }
}
