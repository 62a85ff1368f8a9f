//! Judges requirements on the interval.

use std::cmp::Ordering;
use std::fmt;

use crate::requirements::{Bound, Requirement};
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

impl Verdict {
    /// What an estimate's interval says of a bound.
    pub(crate) fn on(estimate: Option<Estimate>, bound: Bound) -> Self {
        let Some((low, high)) = estimate.and_then(Estimate::interval) else { return Self::Undecided };
        match [low, high].map(|end| bound.excess(end) > 0.0) {
            [false, false] => Self::Met,
            [true, true] => Self::Broken,
            _ => Self::Undecided,
        }
    }
}

impl<'r> Judgement<'r> {
    fn new(
        cell: &'r Cell<'r>,
        requirement: &'r Requirement,
        reader: Option<&'r str>,
        estimate: Option<Estimate>,
    ) -> Self {
        let bound = requirement.bound;
        // No number of trials proves a rate to be zero, so such a bound asks only that no trial has shown the event.
        let estimate = estimate.map(|it| if bound.is_zero() { Estimate { least_allowance: 0.0, ..it } } else { it });
        let verdict = Verdict::on(estimate, bound);
        let excess = match estimate.map(|it| it.interval().unwrap_or((it.mean, it.mean))) {
            // Nothing has more room than what meets a bound of zero, so that is never the closest requirement.
            Some(_) if verdict == Verdict::Met && bound.is_zero() => f64::NEG_INFINITY,
            Some((low, high)) => bound.excess(low).max(bound.excess(high)),
            None => f64::INFINITY,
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
        SIGNS_OF_BLINDNESS
            .iter()
            .any(|(name, least)| self.metric(name).and_then(estimates).is_some_and(|estimate| estimate.mean >= *least))
    }

    /// Each requirement where it is worst among some cells.
    pub(crate) fn worst_judgements<'r>(&'r self, cells: &[&'r Cell<'r>]) -> Vec<Judgement<'r>> {
        let worst = |requirement| cells.iter().map(|cell| self.judge(cell, requirement)).max_by(Judgement::order);
        self.study.requirements.iter().filter_map(worst).collect()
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
