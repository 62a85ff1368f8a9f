//! Estimates a study's memory and work, and refuses a study whose numbers are each within their limits but too large
//! together.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_refinery::Valid;
use plugsync_testbed::Change;
use plugsync_workspace_model::architecture::{ComponentId, ValidActor, ValidKind};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::limits;

use crate::Study;
use crate::grid::{GridCase, GridVariant};
use crate::scheme::Scheme;

/// The limit on components and store calls, over all workspace instances. A trial needs up to about 20 kB for each.
const MAX_COMPONENTS: f64 = 250_000.0;
/// The limit on entity fields, over every replica and reader. A trial needs about 200 bytes for each.
const MAX_FIELDS: f64 = 20e6;
pub(super) const MAX_TRIALS: f64 = 1e6;
/// The limit on entity reads and writes in a whole study. It is hours of work for one core.
const MAX_STEPS: f64 = 1e12;
/// A frame's fixed cost is about that of this many entities.
const STEPS_PER_FRAME: f64 = 20.0;
const TYPICAL_IN_SIGHT: f64 = 50.0;

#[derive(Default)]
struct TrialFootprint {
    components: f64,
    largest_store: f64,
    fields: f64,
    steps_per_s: f64,
}

/// For each workspace, its number of instances.
struct InstanceCounts {
    /// The peak number in the game at once. Only instances in the game hold entities and do work.
    at_once: Vec<f64>,
    /// The total, including instances that have left, whose figures are kept until the trial ends.
    in_all: Vec<f64>,
}

impl InstanceCounts {
    fn of(scheme: &Scheme) -> Self {
        let mut present = vec![BTreeSet::new(); scheme.plan.architecture().workspaces.len()];
        for workspace in scheme.plan.instances() {
            present[usize::from(workspace.index)].insert(workspace.instance);
        }
        let first = Vec::from_iter(present.iter().map(|instances| instances.len() as f64));
        let mut counts = Self { at_once: first.clone(), in_all: first };
        for (_, change) in &scheme.changes {
            match change {
                Change::Join(workspace) => {
                    let index = usize::from(workspace.index);
                    present[index].insert(workspace.instance);
                    counts.at_once[index] = counts.at_once[index].max(present[index].len() as f64);
                    counts.in_all[index] += 1.0;
                }
                // A crashed instance's entities stay in the game until its `Leave` follows.
                Change::Leave(workspace) | Change::Drain(workspace) => {
                    present[usize::from(workspace.index)].remove(&workspace.instance);
                }
                Change::Crash(_) | Change::Restart(_) | Change::Evolve(_) => {}
            }
        }
        counts
    }
}

/// Checks the limits. Returns how many trials may run at once and together stay within the memory limits of one trial.
pub(super) fn check(study: &Study) -> Result<usize, Diagnostic> {
    let Study { experiment, grid, .. } = study;
    let refuse_past = |limit: f64, amount: f64, what: &str, help: &str| {
        let message =
            format!("`{}` is too large to run: it has {amount:.0} {what}, and the limit is {limit}", experiment.name);
        if amount > limit { Err(Diagnostic::new(message, help)) } else { Ok(()) }
    };
    let (cases, mut steps, mut share) = (grid.cases(), 0.0, 0.0f64);
    let mut seconds = BTreeMap::<_, f64>::new();
    for GridCase { scheme, params, .. } in &cases {
        *seconds.entry((scheme.of, &scheme.point)).or_default() += params.duration_s * params.max_replications as f64;
    }
    for GridVariant { of, point, value: scheme } in &grid.schemes {
        let counts = InstanceCounts::of(scheme);
        let footprints = scheme.plans().map(|plan| TrialFootprint::of(plan.architecture(), &counts));
        let footprint = footprints.fold(TrialFootprint::default(), TrialFootprint::max);
        let help = "lower the `count` of a workspace, or of a behaviour's entities";
        refuse_past(MAX_COMPONENTS, footprint.components, "components and calls", help)?;
        refuse_past(limits::ENTITIES as f64, footprint.largest_store, "entities in one store", help)?;
        refuse_past(MAX_FIELDS, footprint.fields, "fields of entities over all copies and readers", help)?;
        share = share.max(footprint.components / MAX_COMPONENTS).max(footprint.fields / MAX_FIELDS);
        steps += footprint.steps_per_s * seconds.get(&(*of, point)).unwrap_or(&0.0);
    }
    let trials: usize = cases.iter().map(|case| case.params.max_replications).sum();
    refuse_past(MAX_TRIALS, trials as f64, "trials", "lower `replications`, or split the experiment")?;
    refuse_past(
        MAX_STEPS,
        steps,
        "entity steps in all",
        "lower `duration_s`, `replications`, a `rate_hz` or a `count`",
    )?;
    Ok((1.0 / share) as usize)
}

impl TrialFootprint {
    fn max(self, other: Self) -> Self {
        Self {
            components: self.components.max(other.components),
            largest_store: self.largest_store.max(other.largest_store),
            fields: self.fields.max(other.fields),
            steps_per_s: self.steps_per_s.max(other.steps_per_s),
        }
    }

    fn of(architecture: &Valid, InstanceCounts { at_once: counts, in_all }: &InstanceCounts) -> Self {
        let mut footprint = Self::default();
        for (id, component) in architecture.components() {
            let instances = counts[id.workspace];
            let (stores, rate_hz) = match &component.kind {
                ValidKind::Actor(actor) => (actor.calls.as_slice(), actor.rate_hz),
                ValidKind::Store(schema) => {
                    (std::slice::from_ref(&id), schema.rules().map_or(0.0, |rules| 1.0 / rules.period().secs()))
                }
            };
            footprint.components += in_all[id.workspace] * stores.len().max(1) as f64;
            footprint.steps_per_s += instances * rate_hz * STEPS_PER_FRAME;
            for store in stores {
                let ValidKind::Store(schema) = &architecture.component(*store).kind else { continue };
                let entities = population(architecture, counts, *store).min(max_in_sight(architecture, *store));
                footprint.largest_store = footprint.largest_store.max(entities);
                footprint.fields += instances * entities * schema.fields().len().max(1) as f64;
                footprint.steps_per_s += instances * rate_hz * entities;
            }
        }
        footprint
    }
}

/// How many entities a client with interest management holds cannot be known in advance, so this assumes a typical
/// number.
fn max_in_sight(architecture: &Valid, store: ComponentId) -> f64 {
    let sync = architecture.sync_of(store).map(|sync| &architecture.syncs[sync]);
    let is_selected = sync.is_some_and(|sync| sync.terms.sending.interest.is_some() && sync.authority != store);
    if is_selected { TYPICAL_IN_SIGHT } else { f64::INFINITY }
}

/// The maximum number of entities in one replica of a store, going by the counts that the behaviours declare.
fn population(architecture: &Valid, counts: &[f64], store: ComponentId) -> f64 {
    let max_entities_in = |store: ComponentId| -> f64 {
        let components = architecture.workspaces[store.workspace].components.iter();
        let kept = components.map(|component| match &component.kind {
            ValidKind::Actor(ValidActor { prepared, calls, .. }) => {
                calls.iter().position(|call| *call == store).map_or(0.0, |index| prepared.max_entities_in(index) as f64)
            }
            ValidKind::Store(_) => 0.0,
        });
        kept.sum()
    };
    match architecture.syncs.iter().find(|sync| sync.stores.contains(&store)) {
        Some(sync) => sync.stores.iter().map(|store| counts[store.workspace] * max_entities_in(*store)).sum(),
        None => max_entities_in(store),
    }
}
