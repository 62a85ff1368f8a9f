//! The best schemes by each headline metric, with a line for each network.

use super::comparisons::{SchemePair, is_positive};
use super::conclusion::ConclusionBlock;
use super::phrases::in_units;
use super::recommendation::MAX_SITUATIONS;
use super::standings::RuledOut;
use crate::formatting::{figure, listed};
use crate::grid::without_axes_of;
use crate::results::ResultCell;
use crate::sorting::{group_by_key, sort_by};
use crate::{IntervalFamily, Results};

/// How many schemes a line gives figures for, unless more than that are tied for first place.
const NAMED: usize = 3;
/// If more schemes than this are tied, they are counted rather than named.
const MAX_TIED: usize = 8;

impl Results<'_> {
    /// The cells grouped by network and workload, with every swept path at its first value.
    pub(super) fn comparison_groups(&self) -> Vec<Vec<&ResultCell<'_>>> {
        let origin = self.study.grid.origin();
        group_by_key(self.cells_at(&origin).collect(), |cell| {
            (cell.indices.network, without_axes_of(&cell.point, &origin))
        })
    }

    pub(super) fn leaders(&self) -> Vec<ConclusionBlock> {
        let (comparison_groups, origin, mut blocks) = (self.comparison_groups(), self.study.grid.origin(), Vec::new());
        let ruled_out = RuledOut::among(self, &comparison_groups.concat());
        for (connector, metric) in self.deciding_headlines() {
            let mut items = Vec::new();
            for cells in comparison_groups.iter().take(MAX_SITUATIONS) {
                let situation = self.name_at(cells[0].network, &without_axes_of(&cells[0].point, &origin));
                items.extend(
                    self.line(cells, &ruled_out, connector, metric).map(|line| format!("On {situation}, {line}")),
                );
            }
            if !items.is_empty() {
                blocks.push(ConclusionBlock::List {
                    lead: format!("By {}:", self.name_metric(connector, metric)),
                    items,
                });
            }
        }
        if comparison_groups.len() > MAX_SITUATIONS {
            blocks.push(ConclusionBlock::Text("`summary.csv` has the other networks.".into()));
        }
        blocks
    }

    /// Describes the ranking of the eligible schemes, and then any ruled-out schemes that have a better figure.
    fn line<'r>(
        &self,
        cells: &[&'r ResultCell<'r>],
        ruled_out: &RuledOut<'r>,
        connector: usize,
        metric: usize,
    ) -> Option<String> {
        let better = self.metrics[metric].better?;
        let means = cells.iter().filter_map(|cell| Some((*cell, cell.estimate(connector, metric)?.mean)));
        let mut ranked = Vec::from_iter(means);
        sort_by(&mut ranked, |a, b| better.cost(a.1).total_cmp(&better.cost(b.1)));
        let (eligible, flawed): (Vec<_>, Vec<_>) =
            ranked.iter().copied().partition(|(cell, _)| ruled_out.flaws(cell).is_none());
        let Some(&(_, best)) = eligible.first() else {
            let figures = self.figures_of_ruled_out(&flawed, ruled_out)?;
            return Some(format!("every scheme with a value is ruled out: {figures}."));
        };
        let standing = self.standing_by(&eligible, !flawed.is_empty(), connector, metric)?;
        let is_ahead = |(_, mean): &(_, f64)| better.cost(*mean) < better.cost(best) && figure(*mean) != figure(best);
        Some(match self.figures_of_ruled_out(&Vec::from_iter(flawed.into_iter().filter(is_ahead)), ruled_out) {
            Some(figures) => format!("{standing} Better by this figure, but ruled out: {figures}."),
            None => standing,
        })
    }

    /// For example: `locking` (which stalls) with 0
    fn figures_of_ruled_out<'r>(
        &self,
        ranked: &[(&'r ResultCell<'r>, f64)],
        ruled_out: &RuledOut<'r>,
    ) -> Option<String> {
        let mut items = Vec::new();
        for (cell, mean) in ranked {
            let here = self.worst_flaws(&[cell]);
            let flaws = Vec::from_iter(ruled_out.flaws(cell)?.iter().map(|flaw| {
                let suffix = if here.iter().any(|it| it.kind == flaw.kind) { "" } else { " elsewhere" };
                format!("{}{suffix}", flaw.kind.verb())
            }));
            items.push(format!("`{}` (which {}) with {}", cell.scheme, listed(&flaws), figure(*mean)));
        }
        (!items.is_empty()).then(|| listed(&items))
    }

    /// Describes the first few of the `ranked` schemes, and whether the trials prove the lead.
    fn standing_by(
        &self,
        ranked: &[(&ResultCell<'_>, f64)],
        are_some_ruled_out: bool,
        connector: usize,
        metric: usize,
    ) -> Option<String> {
        let &(best, best_mean) = ranked.first()?;
        let value = in_units(best_mean, &self.metrics[metric]);
        let eligible = if are_some_ruled_out { " that are not ruled out" } else { "" };
        if ranked.len() == 1 {
            let among = if are_some_ruled_out { " and is not ruled out" } else { "" };
            return Some(format!("only {} has a value{among}: {value}.", self.name_with_flaws(best)));
        }

        let (tied, behind) = ranked.split_at(ranked.iter().take_while(|it| figure(it.1) == figure(best_mean)).count());
        // The line claims only that the best scheme beats each other one, so the correction counts only those
        // comparisons.
        let mut family = IntervalFamily::of(ranked.len() - 1);
        let is_proven = behind.iter().all(|(cell, _)| {
            family.estimate(SchemePair(cell, best).differences(connector, metric)).and_then(is_positive).is_some()
        });

        let names = Vec::from_iter(tied.iter().map(|(cell, _)| self.name_with_flaws(cell)));
        let head = match &names[..] {
            [only] if is_proven => format!("{only} is best"),
            [only] => format!("{only} leads"),
            _ if behind.is_empty() => format!("all{eligible} are level"),
            [others @ .., last] if names.len() <= MAX_TIED => format!("{} and {last} are level", others.join(", ")),
            _ => format!("{} of the {} schemes{eligible} are level", names.len(), ranked.len()),
        };
        let next = behind.iter().take(NAMED.saturating_sub(tied.len()).max(1));
        let next =
            Vec::from_iter(next.map(|(cell, mean)| format!("{} with {}", self.name_with_flaws(cell), figure(*mean))));
        let tail = if next.is_empty() { String::new() } else { format!(", then {}", listed(&next)) };
        let doubt = if is_proven { "" } else { " The trials are too few to prove that lead." };
        Some(format!("{head}, with {value}{tail}.{doubt}"))
    }

    /// A scheme's name with its flaws, including those that do not rule it out, such as a full link.
    fn name_with_flaws(&self, cell: &ResultCell<'_>) -> String {
        let flaws = Vec::from_iter(self.worst_flaws(&[cell]).iter().map(|flaw| flaw.kind.verb().into()));
        if flaws.is_empty() {
            format!("`{}`", cell.scheme)
        } else {
            format!("`{}` (which {})", cell.scheme, listed(&flaws))
        }
    }
}
