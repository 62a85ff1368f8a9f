//! What a run found, in a few sentences.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use plugsync_metrics::Better;

use super::comparisons::{Pair, is_positive};
use super::judgements::Verdict;
use super::phrases::listed;
use crate::grid::apart_from;
use crate::results::Cell;
use crate::{Family, Results};

/// Accuracy, smoothness, response and cost. The tables have the rest.
const HEADLINES: [&str; 4] = ["fidelity", "warps_hz", "feedback_ms", "bytes_per_s"];
/// Past this many, the networks' own sentences are left to the table of requirements.
const MOST_SITUATIONS: usize = 8;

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

    fn recommendation(&self) -> Vec<String> {
        let situations = self.situations();
        let mut sentences = vec![self.advice(&Vec::from_iter(&self.cells), &situations)];
        let has_choices = self.cells.len() > situations.len();
        if has_choices && (2..=MOST_SITUATIONS).contains(&situations.len()) {
            sentences.extend(situations.iter().filter_map(|cells| self.advice_on(cells)));
        }
        sentences
    }

    fn advice(&self, cells: &[&Cell<'_>], situations: &[Vec<&Cell<'_>>]) -> String {
        let standings = self.standings(cells);
        let Some((choice, worst)) = standings.first() else { return String::new() };
        let (choice, why) = (self.name_choice(choice), self.explain(worst));
        let everywhere = match situations {
            [only] => self.name_situation(only[0]),
            _ => "every network".into(),
        };
        match standings.iter().filter(|(_, worst)| worst.verdict == Verdict::Met).count() {
            0 => format!(
                "No scheme and setting meets every requirement on {everywhere}. The nearest is {choice}: {why}."
            ),
            1 => format!("Use {choice}. It alone meets every requirement on {everywhere}. At its closest, {why}."),
            count => format!(
                "Use {choice}. Of the {count} choices that meet every requirement on {everywhere}, it leaves the most \
                 room. At its closest, {why}."
            ),
        }
    }

    fn advice_on(&self, cells: &[&Cell<'_>]) -> Option<String> {
        let (standings, situation) = (self.standings(cells), self.name_situation(cells[0]));
        let fit = standings.iter().filter(|(_, worst)| worst.verdict == Verdict::Met);
        let fit = Vec::from_iter(fit.map(|(choice, _)| self.name_choice(choice)));
        let (nearest, worst) = standings.first()?;
        Some(if fit.is_empty() {
            format!(
                "On {situation}, none meets them all. The nearest is {}: {}.",
                self.name_choice(nearest),
                self.explain(worst)
            )
        } else {
            format!("On {situation}, they are met by {}.", listed(&fit))
        })
    }

    /// A sweep is held at its first values, as in the plots. Which of them is best is a matter of requirements.
    fn leaders(&self) -> Vec<String> {
        let (grid, mut groups) = (&self.study.grid, BTreeMap::<_, Vec<_>>::new());
        for cell in self.cells_at(&grid.origin()) {
            groups.entry((cell.places.network, apart_from(&cell.point, &grid.origin()))).or_default().push(cell);
        }
        if self.study.schemes.len() < 2 {
            let hint = "One scheme ran. Add `schemes` to compare it, or `requirements` to judge it.";
            return Vec::from_iter(self.baseline.is_none().then(|| hint.into()));
        }
        if self.cells.iter().all(|cell| cell.replications.len() < 2) {
            return vec!["One replication cannot tell schemes apart. Run at least two.".into()];
        }
        let Some(mut family) = self.family() else {
            return vec!["The schemes are too many to compare. Add `requirements` to choose among them.".into()];
        };
        let sentence = |(connector, metric): (usize, usize)| {
            let (name, better) = (&self.metrics[metric].name, self.metrics[metric].better?);
            let mut places = IndexMap::<_, Vec<_>>::new();
            for ((_, workload), cells) in &groups {
                let best = unbeaten(cells, connector, metric, better, &mut family);
                let names = Vec::from_iter(best.iter().map(|cell| format!("`{}`", cell.scheme)));
                let outcome = match &names[..] {
                    [] => continue,
                    [only] => format!("{only} is best"),
                    _ if best.len() == cells.len() => "the data cannot tell them apart".into(),
                    _ => format!("{} lead, and the data cannot tell them apart", listed(&names)),
                };
                places.entry(outcome).or_default().push(self.name_at(cells[0].network, workload));
            }
            let clause = |(outcome, places): (&String, &Vec<String>)| match places.len() {
                count if count == groups.len() && count > 1 => format!("on every network, {outcome}"),
                _ => format!("on {}, {outcome}", listed(places)),
            };
            let clauses = Vec::from_iter(places.iter().take(MOST_SITUATIONS).map(clause));
            let rest = if places.len() > MOST_SITUATIONS { "; `comparisons.csv` has the rest" } else { "" };
            let name = self.study.name_measure(connector, name);
            (!clauses.is_empty()).then(|| format!("By `{name}`: {}{rest}.", clauses.join("; ")))
        };
        let is_swept = grid.origin().iter().any(Option::is_some);
        let held = "That is at the first value of each swept path. Add `requirements` to have a setting recommended.";
        self.headlines().into_iter().filter_map(sentence).chain(is_swept.then(|| held.into())).collect()
    }
}

/// The cell with the best mean, and those that are not shown to be worse than it.
fn unbeaten<'r>(
    cells: &[&'r Cell<'r>],
    connector: usize,
    metric: usize,
    better: Better,
    family: &mut Family,
) -> Vec<&'r Cell<'r>> {
    let costs = cells.iter().filter_map(|cell| Some((*cell, better.cost(cell.estimate(connector, metric)?.mean))));
    let costs = Vec::from_iter(costs);
    let Some(&(best, _)) = costs.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else { return Vec::new() };
    let is_level = |cell: &&Cell<'_>| {
        family.estimate(Pair(cell, best).differences(connector, metric)).and_then(is_positive).is_none()
    };
    costs.into_iter().map(|(cell, _)| cell).filter(is_level).collect()
}
