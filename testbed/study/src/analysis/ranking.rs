//! Ranks the schemes of an experiment that has no requirements, to suggest one to start with.

use indexmap::IndexSet;

use super::conclusion::ConclusionBlock;
use super::standings::ChoiceStanding;
use crate::Results;
use crate::formatting::listed;
use crate::sorting::sort_by_key;

/// A scheme is behind another only if its mean is worse by more than this fraction, so that noise changes no rank.
const MIN_NOTABLE_GAP: f64 = 0.05;

impl Results<'_> {
    /// The indices of the schemes that can be recommended or come nearest, best first.
    pub(crate) fn ranked_schemes(&self) -> Vec<usize> {
        if self.study.requirements.is_empty() {
            self.ranking().iter().map(|(_, standing)| standing.scheme()).collect()
        } else {
            self.overall_standings().iter().map(ChoiceStanding::scheme).collect()
        }
    }

    /// The schemes that no flaw rules out, sorted by how often each is behind another over the headline metrics and the
    /// networks. Each comes with that count.
    fn ranking(&self) -> Vec<(usize, ChoiceStanding<'_>)> {
        let (comparison_groups, headlines) = (self.comparison_groups(), self.deciding_headlines());
        let mut eligible = self.standings(&comparison_groups.concat());
        eligible.retain(|standing| !standing.is_ruled_out());

        let mut is_eligible = vec![false; self.study.schemes.len()];
        for standing in &eligible {
            is_eligible[standing.scheme()] = true;
        }
        let mut defeats = vec![0; is_eligible.len()];
        for (cells, &(connector, metric)) in
            comparison_groups.iter().flat_map(|it| headlines.iter().map(move |by| (it, by)))
        {
            let Some(better) = self.metrics[metric].better else { continue };
            // A scheme without a value has shown the player nothing, which is worse than any value.
            let costs = Vec::from_iter(cells.iter().filter(|cell| is_eligible[cell.indices.scheme]).map(|cell| {
                (cell.indices.scheme, cell.estimate(connector, metric).map_or(f64::INFINITY, |it| better.cost(it.mean)))
            }));
            for (scheme, own) in &costs {
                defeats[*scheme] +=
                    costs.iter().filter(|(_, other)| other + MIN_NOTABLE_GAP * other.abs() < *own).count();
            }
        }
        sort_by_key(&mut eligible, |standing| defeats[standing.scheme()]);
        eligible.into_iter().map(|standing| (defeats[standing.scheme()], standing)).collect()
    }

    pub(super) fn first_choice(&self) -> Vec<ConclusionBlock> {
        let (eligible, headlines) = (self.ranking(), self.deciding_headlines());
        let Some((fewest, best)) = eligible.first() else {
            let reason = "Each has a flaw that rules it out.".into();
            return vec![ConclusionBlock::Answer { headline: "No scheme can be recommended.".into(), reason }];
        };
        if headlines.is_empty() {
            return Vec::new();
        }
        let name = |standing: &ChoiceStanding<'_>| self.name_choice(standing.cells[0]);
        let labels = IndexSet::<_>::from_iter(headlines.iter().map(|(_, metric)| self.metrics[*metric].label.clone()));
        let field = if eligible.len() < self.study.schemes.len() { "schemes without a flaw" } else { "schemes" };
        let reason = match eligible.get(1) {
            None => "Each of the others has a flaw that rules it out.".into(),
            Some((defeats, next)) => format!(
                "Of the {} {field}, it ranks best by {}, if those count alike. {} {}.",
                eligible.len(),
                listed(&Vec::from_iter(labels)),
                name(next),
                if defeats == fewest { "ranks the same" } else { "comes next" },
            ),
        };
        vec![
            ConclusionBlock::Answer { headline: format!("Start with {}.", name(best)), reason },
            self.price_list("Its price", &best.cells),
            self.snippet(best.cells[0], true),
        ]
    }
}
