//! The best schemes by each leading metric, with a line for each network.

use std::collections::BTreeMap;

use super::comparisons::{Pair, is_positive};
use super::conclusion::Block;
use super::phrases::{figure, in_units, listed};
use super::recommendation::MOST_SITUATIONS;
use super::standings::RuledOut;
use crate::grid::apart_from;
use crate::results::Cell;
use crate::{Family, Results};

/// How many schemes a line gives figures for, unless more are level at its head.
const NAMED: usize = 3;
/// More schemes than this that are level are counted rather than named.
const MOST_LEVEL: usize = 8;

impl Results<'_> {
    /// The cells of each network and workload, with a sweep held at its first values.
    pub(super) fn contests(&self) -> Vec<Vec<&Cell<'_>>> {
        let (origin, mut groups) = (self.study.grid.origin(), BTreeMap::<_, Vec<_>>::new());
        for cell in self.cells_at(&origin) {
            groups.entry((cell.places.network, apart_from(&cell.point, &origin))).or_default().push(cell);
        }
        groups.into_values().collect()
    }

    pub(super) fn leaders(&self) -> Vec<Block> {
        let (contests, origin, mut blocks) = (self.contests(), self.study.grid.origin(), Vec::new());
        let ruled_out = RuledOut::among(self, &contests.concat());
        for (connector, metric) in self.deciding_headlines() {
            let mut items = Vec::new();
            for cells in contests.iter().take(MOST_SITUATIONS) {
                let place = self.name_at(cells[0].network, &apart_from(&cells[0].point, &origin));
                items.extend(self.line(cells, &ruled_out, connector, metric).map(|line| format!("On {place}, {line}")));
            }
            if !items.is_empty() {
                blocks.push(Block::List { lead: format!("By {}:", self.name_metric(connector, metric)), items });
            }
        }
        if contests.len() > MOST_SITUATIONS {
            blocks.push(Block::Text("`summary.csv` has the other networks.".into()));
        }
        blocks
    }

    /// The standing of the schemes that are not ruled out, and then those of the others that have a better figure.
    fn line<'r>(
        &self,
        cells: &[&'r Cell<'r>],
        ruled_out: &RuledOut<'r>,
        connector: usize,
        metric: usize,
    ) -> Option<String> {
        let better = self.metrics[metric].better?;
        let means = cells.iter().filter_map(|cell| Some((*cell, cell.estimate(connector, metric)?.mean)));
        let mut ranked = Vec::from_iter(means);
        ranked.sort_by(|a, b| better.cost(a.1).total_cmp(&better.cost(b.1)));
        let (sound, flawed): (Vec<_>, Vec<_>) =
            ranked.iter().copied().partition(|(cell, _)| ruled_out.flaws(cell).is_none());
        let Some(&(_, best)) = sound.first() else {
            let figures = self.figures_of_ruled_out(&flawed, ruled_out)?;
            return Some(format!("every scheme with a value is ruled out: {figures}."));
        };
        let standing = self.standing_by(&sound, !flawed.is_empty(), connector, metric)?;
        let is_ahead = |(_, mean): &(_, f64)| better.cost(*mean) < better.cost(best) && figure(*mean) != figure(best);
        Some(match self.figures_of_ruled_out(&Vec::from_iter(flawed.into_iter().filter(is_ahead)), ruled_out) {
            Some(figures) => format!("{standing} Better by this figure, but ruled out: {figures}."),
            None => standing,
        })
    }

    /// Such as: `locking` (which stalls) with 0
    fn figures_of_ruled_out<'r>(&self, ranked: &[(&'r Cell<'r>, f64)], ruled_out: &RuledOut<'r>) -> Option<String> {
        let mut items = Vec::new();
        for (cell, mean) in ranked {
            let here = self.worst_flaws(&[cell]);
            let flaws = Vec::from_iter(ruled_out.flaws(cell)?.iter().map(|flaw| {
                let place = if here.iter().any(|it| it.kind == flaw.kind) { "" } else { " elsewhere" };
                format!("{}{place}", flaw.kind.verb())
            }));
            items.push(format!("`{}` (which {}) with {}", cell.scheme, listed(&flaws), figure(*mean)));
        }
        (!items.is_empty()).then(|| listed(&items))
    }

    /// The first few of some ranked schemes, and whether the trials prove the lead.
    fn standing_by(
        &self,
        ranked: &[(&Cell<'_>, f64)],
        are_some_ruled_out: bool,
        connector: usize,
        metric: usize,
    ) -> Option<String> {
        let &(best, best_mean) = ranked.first()?;
        let value = in_units(best_mean, &self.metrics[metric]);
        let sound = if are_some_ruled_out { " that are not ruled out" } else { "" };
        if ranked.len() == 1 {
            let among = if are_some_ruled_out { " and is not ruled out" } else { "" };
            return Some(format!("only {} has a value{among}: {value}.", self.name_with_flaws(best)));
        }

        let (level, behind) = ranked.split_at(ranked.iter().take_while(|it| figure(it.1) == figure(best_mean)).count());
        // The line claims only that the best beats each other scheme, so it is corrected for those comparisons alone.
        let mut family = Family::of(ranked.len() - 1);
        let is_proven = behind.iter().all(|(cell, _)| {
            family.estimate(Pair(cell, best).differences(connector, metric)).and_then(is_positive).is_some()
        });

        let names = Vec::from_iter(level.iter().map(|(cell, _)| self.name_with_flaws(cell)));
        let head = match &names[..] {
            [only] if is_proven => format!("{only} is best"),
            [only] => format!("{only} leads"),
            _ if behind.is_empty() => format!("all{sound} are level"),
            [others @ .., last] if names.len() <= MOST_LEVEL => format!("{} and {last} are level", others.join(", ")),
            _ => format!("{} of the {} schemes{sound} are level", names.len(), ranked.len()),
        };
        let next = behind.iter().take(NAMED.saturating_sub(level.len()).max(1));
        let next =
            Vec::from_iter(next.map(|(cell, mean)| format!("{} with {}", self.name_with_flaws(cell), figure(*mean))));
        let tail = if next.is_empty() { String::new() } else { format!(", then {}", listed(&next)) };
        let doubt = if is_proven { "" } else { " The trials are too few to prove that lead." };
        Some(format!("{head}, with {value}{tail}.{doubt}"))
    }

    /// A flaw that rules no scheme out, such as a full link, is named too.
    fn name_with_flaws(&self, cell: &Cell<'_>) -> String {
        let flaws = Vec::from_iter(self.worst_flaws(&[cell]).iter().map(|flaw| flaw.kind.verb().into()));
        if flaws.is_empty() {
            format!("`{}`", cell.scheme)
        } else {
            format!("`{}` (which {})", cell.scheme, listed(&flaws))
        }
    }
}
