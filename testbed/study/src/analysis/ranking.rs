//! The scheme to start with, where no requirements say what matters.

use indexmap::IndexSet;

use super::conclusion::Block;
use super::phrases::listed;
use super::standings::Standing;
use crate::Results;

/// A scheme is behind another only if its mean is worse by more than this share, so that noise changes no rank.
const NOTABLE: f64 = 0.05;

impl Results<'_> {
    /// The places of the schemes that can be recommended or come nearest, with the best first.
    pub(crate) fn ranked_schemes(&self) -> Vec<usize> {
        if self.study.requirements.is_empty() {
            self.ranking().iter().map(|(_, standing)| standing.scheme()).collect()
        } else {
            self.overall_standings().iter().map(Standing::scheme).collect()
        }
    }

    /// The schemes that no flaw rules out, by how often each is behind another, over the leading metrics and the networks.
    fn ranking(&self) -> Vec<(usize, Standing<'_>)> {
        let (contests, headlines) = (self.contests(), self.deciding_headlines());
        let mut sound = self.standings(&contests.concat());
        sound.retain(|standing| !standing.is_ruled_out());

        let mut is_sound = vec![false; self.study.schemes.len()];
        for standing in &sound {
            is_sound[standing.scheme()] = true;
        }
        let mut defeats = vec![0; is_sound.len()];
        for (cells, &(connector, metric)) in contests.iter().flat_map(|it| headlines.iter().map(move |by| (it, by))) {
            let Some(better) = self.metrics[metric].better else { continue };
            // A scheme without a value has shown nothing, which is worse than any figure.
            let costs = Vec::from_iter(cells.iter().filter(|cell| is_sound[cell.places.scheme]).map(|cell| {
                (cell.places.scheme, cell.estimate(connector, metric).map_or(f64::INFINITY, |it| better.cost(it.mean)))
            }));
            for (scheme, own) in &costs {
                defeats[*scheme] += costs.iter().filter(|(_, other)| other + NOTABLE * other.abs() < *own).count();
            }
        }
        sound.sort_by_key(|standing| defeats[standing.scheme()]);
        sound.into_iter().map(|standing| (defeats[standing.scheme()], standing)).collect()
    }

    pub(super) fn first_choice(&self) -> Vec<Block> {
        let (sound, headlines) = (self.ranking(), self.deciding_headlines());
        let Some((fewest, best)) = sound.first() else {
            let reason = "Each has a flaw that rules it out.".into();
            return vec![Block::Answer { headline: "No scheme can be recommended.".into(), reason }];
        };
        if headlines.is_empty() {
            return Vec::new();
        }
        let name = |standing: &Standing<'_>| self.name_choice(standing.cells[0]);
        let labels = IndexSet::<_>::from_iter(headlines.iter().map(|(_, metric)| self.metrics[*metric].label.clone()));
        let field = if sound.len() < self.study.schemes.len() { "schemes without a flaw" } else { "schemes" };
        let reason = match sound.get(1) {
            None => "Each of the others has a flaw that rules it out.".into(),
            Some((defeats, next)) => format!(
                "Of the {} {field}, it ranks best by {}, if those count alike. {} {}.",
                sound.len(),
                listed(&Vec::from_iter(labels)),
                name(next),
                if defeats == fewest { "ranks the same" } else { "comes next" },
            ),
        };
        vec![
            Block::Answer { headline: format!("Start with {}.", name(best)), reason },
            self.price_list("Its price", &best.cells),
            self.snippet(best.cells[0], true),
        ]
    }
}
