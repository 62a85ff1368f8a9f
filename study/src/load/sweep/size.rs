//! Counts a grid, and refuses one that is too large, before any of it is made.

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::Swept;
use super::part::Part;
use crate::experiment::Experiment;
use crate::load::draft::{Draft, MOST_VALUES_OVER_PASSES, passes_for_events};
use crate::load::footprint::MOST_TRIALS;
use crate::load::paths;
use crate::load::places::Scope;

pub(super) fn check(swept: &[Swept], parts: &[Part], Draft { experiment, .. }: &Draft) -> Result<(), Diagnostic> {
    let Some(sweep) = experiment.get(&["sweep"]).filter(|_| !swept.is_empty()) else { return Ok(()) };
    let (events, passes) = (paths::children(experiment, "events").len(), 1 + passes_for_events(experiment));
    let (mut schemes, mut networks, mut protocols, mut values) = (0.0, 0.0, 0.0, 0.0);
    for part in parts {
        let own = Vec::from_iter(swept.iter().filter(|it| part.may_have(it, swept)));
        let variants: f64 = own.iter().map(|it| it.values().len() as f64).product();
        let added: usize = own.iter().filter_map(|it| it.values().iter().map(Tree::size).max()).sum();
        let size = part.tree.size() + added;
        let (count, work) = match part.scope {
            Scope::Scheme => (&mut schemes, size.saturating_mul(passes).saturating_add(events)),
            Scope::Network => (&mut networks, size),
            Scope::Experiment => (&mut protocols, size),
        };
        *count += variants;
        values += variants * work as f64;
    }
    let trials = schemes * networks * protocols * mean_replications(swept, experiment);
    let refuse_past = |limit: f64, amount: f64, what: &str, help: &str| {
        let message = format!("this sweep is too large to run: it has {amount:.0} {what}, and the limit is {limit}");
        if amount.round() > limit { Err(sweep.blame(Problem::new(message, help).in_key())) } else { Ok(()) }
    };
    refuse_past(MOST_TRIALS, trials, "trials", "sweep fewer paths or values, or lower `replications`")?;
    let what = "values over all its copies of the architecture and the networks";
    refuse_past(MOST_VALUES_OVER_PASSES as f64, values, what, "sweep fewer paths or values, or split the experiment")
}

fn mean_replications(swept: &[Swept], experiment: &Tree) -> f64 {
    match swept.iter().find(|swept| swept.path == "replications").map(Swept::values) {
        Some(counts) => counts.iter().filter_map(Tree::number).sum::<f64>() / counts.len() as f64,
        None => experiment.clone().decode::<Experiment>().value.map_or(1.0, |it| it.replications.get().into()),
    }
}
