//! From a file and its overrides to a study, with every error on the way.

mod draft;
mod events;
mod footprint;
mod networks;
mod overrides;
mod paths;
mod places;
mod settings;
mod sweep;
mod variants;

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use plugsync_links::Network;
use plugsync_metrics::Setup;
use plugsync_refinery::{Architecture, Plan, refine};
use plugsync_testbed::Change;
use plugsync_workspace_model::document::{Decoded, Diagnostics, Tree};
use plugsync_workspace_model::{Assets, Seed, Time};

use crate::experiment::Experiment;
use crate::files::{Inputs, read_tree};
use crate::grid::Grid;
use crate::requirements::Requirement;
use crate::study::{Scheme, Study};
use draft::{Draft, SchemeDraft};
use events::Agenda;
use networks::EntitySetVersion;
pub use overrides::{Overrides, Setting};
pub(crate) use places::{OF_THE_EXPERIMENT, Scope, is_a_choice};
use sweep::Sweep;

/// The name of the only scheme of a file that lists none, if a sweep changes the modules that would name it.
const AS_SWEPT: &str = "as swept";

/// Loads an experiment, or an architecture as an experiment on the paper's networks.
pub fn load(file: &Path, overrides: &Overrides) -> Result<Study, Diagnostics> {
    load_tree(file, read_tree(file, None)?, overrides, Inputs::new())
}

/// The same for a file that is parsed already, with data files that other studies may share.
pub(crate) fn load_tree(file: &Path, tree: Tree, overrides: &Overrides, inputs: Inputs) -> Result<Study, Diagnostics> {
    let draft = Draft::read(tree, overrides, overrides.schemes())?;
    let mut study = finish(file, draft, overrides, inputs)?;
    study.warnings.extend(study.experiment.plots.warnings(&study.grid));
    let end = study.shortest_trial_s();
    if let Some(at) = study.experiment.events.iter().map(|event| event.s.get()).find(|at| *at >= end) {
        study.warnings.push(format!("the event at {at} s does not happen, since a trial ends at {end} s"));
    }
    Ok(Study { most_jobs: footprint::check(&study)?, ..study })
}

/// One game, to be shown or served.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadedGame {
    /// What runs at the start.
    pub plan: Arc<Plan>,
    /// The events of an experiment, in order of time.
    pub changes: Vec<(Time, Change)>,
    /// The root of its random streams.
    pub seed: Seed,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// Loads a file's architecture, with all the overriding modules at once, and without its sweep.
pub fn load_blueprint(file: &Path, overrides: &Overrides) -> Result<LoadedGame, Diagnostics> {
    load_one_game(file, overrides).map(blueprint_of)
}

/// The same for a game whose nodes all run in this process, with its first network and what to measure from its start.
pub fn load_playable(file: &Path, overrides: &Overrides) -> Result<(LoadedGame, Network, Setup), Diagnostics> {
    let study = load_one_game(file, overrides)?;
    footprint::check(&study)?;
    let (experiment, network) = (&study.experiment, study.grid.networks[0].value.clone());
    let warp_threshold = experiment.warp_threshold.get();
    let setup = Setup { metrics: experiment.all_metrics(), warmup: Time::ZERO, warp_threshold };
    Ok((blueprint_of(study), network, setup))
}

fn load_one_game(file: &Path, overrides: &Overrides) -> Result<Study, Diagnostics> {
    let mut draft = Draft::read(read_tree(file, None)?, overrides, Some(overrides.one_scheme()))?;
    for (list, subject) in [("workloads", "the workloads are"), ("sweep", "the sweep is")] {
        if !paths::children(&draft.experiment, list).is_empty() {
            draft.experiment.insert(list, Tree::map([]));
            draft.warnings.push(format!("{subject} left out, since this is one game; `--set` picks a value"));
        }
    }
    finish(file, draft, overrides, Inputs::new())
}

fn blueprint_of(Study { mut schemes, warnings, experiment, .. }: Study) -> LoadedGame {
    let Scheme { plan, changes, .. } = schemes.swap_remove(0);
    LoadedGame { plan, changes, seed: Seed::new(experiment.seed), warnings }
}

