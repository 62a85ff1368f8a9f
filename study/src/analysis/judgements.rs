//! Judges requirements on the interval, and finds the schemes and settings that meet them all.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::grid::agrees;
use crate::requirements::Requirement;
use crate::results::Cell;
use crate::{Estimate, Results};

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
    pub(crate) fn of(cell: &'r Cell<'r>, requirement: &'r Requirement) -> Self {
        let Requirement { connector, metric, bound, .. } = *requirement;
        let judge = |reader, estimate: Option<Estimate>| {
            let ends = estimate.and_then(Estimate::interval).map(|(low, high)| (bound.excess(low), bound.excess(high)));
            let (verdict, excess) = match ends.map(|(a, b)| (a.min(b), a.max(b))) {
                Some((_, worse)) if worse <= 0.0 => (Verdict::Met, worse),
                Some((better, worse)) => (if better > 0.0 { Verdict::Broken } else { Verdict::Undecided }, worse),
                None => (Verdict::Undecided, estimate.map_or(f64::INFINITY, |it| bound.excess(it.mean))),
            };
            Self { cell, requirement, reader, estimate, verdict, excess }
        };
        if !requirement.is_on_each_reader {
            return judge(None, cell.estimate(connector, metric));
        }
        let readers = cell.readers.iter().filter(|(reader, _)| reader.connector == connector);
        let judged = readers.filter_map(|(reader, values)| {
            values[metric].estimate().map(|estimate| judge(Some(reader.name.as_str()), Some(estimate)))
        });
        judged.max_by(Self::order).unwrap_or_else(|| judge(None, None))
    }

    /// The better one comes first.
    pub(crate) fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.verdict.cmp(&other.verdict).then(self.excess.total_cmp(&other.excess))
    }
}

impl Results<'_> {
    /// Each requirement in a cell.
    pub(crate) fn judgements<'r>(&'r self, cell: &'r Cell<'r>) -> impl Iterator<Item = Judgement<'r>> {
        self.study.requirements.iter().map(move |requirement| Judgement::of(cell, requirement))
    }

    /// The cells of each network, at each swept value of the network and the experiment.
    pub(crate) fn situations(&self) -> Vec<Vec<&Cell<'_>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.cells
            .iter()
            .for_each(|cell| groups.entry((cell.places.network, &cell.conditions)).or_default().push(cell));
        groups.into_values().collect()
    }

    /// For each scheme and setting among some cells, its worst judgement over them. The best come first.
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
            Some((choice, own.into_iter().flat_map(|cell| self.judgements(cell)).max_by(Judgement::order)?))
        };
        let mut standings = Vec::from_iter(choices.into_values().filter_map(standing));
        standings.sort_by(|(_, a), (_, b)| a.order(b));
        standings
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
