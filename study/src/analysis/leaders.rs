//! The best schemes by each leading metric, with a line for each network.

use std::collections::BTreeMap;

use super::comparisons::{Pair, is_positive};
use super::conclusion::Block;
use super::phrases::{figure, in_units, listed};
use super::recommendation::MOST_SITUATIONS;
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
        for (connector, metric) in self.deciding_headlines() {
            let line = |cells: &Vec<&Cell<'_>>| {
                let place = self.name_at(cells[0].network, &apart_from(&cells[0].point, &origin));
                Some(format!("On {place}, {}", self.standing_by(cells, connector, metric)?))
            };
            let items = Vec::from_iter(contests.iter().take(MOST_SITUATIONS).filter_map(line));
            if !items.is_empty() {
                blocks.push(Block::List { lead: format!("By {}:", self.name_metric(connector, metric)), items });
            }
        }
        if contests.len() > MOST_SITUATIONS {
            blocks.push(Block::Text("`summary.csv` has the other networks.".into()));
        }
        blocks
    }

    /// The first few schemes by one metric, best first, and whether the trials prove the lead.
    fn standing_by(&self, cells: &[&Cell<'_>], connector: usize, metric: usize) -> Option<String> {
        let (definition, better) = (&self.metrics[metric], self.metrics[metric].better?);
        let means = cells.iter().filter_map(|cell| Some((*cell, cell.estimate(connector, metric)?.mean)));
        let mut ranked = Vec::from_iter(means);
        ranked.sort_by(|a, b| better.cost(a.1).total_cmp(&better.cost(b.1)));
        let &(best, best_mean) = ranked.first()?;
        let value = in_units(best_mean, definition);
        if ranked.len() == 1 {
            return Some(format!("only {} has a value: {value}.", self.name_with_flaws(best)));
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
            _ if behind.is_empty() => "all are level".into(),
            [others @ .., last] if names.len() <= MOST_LEVEL => format!("{} and {last} are level", others.join(", ")),
            _ => format!("{} of the {} schemes are level", names.len(), ranked.len()),
        };
        let next = behind.iter().take(NAMED.saturating_sub(level.len()).max(1));
        let next =
            Vec::from_iter(next.map(|(cell, mean)| format!("{} with {}", self.name_with_flaws(cell), figure(*mean))));
        let tail = if next.is_empty() { String::new() } else { format!(", then {}", listed(&next)) };
        let doubt = if is_proven { "" } else { " The trials are too few to prove that lead." };
        Some(format!("{head}, with {value}{tail}.{doubt}"))
    }

    /// A flawed scheme is never named without its flaw.
    fn name_with_flaws(&self, cell: &Cell<'_>) -> String {
        let flaws = Vec::from_iter(self.worst_flaws(&[cell]).iter().map(|flaw| flaw.kind.verb().into()));
        if flaws.is_empty() {
            format!("`{}`", cell.scheme)
        } else {
            format!("`{}` (which {})", cell.scheme, listed(&flaws))
        }
    }
}