fn finish(file: &Path, mut draft: Draft, overrides: &Overrides, inputs: Inputs) -> Result<Study, Diagnostics> {
    let sweep = Sweep::expand(&mut draft, overrides);
    let Draft { experiment, architecture, schemes, replaces_lists, mut errors, mut warnings } = draft;
    let assets = &mut *inputs.assets();
    let declared = architecture.and_then(|tree| errors.keep(tree.decode::<Architecture>().into_result()));
    let mut decoded = experiment.decode::<Experiment>();
    let mut agenda = Agenda::read(&decoded);
    let is_unnamed = schemes.iter().any(|scheme| scheme.name.is_none());
    let schemes = schemes.into_iter().map(|scheme| errors.keep(refine_scheme(scheme, &mut agenda, assets)));
    let schemes = Vec::from_iter(schemes);
    let variants = sweep.schemes(&schemes, &mut agenda, assets, &mut errors);
    let mut schemes: Option<Vec<_>> = schemes.into_iter().collect();
    for (scheme, _) in schemes.iter_mut().flatten().filter(|_| is_unnamed) {
        if variants.iter().any(|variant| variant.value.name != scheme.name) {
            scheme.name = AS_SWEPT.into();
        }
    }

    let unswept = Vec::from_iter(schemes.iter().flatten().map(|(scheme, _)| scheme));
    let every_scheme = unswept.iter().copied().chain(variants.iter().map(|variant| &variant.value));
    let census = (!unswept.is_empty()).then(|| EntitySetVersion::of(every_scheme));
    let experiment = check_experiment(&mut decoded, &unswept, census.as_ref(), replaces_lists);
    let requirements = experiment.as_ref().zip(unswept.first());
    let requirements = requirements.map_or(Vec::new(), |(it, scheme)| check_requirements(it, scheme, &mut decoded));
    errors.append(decoded.errors);
    let grid = Grid {
        axes: sweep.axes().into_iter().filter_map(|axis| errors.keep(axis)).collect(),
        networks: sweep.networks(census.as_ref(), assets, &mut errors),
        protocols: sweep.protocols(&mut errors),
        schemes: variants,
    };
    warnings.extend_from_slice(assets.warnings());
    let ((experiment, declared), schemes) = errors.finish(experiment.zip(declared).zip(schemes))?;

    let (schemes, changes): (Vec<_>, Vec<_>) = schemes.into_iter().unzip();
    let mut resolved = Tree::encode(&experiment)?;
    resolved.insert("architecture", Tree::encode(&declared)?);
    agenda.resolve(&mut resolved);
    sweep.resolve(&mut resolved);
    resolved.insert("schemes", Tree::map(schemes.iter().map(|scheme| Tree::string("", &scheme.name)).zip(changes)));
    Ok(Study {
        file: file.into(),
        most_jobs: 1,
        experiment,
        schemes,
        grid,
        resolved,
        inputs: inputs.clone(),
        requirements,
        variant: overrides.fingerprint(),
        is_live: overrides.is_live,
        warnings: IndexSet::<_>::from_iter(warnings).into_iter().collect(),
    })
}

/// The scheme, and the resolved value of each path that it changes.
fn refine_scheme(
    mut draft: SchemeDraft,
    agenda: &mut Agenda,
    assets: &mut Assets,
) -> Result<(Scheme, Tree), Diagnostics> {
    let (valid, resolved) = draft.validate(assets)?;
    let name = draft.name.take().unwrap_or_else(|| {
        let mut modules: Vec<_> = valid.syncs.iter().map(|sync| sync.cccm.typetag_name()).collect();
        modules.dedup();
        if matches!(modules.len(), 1..=3) { modules.join(" + ") } else { "as declared".into() }
    });
    let plan = Arc::new(refine(valid));
    Ok((Scheme { name, changes: agenda.schedule(draft, &plan, assets)?, plan }, resolved))
}

fn check_experiment(
    decoded: &mut Decoded<Experiment>,
    schemes: &[&Scheme],
    census: Option<&EntitySetVersion<'_>>,
    replaces_lists: bool,
) -> Option<Experiment> {
    let mut experiment = decoded.value.take()?;
    decoded.report(experiment.problems());
    if let Some((first, census)) = schemes.first().zip(census) {
        let names: Vec<_> = schemes.iter().map(|scheme| scheme.name.as_str()).collect();
        if replaces_lists {
            let Experiment { reference, networks, .. } = &mut experiment;
            reference.retain(|scheme, _| names.contains(&scheme.as_str()));
            reference.values_mut().for_each(|figures| figures.retain(|network, _| networks.contains_key(network)));
        }
        let syncs = &first.plan.architecture().syncs;
        let connectors: Vec<_> = syncs.iter().map(|sync| sync.terms.name.as_str()).collect();
        decoded.report(experiment.reference_problems(&names, &connectors));
        for (name, network) in &experiment.networks {
            decoded.report(census.strangers_in(network).map(|problem| problem.under(&[&"networks", name])));
        }
    }
    Some(experiment)
}

fn check_requirements(experiment: &Experiment, scheme: &Scheme, decoded: &mut Decoded<Experiment>) -> Vec<Requirement> {
    let resolved = experiment.requirements.resolve(scheme.plan.architecture(), &experiment.definitions());
    resolved
        .into_iter()
        .filter_map(|it| it.map_err(|problem| decoded.report([problem.at("requirements")])).ok())
        .collect()
}
