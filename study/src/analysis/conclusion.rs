//! What a run found, in a few sentences.

use std::collections::BTreeMap;

use plugsync_metrics::Definition;

use super::comparisons::{Pair, is_positive};
use super::phrases::{in_units, listed};
use super::recommendation::MOST_SITUATIONS;
use crate::grid::apart_from;
use crate::results::Cell;
use crate::{Family, Results};

/// Accuracy, smoothness, response and cost. The tables have the rest.
const HEADLINES: [&str; 4] = ["fidelity", "jumps_hz", "feedback_ms", "wire_bytes_per_s"];

impl Results<'_> {
    /// The recommendation if there are requirements, and else the best scheme by each leading metric.
    pub fn conclusion(&self) -> Vec<String> {
        let found = if self.study.requirements.is_empty() { self.leaders() } else { self.recommendation() };
        self.regression_summary().into_iter().chain(found).collect()
    }

    /// The leading metrics that are somewhere other than zero, by connector.
    pub(crate) fn headlines(&self) -> Vec<(usize, usize)> {
        let leads = |&(connector, metric): &(usize, usize)| {
            let mut values = self.cells.iter().flat_map(|cell| cell.values(connector, metric)).flatten();
            HEADLINES.contains(&self.metrics[metric].name.as_str()) && values.any(|value| value != 0.0)
        };
        self.defined_measures().into_iter().filter(leads).collect()
    }

    fn leaders(&self) -> Vec<String> {
        let mut sentences = if self.study.schemes.len() < 2 {
            let hint = "One scheme ran. Add `schemes` to compare it, or `requirements` to judge it.";
            let price = format!("Its price: {}.", self.price(&Vec::from_iter(&self.cells)));
            if self.baseline.is_none() { vec![hint.into(), price] } else { Vec::new() }
        } else if self.cells.iter().all(|cell| cell.replications.len() < 2) {
            vec!["One replication cannot tell schemes apart. Run at least two.".into()]
        } else if let Some(family) = self.family() {
            self.leaders_by_network(family)
        } else {
            vec!["The schemes are too many to compare. Add `requirements` to choose among them.".into()]
        };
        for scheme in self.cells.chunk_by(|a, b| a.places.scheme == b.places.scheme) {
            for flaw in self.worst_flaws(&Vec::from_iter(scheme)) {
                sentences.push(format!("{} {}.", self.name_choice(flaw.cell), self.describe_flaw(&flaw)));
            }
        }
        sentences
    }

    /// A sweep is held at its first values, as in the plots. Which of them is best is a matter of requirements.
    fn leaders_by_network(&self, mut family: Family) -> Vec<String> {
        let (origin, mut groups) = (self.study.grid.origin(), BTreeMap::<_, Vec<_>>::new());
        for cell in self.cells_at(&origin) {
            groups.entry((cell.places.network, apart_from(&cell.point, &origin))).or_default().push(cell);
        }
        let (headlines, mut paragraphs) = (self.headlines(), Vec::new());
        for ((_, workload), cells) in groups.iter().take(MOST_SITUATIONS) {
            let lines = Vec::from_iter(headlines.iter().filter_map(|it| self.leader(cells, *it, &mut family)));
            if !lines.is_empty() {
                paragraphs.push(format!("On {}:\n{}", self.name_at(cells[0].network, workload), lines.join("\n")));
            }
        }
        if groups.len() > MOST_SITUATIONS {
            paragraphs.push("`comparisons.csv` has the other networks.".into());
        }
        paragraphs.push(if origin.iter().any(Option::is_some) {
            "That is at the first value of each swept path. Add `requirements` to have a setting recommended.".into()
        } else {
            "Add `requirements` to have one scheme recommended.".into()
        });
        paragraphs
    }

    /// Who is best by one metric, and who comes next. A flawed scheme is never named without its flaw.
    fn leader(&self, cells: &[&Cell<'_>], (connector, metric): (usize, usize), family: &mut Family) -> Option<String> {
        let definition @ Definition { name, label, better, .. } = &self.metrics[metric];
        let means = cells.iter().filter_map(|cell| Some((*cell, cell.estimate(connector, metric)?.mean)));
        let (mut ranked, better) = (Vec::from_iter(means), (*better)?);
        ranked.sort_by(|a, b| better.cost(a.1).total_cmp(&better.cost(b.1)));
        let &(best, best_mean) = ranked.first()?;
        let (level, beaten): (Vec<_>, Vec<_>) = ranked.into_iter().partition(|(cell, _)| {
            family.estimate(Pair(cell, best).differences(connector, metric)).and_then(is_positive).is_none()
        });
        let named = |cell: &Cell<'_>| {
            let flaws = Vec::from_iter(self.worst_flaws(&[cell]).iter().map(|flaw| flaw.kind.verb().into()));
            format!(
                "`{}`{}",
                cell.scheme,
                if flaws.is_empty() { String::new() } else { format!(" (which {})", listed(&flaws)) }
            )
        };
        let figure = in_units(best_mean, definition);
        let outcome = match (&level[..], beaten.first()) {
            ([_], None) => format!("only {} has a value: {figure}", named(best)),
            ([_], Some((next, mean))) => {
                format!(
                    "{} is best, with {figure}, and {} next, with {}",
                    named(best),
                    named(next),
                    in_units(*mean, definition)
                )
            }
            _ => {
                let names = listed(&Vec::from_iter(level.iter().map(|(cell, _)| named(cell))));
                format!("the data cannot tell {names} apart, and the first of them has {figure}")
            }
        };
        Some(format!("By {label} (`{}`), {outcome}.", self.study.name_measure(connector, name)))
    }
}
