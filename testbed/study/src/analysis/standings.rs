//! Ranks the schemes and settings by how they meet the requirements.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::flaws::{Flaw, FlawKind};
use super::judgements::{Judgement, Verdict};
use super::phrases::listed;
use crate::Results;
use crate::grid::{Point, agrees, joined};
use crate::results::Cell;

/// How one scheme and setting does over some networks.
pub(crate) struct Standing<'r> {
    /// At least one. The first names the choice.
    pub(crate) cells: Vec<&'r Cell<'r>>,
    /// Each requirement where it is worst, with the worst of them first.
    pub(crate) judgements: Vec<Judgement<'r>>,
    /// Each kind of flaw that no requirement allows, where it is worst.
    pub(crate) flaws: Vec<Flaw<'r>>,
}

impl Standing<'_> {
    /// The place of its scheme.
    pub(crate) fn scheme(&self) -> usize {
        self.cells[0].places.scheme
    }

    pub(crate) fn meets_all(&self) -> bool {
        self.judgements.iter().all(|judgement| judgement.verdict == Verdict::Met)
    }

    /// Whether it breaks no requirement, but the trials leave one open.
    pub(crate) fn is_undecided(&self) -> bool {
        !self.meets_all() && self.judgements.iter().all(|judgement| judgement.verdict != Verdict::Broken)
    }

    /// Whether it has a flaw for which no scheme is recommended.
    pub(crate) fn is_ruled_out(&self) -> bool {
        self.flaws.iter().any(|flaw| flaw.kind.rules_out())
    }

    pub(crate) fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Judgement<'_>> {
        self.judgements.iter().filter(move |judgement| judgement.verdict == verdict)
    }

    /// The better one comes first: the one that breaks fewer requirements, then the one that breaks them by less in all,
    /// and then the one with more room at its closest.
    fn order(&self, other: &Self) -> Ordering {
        let by_breaches = |it: &Self| (it.is_ruled_out(), it.with(Verdict::Broken).count());
        let excess = |it: &Self| it.with(Verdict::Broken).map(|judgement| judgement.excess).sum::<f64>();
        let by_doubts = |it: &Self| {
            (it.with(Verdict::Undecided).count(), it.flaws.iter().any(|flaw| flaw.kind == FlawKind::FillsLink))
        };
        let first = (by_breaches(self).cmp(&by_breaches(other)))
            .then(excess(self).total_cmp(&excess(other)))
            .then(by_doubts(self).cmp(&by_doubts(other)));
        let pairs = self.judgements.iter().zip(&other.judgements);
        pairs.fold(first, |so_far, (own, other)| so_far.then(own.order(other)))
    }
}

/// The choices that a flaw rules out, on whichever network it shows.
#[derive(Default)]
pub(crate) struct RuledOut<'r>(BTreeMap<(usize, &'r Point), Vec<Flaw<'r>>>);

impl<'r> RuledOut<'r> {
    pub(crate) fn among(results: &'r Results<'r>, cells: &[&'r Cell<'r>]) -> Self {
        let standings = results.standings(cells).into_iter().filter(Standing::is_ruled_out);
        Self(standings.map(|it| ((it.scheme(), &it.cells[0].setting), it.flaws)).collect())
    }

    /// The flaws of a cell's choice, if it is ruled out.
    pub(crate) fn flaws(&self, cell: &'r Cell<'r>) -> Option<&[Flaw<'r>]> {
        self.0.get(&(cell.places.scheme, &cell.setting)).map(Vec::as_slice)
    }
}

impl Results<'_> {
    /// The cells of each network, at each swept value that is no scheme's to choose.
    pub(crate) fn situations(&self) -> Vec<Vec<&Cell<'_>>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for cell in &self.cells {
            groups.entry((cell.places.network, &cell.conditions)).or_default().push(cell);
        }
        groups.into_values().collect()
    }

    /// Each scheme and setting among some cells, with the best first.
    pub(crate) fn standings<'r>(&'r self, cells: &[&'r Cell<'r>]) -> Vec<Standing<'r>> {
        let mut choices = BTreeMap::<_, Vec<&Cell<'_>>>::new();
        for cell in cells {
            choices.entry((cell.places.scheme, &cell.setting)).or_default().push(cell);
        }
        let workloads = |cells: &[&Cell<'_>]| {
            BTreeSet::from_iter(cells.iter().map(|cell| self.study.grid.workload_of(&cell.point))).len()
        };
        let all_workloads = workloads(cells);
        let standing = |mut own: Vec<&'r Cell<'r>>| {
            let choice = own[0];
            // A swept path may apply under some workloads only. The choice has to hold under the others too.
            if workloads(&own) < all_workloads {
                let fits = |cell: &&Cell<'_>| cell.scheme == choice.scheme && agrees(&cell.setting, &choice.setting);
                own.extend(cells.iter().copied().filter(fits).filter(|cell| cell.setting != choice.setting));
            }
            let mut judgements = self.worst_judgements(&own);
            judgements.sort_by(|a, b| b.order(a));
            Standing { flaws: self.worst_flaws(&own), cells: own, judgements }
        };
        let mut standings = Vec::from_iter(choices.into_values().map(standing));
        standings.sort_by(Standing::order);
        standings
    }

    /// Every choice over all networks, with the best first. It is empty without requirements.
    pub(crate) fn overall_standings(&self) -> Vec<Standing<'_>> {
        if self.study.requirements.is_empty() { Vec::new() } else { self.standings(&Vec::from_iter(&self.cells)) }
    }

    /// Where the replay and the plots hold a sweep: at the best choice's setting, and otherwise at the first values.
    pub(crate) fn featured_point(&self) -> Point {
        let origin = self.study.grid.origin();
        match self.overall_standings().first() {
            Some(best) => joined(&best.cells[0].setting, &origin),
            None => origin,
        }
    }

    /// The networks on which no scheme and setting is known to meet every requirement, in a sentence, if there are any.
    pub fn unmet_requirements(&self) -> Option<String> {
        let (mut broken, mut undecided) = (Vec::new(), Vec::new());
        for cells in self.situations() {
            let standings = self.standings(&cells);
            if !standings.iter().any(Standing::meets_all) {
                let names = if standings.iter().any(Standing::is_undecided) { &mut undecided } else { &mut broken };
                names.push(self.name_situation(cells[0]));
            }
        }
        let mut clauses = Vec::new();
        if !broken.is_empty() {
            clauses.push(format!("no scheme and setting meets every requirement on {}", listed(&broken)));
        }
        if !undecided.is_empty() {
            clauses.push(format!(
                "the trials cannot tell whether the requirements are met on {}: run more, with `--replications`",
                listed(&undecided)
            ));
        }
        (!clauses.is_empty()).then(|| clauses.join(", and "))
    }
}
