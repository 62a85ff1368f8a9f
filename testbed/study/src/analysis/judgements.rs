//! Judges each requirement by the confidence interval of its metric, not only by the mean.

use std::cmp::Ordering;
use std::fmt;

use crate::requirements::{Requirement, RequirementBound};
use crate::results::ResultCell;
use crate::{Estimate, Results, SampleStats};

/// The metrics that show that a reader saw nothing, each with the value from which it shows that.
const SEES_NOTHING_FROM: [(&str, f64); 2] = [("missing", 0.999), ("stall_ms", 999.0)];

/// Whether a requirement holds. The variants are ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RequirementVerdict {
    /// The whole interval is within the bound.
    Met,
    /// The interval spans the bound, or there is no interval.
    Undecided,
    /// The whole interval is beyond the bound.
    Broken,
}

/// The verdict on one requirement in one cell.
#[derive(Clone, Copy)]
pub(crate) struct Judgement<'r> {
    pub(crate) cell: &'r ResultCell<'r>,
    pub(crate) requirement: &'r Requirement,
    /// The worst reader, if the requirement applies to each reader.
    pub(crate) reader: Option<&'r str>,
    pub(crate) estimate: Option<Estimate>,
    pub(crate) verdict: RequirementVerdict,
    /// How far the worse end of the interval is beyond the bound, as [`RequirementBound::excess`] gives it.
    pub(crate) excess: f64,
}

impl RequirementVerdict {
    /// Compares an estimate's interval with a bound.
    pub(crate) fn on(estimate: Option<Estimate>, bound: RequirementBound) -> Self {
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
        cell: &'r ResultCell<'r>,
        requirement: &'r Requirement,
        reader: Option<&'r str>,
        estimate: Option<Estimate>,
    ) -> Self {
        let bound = requirement.bound;
        // No number of trials proves a rate to be zero, so a bound of zero asks only that no trial has shown the event.
        let estimate = estimate.map(|it| if bound.is_zero() { Estimate { min_allowance: 0.0, ..it } } else { it });
        let verdict = RequirementVerdict::on(estimate, bound);
        let excess = match estimate.map(|it| it.interval().unwrap_or((it.mean, it.mean))) {
            // A bound of zero cannot be met by a wider margin, so once met it is never reported as the closest
            // requirement.
            Some(_) if verdict == RequirementVerdict::Met && bound.is_zero() => f64::NEG_INFINITY,
            Some((low, high)) => bound.excess(low).max(bound.excess(high)),
            None => f64::INFINITY,
        };
        Self { cell, requirement, reader, estimate, verdict, excess }
    }

    /// Orders the better judgement first.
    pub(crate) fn order(&self, other: &Self) -> Ordering {
        self.verdict.cmp(&other.verdict).then(self.excess.total_cmp(&other.excess))
    }
}

impl Results<'_> {
    /// The judgement of each requirement in a cell.
    pub(crate) fn judgements<'r>(&'r self, cell: &'r ResultCell<'r>) -> impl Iterator<Item = Judgement<'r>> {
        self.study.requirements.iter().map(move |requirement| self.judge(cell, requirement))
    }

    pub(crate) fn judge<'r>(&self, cell: &'r ResultCell<'r>, requirement: &'r Requirement) -> Judgement<'r> {
        let Requirement { connector, metric, .. } = *requirement;
        let zero = SampleStats::from_iter(cell.replications.iter().map(|_| 0.0)).estimate();
        let zero = zero.filter(|_| self.metrics[metric].sizes_mishaps);
        let judge = |reader: Option<&'r str>, estimates: &dyn Fn(usize) -> Option<Estimate>| {
            let (measured, sees_nothing) = (estimates(metric), self.sees_nothing(estimates));
            let estimate = measured.or(zero.filter(|_| !sees_nothing));
            // Among readers without a value, one that is cut off counts as the worst, and one with nothing to see is
            // skipped.
            (estimate.is_some() || sees_nothing).then(|| Judgement::new(cell, requirement, reader, estimate))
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
        SEES_NOTHING_FROM
            .iter()
            .any(|(name, min)| self.metric(name).and_then(estimates).is_some_and(|estimate| estimate.mean >= *min))
    }

    /// The worst judgement of each requirement among `cells`.
    pub(crate) fn worst_judgements<'r>(&'r self, cells: &[&'r ResultCell<'r>]) -> Vec<Judgement<'r>> {
        let worst = |requirement| cells.iter().map(|cell| self.judge(cell, requirement)).max_by(Judgement::order);
        self.study.requirements.iter().filter_map(worst).collect()
    }
}

impl fmt::Display for RequirementVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Met => "met",
            Self::Undecided => "undecided",
            Self::Broken => "broken",
        })
    }
}
