//! Computes the size of a grid before it is built, and refuses a grid that is too large.

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::target::SweepTarget;
use super::{Sweep, SweptPath};
use crate::experiment::Experiment;
use crate::load::draft::{MAX_VALUES_OVER_PASSES, StudyDraft, passes_for_events};
use crate::load::footprint::MAX_TRIALS;
use crate::load::paths;
use crate::scope::PathScope;

pub(super) fn check(
    sweep: &Sweep,
    targets: &[SweepTarget],
    StudyDraft { experiment, .. }: &StudyDraft,
) -> Result<(), Diagnostic> {
    let (swept, all, workloads) = (&sweep.swept, sweep.all_paths(), sweep.workloads.len().max(1) as f64);
    let list = if swept.is_empty() { "workloads" } else { "sweep" };
    let Some(blamed) = experiment.get(&[list]).filter(|it| !it.children().is_empty()) else { return Ok(()) };
    let largest_workload = sweep.workloads.iter().map(|workload| workload.listed.size()).max().unwrap_or(0);
    let (events, passes) = (paths::children(experiment, "events").len(), 1 + passes_for_events(experiment));
    let (mut schemes, mut networks, mut param_sets, mut values) = (0.0, 0.0, 0.0, 0.0);
    for target in targets {
        let own = Vec::from_iter(swept.iter().filter(|it| target.may_have(it, &all)));
        let variants: f64 = own.iter().map(|it| it.values().len() as f64).product();
        let added: usize = own.iter().filter_map(|it| it.values().iter().map(Tree::size).max()).sum();
        let size = target.tree.size() + added + largest_workload;
        let (count, work) = match target.scope {
            PathScope::Scheme => (&mut schemes, size.saturating_mul(passes).saturating_add(events)),
            PathScope::Network => (&mut networks, size),
            PathScope::Experiment => (&mut param_sets, size),
        };
        *count += variants;
        values += workloads * variants * work as f64;
    }
    let trials = workloads * schemes * networks * param_sets * mean_replications(swept, experiment);
    let refuse_past = |limit: f64, amount: f64, what: &str, help: &str| {
        let message = format!("this sweep is too large to run: it has {amount:.0} {what}, and the limit is {limit}");
        if amount.round() > limit { Err(blamed.blame(Problem::new(message, help).in_key())) } else { Ok(()) }
    };
    refuse_past(MAX_TRIALS, trials, "trials", "sweep fewer paths or values, or lower `replications`")?;
    let what = "values over all its copies of the architecture and the networks";
    refuse_past(MAX_VALUES_OVER_PASSES as f64, values, what, "sweep fewer paths or values, or split the experiment")
}

fn mean_replications(swept: &[SweptPath], experiment: &Tree) -> f64 {
    match swept.iter().find(|swept| swept.path == "replications").map(SweptPath::values) {
        Some(counts) => counts.iter().filter_map(Tree::number).sum::<f64>() / counts.len() as f64,
        None => experiment.clone().decode::<Experiment>().value.map_or(1.0, |it| it.replications.get().into()),
    }
}
