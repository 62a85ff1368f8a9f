//! Ranks the schemes and settings by how they meet the requirements.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::flaws::Flaw;
use super::judgements::{Judgement, RequirementVerdict};
use crate::Results;
use crate::formatting::listed;
use crate::grid::{GridPoint, agrees, union};
use crate::results::ResultCell;
use crate::sorting::{group_by_key, sort_by};

/// How one choice, a scheme with its settings, does over a set of networks.
pub(crate) struct ChoiceStanding<'r> {
    /// Never empty. The first cell gives the choice its name.
    pub(crate) cells: Vec<&'r ResultCell<'r>>,
    /// The worst judgement of each requirement, sorted worst first.
    pub(crate) judgements: Vec<Judgement<'r>>,
    /// The worst instance of each kind of flaw that no requirement allows.
    pub(crate) flaws: Vec<Flaw<'r>>,
}

impl ChoiceStanding<'_> {
    /// The index of the choice's scheme.
    pub(crate) fn scheme(&self) -> usize {
        self.cells[0].indices.scheme
    }

    pub(crate) fn meets_all(&self) -> bool {
        self.judgements.iter().all(|judgement| judgement.verdict == RequirementVerdict::Met)
    }

    /// Whether the choice breaks no requirement, but at least one is undecided.
    pub(crate) fn is_undecided(&self) -> bool {
        !self.meets_all() && self.judgements.iter().all(|judgement| judgement.verdict != RequirementVerdict::Broken)
    }

    /// Whether the choice has a flaw that keeps it from being recommended.
    pub(crate) fn is_ruled_out(&self) -> bool {
        self.flaws.iter().any(|flaw| flaw.kind.rules_out())
    }

    pub(crate) fn with(&self, verdict: RequirementVerdict) -> impl Iterator<Item = &Judgement<'_>> {
        self.judgements.iter().filter(move |judgement| judgement.verdict == verdict)
    }

    /// Orders the better choice first: by the number of broken requirements, then by their total excess, and then by
    /// the margin at the tightest requirement.
    fn order(&self, other: &Self) -> Ordering {
        let by_breaches = |it: &Self| (it.is_ruled_out(), it.with(RequirementVerdict::Broken).count());
        let excess = |it: &Self| it.with(RequirementVerdict::Broken).map(|judgement| judgement.excess).sum::<f64>();
        let by_doubts = |it: &Self| {
            (it.with(RequirementVerdict::Undecided).count(), it.flaws.iter().any(|flaw| flaw.kind.is_full_link()))
        };
        let first = (by_breaches(self).cmp(&by_breaches(other)))
            .then(excess(self).total_cmp(&excess(other)))
            .then(by_doubts(self).cmp(&by_doubts(other)));
        let pairs = self.judgements.iter().zip(&other.judgements);
        pairs.fold(first, |so_far, (own, other)| so_far.then(own.order(other)))
    }
}

/// The choices that a flaw rules out. A flaw on one network rules a choice out on all networks.
#[derive(Default)]
pub(crate) struct RuledOut<'r>(BTreeMap<(usize, &'r GridPoint), Vec<Flaw<'r>>>);

impl<'r> RuledOut<'r> {
    pub(crate) fn among(results: &'r Results<'r>, cells: &[&'r ResultCell<'r>]) -> Self {
        let standings = results.standings(cells).into_iter().filter(ChoiceStanding::is_ruled_out);
        Self(standings.map(|it| ((it.scheme(), &it.cells[0].setting), it.flaws)).collect())
    }

    /// The flaws of a cell's choice, if it is ruled out.
    pub(crate) fn flaws(&self, cell: &'r ResultCell<'r>) -> Option<&[Flaw<'r>]> {
        self.0.get(&(cell.indices.scheme, &cell.setting)).map(Vec::as_slice)
    }
}

impl Results<'_> {
    /// The judged cells, grouped by network and swept conditions.
    pub(crate) fn situations(&self) -> Vec<Vec<&ResultCell<'_>>> {
        group_by_key(self.judged_cells(), |&cell| (cell.indices.network, &cell.conditions))
    }

    /// The standing of each scheme and setting among `cells`, best first.
    pub(crate) fn standings<'r>(&'r self, cells: &[&'r ResultCell<'r>]) -> Vec<ChoiceStanding<'r>> {
        let choices = group_by_key(cells.to_vec(), |&cell| (cell.indices.scheme, &cell.setting));
        let workloads = |cells: &[&ResultCell<'_>]| {
            BTreeSet::from_iter(cells.iter().map(|cell| self.study.grid.workload_of(&cell.point))).len()
        };
        let all_workloads = workloads(cells);
        let standing = |mut own: Vec<&'r ResultCell<'r>>| {
            let choice = own[0];
            // A swept path may apply under only some workloads. The choice must meet the requirements under the other
            // workloads too.
            if workloads(&own) < all_workloads {
                let fits =
                    |cell: &&ResultCell<'_>| cell.scheme == choice.scheme && agrees(&cell.setting, &choice.setting);
                own.extend(cells.iter().copied().filter(fits).filter(|cell| cell.setting != choice.setting));
            }
            let mut judgements = self.worst_judgements(&own);
            sort_by(&mut judgements, |a, b| b.order(a));
            ChoiceStanding { flaws: self.worst_flaws(&own), cells: own, judgements }
        };
        let mut standings = Vec::from_iter(choices.into_iter().map(standing));
        sort_by(&mut standings, ChoiceStanding::order);
        standings
    }

    /// The standing of every choice over all networks, best first. It is empty without requirements.
    pub(crate) fn overall_standings(&self) -> Vec<ChoiceStanding<'_>> {
        if self.study.requirements.is_empty() { Vec::new() } else { self.standings(&self.judged_cells()) }
    }

    /// The swept values that the replay and the plots show: the best choice's setting, and the first value of every
    /// other path.
    pub(crate) fn featured_point(&self) -> GridPoint {
        let origin = self.study.grid.origin();
        match self.overall_standings().first() {
            Some(best) => union(&best.cells[0].setting, &origin),
            None => origin,
        }
    }

    /// A sentence that lists the networks on which no scheme and setting is known to meet every requirement, if there
    /// are any.
    pub fn unmet_requirements(&self) -> Option<String> {
        let (mut broken, mut undecided) = (Vec::new(), Vec::new());
        for cells in self.situations() {
            let standings = self.standings(&cells);
            if !standings.iter().any(ChoiceStanding::meets_all) {
                let names =
                    if standings.iter().any(ChoiceStanding::is_undecided) { &mut undecided } else { &mut broken };
                names.push(self.name_situation(cells[0]));
            }
        }
        let mut clauses = Vec::new();
        if !broken.is_empty() {
            let what =
                if self.study.measured.is_some() { "the game does not meet" } else { "no scheme and setting meets" };
            clauses.push(format!("{what} every requirement on {}", listed(&broken)));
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
