//! Turns a file and its overrides into a study, collecting every error rather than stopping at the first.

mod draft;
mod events;
mod footprint;
mod locations;
mod networks;
mod overrides;
mod paths;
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
use crate::files::{InputFiles, read_tree};
use crate::grid::SweepGrid;
use crate::requirements::Requirement;
use crate::scheme::Scheme;
use crate::study::Study;
use draft::{AS_SWEPT, SchemeDraft, StudyDraft};
use events::EventSchedule;
use networks::SchemeTopology;
pub use overrides::{Overrides, Setting};
use sweep::Sweep;

/// Loads an experiment, or an architecture as an experiment on the paper's networks.
pub fn load(file: &Path, overrides: &Overrides) -> Result<Study, Diagnostics> {
    load_tree(file, read_tree(file, None)?, overrides, InputFiles::new())
}

/// Like [`load`], for a file that is already parsed. Other studies may share the `inputs`.
pub(crate) fn load_tree(
    file: &Path,
    tree: Tree,
    overrides: &Overrides,
    inputs: InputFiles,
) -> Result<Study, Diagnostics> {
    let draft = StudyDraft::read(tree, overrides, overrides.schemes())?;
    let mut study = finish(file, draft, overrides, inputs)?;
    study.warnings.extend(study.experiment.plots.warnings(&study.grid));
    let end = study.shortest_trial_s();
    if let Some(at) = study.experiment.events.iter().map(|event| event.s.get()).find(|at| *at >= end) {
        study.warnings.push(format!("the event at {at} s does not happen, since a trial ends at {end} s"));
    }
    Ok(Study { max_jobs: footprint::check(&study)?, ..study })
}

/// A single game rather than a study, for the commands that draw, serve or play it.
#[derive(Debug)]
#[non_exhaustive]
pub struct LoadedGame {
    /// The plan that the game starts with.
    pub plan: Arc<Plan>,
    /// The events of an experiment, in order of time.
    pub changes: Vec<(Time, Change)>,
    /// The root of the game's random streams.
    pub seed: Seed,
    /// Warnings to show to the user.
    pub warnings: Vec<String>,
}

/// Loads a file as a single game. All `--cccm` modules apply together, and workloads and the sweep are ignored.
pub fn load_game(file: &Path, overrides: &Overrides) -> Result<LoadedGame, Diagnostics> {
    load_one_game(file, overrides).map(blueprint_of)
}

/// Like [`load_game`], for a game whose nodes all run in this process. Also returns the file's first network, and
/// a metrics setup without a warm-up.
pub fn load_playable(file: &Path, overrides: &Overrides) -> Result<(LoadedGame, Network, Setup), Diagnostics> {
    let study = load_one_game(file, overrides)?;
    footprint::check(&study)?;
    let (experiment, network) = (&study.experiment, study.grid.networks[0].value.clone());
    let warp_threshold = experiment.warp_threshold.get();
    let setup = Setup { metrics: experiment.all_metrics(), warmup: Time::ZERO, warp_threshold };
    Ok((blueprint_of(study), network, setup))
}

fn load_one_game(file: &Path, overrides: &Overrides) -> Result<Study, Diagnostics> {
    let mut draft = StudyDraft::read(read_tree(file, None)?, overrides, Some(overrides.one_scheme()))?;
    for (list, subject) in [("workloads", "the workloads are"), ("sweep", "the sweep is")] {
        if !paths::children(&draft.experiment, list).is_empty() {
            draft.experiment.insert(list, Tree::map([]));
            draft.warnings.push(format!("{subject} left out, since this is one game; `--set` picks a value"));
        }
    }
    finish(file, draft, overrides, InputFiles::new())
}

fn blueprint_of(Study { mut schemes, warnings, experiment, .. }: Study) -> LoadedGame {
    let Scheme { plan, changes, .. } = schemes.swap_remove(0);
    LoadedGame { plan, changes, seed: Seed::new(experiment.seed), warnings }
}

fn finish(file: &Path, mut draft: StudyDraft, overrides: &Overrides, inputs: InputFiles) -> Result<Study, Diagnostics> {
    let sweep = Sweep::expand(&mut draft, overrides);
    let StudyDraft { experiment, architecture, schemes, replaces_lists, mut errors, mut warnings } = draft;
    let assets = &mut *inputs.assets();
    let declared = architecture.and_then(|tree| errors.keep(tree.decode::<Architecture>().into_result()));
    let mut decoded = experiment.decode::<Experiment>();
    let mut events = EventSchedule::read(&decoded);
    let is_unnamed = schemes.iter().any(|scheme| scheme.name.is_none());
    let schemes = schemes.into_iter().map(|scheme| errors.keep(refine_scheme(scheme, &mut events, assets)));
    let schemes = Vec::from_iter(schemes);
    let variants = sweep.schemes(&schemes, &mut events, assets, &mut errors);
    let mut schemes: Option<Vec<_>> = schemes.into_iter().collect();
    for (scheme, _) in schemes.iter_mut().flatten().filter(|_| is_unnamed) {
        if variants.iter().any(|variant| variant.value.name != scheme.name) {
            scheme.name = AS_SWEPT.into();
        }
    }

    let unswept = Vec::from_iter(schemes.iter().flatten().map(|(scheme, _)| scheme));
    let every_scheme = unswept.iter().copied().chain(variants.iter().map(|variant| &variant.value));
    let topology = (!unswept.is_empty()).then(|| SchemeTopology::of(every_scheme));
    let experiment = check_experiment(&mut decoded, &unswept, topology.as_ref(), replaces_lists);
    let requirements = experiment.as_ref().zip(unswept.first());
    let requirements = requirements.map_or(Vec::new(), |(it, scheme)| check_requirements(it, scheme, &mut decoded));
    errors.append(decoded.errors);
    let grid = SweepGrid {
        axes: sweep.axes().into_iter().filter_map(|axis| errors.keep(axis)).collect(),
        networks: sweep.networks(topology.as_ref(), assets, &mut errors),
        param_sets: sweep.param_sets(&mut errors),
        schemes: variants,
    };
    warnings.extend_from_slice(assets.warnings());
    let ((experiment, declared), schemes) = errors.finish(experiment.zip(declared).zip(schemes))?;

    let (schemes, changes): (Vec<_>, Vec<_>) = schemes.into_iter().unzip();
    let mut resolved = Tree::encode(&experiment)?;
    // Experiments of format 1 lack this field, and the fingerprints of their journals must still match.
    resolved.retain(|field| field.key() != Some("timeout_s") || experiment.timeout_s.is_some());
    resolved.insert("architecture", Tree::encode(&declared)?);
    events.resolve(&mut resolved);
    sweep.resolve(&mut resolved);
    resolved.insert("schemes", Tree::map(schemes.iter().map(|scheme| Tree::string("", &scheme.name)).zip(changes)));
    Ok(Study {
        file: file.into(),
        max_jobs: 1,
        experiment,
        schemes,
        grid,
        resolved,
        inputs: inputs.clone(),
        requirements,
        variant: overrides.fingerprint(),
        is_live: overrides.is_live,
        measured: None,
        warnings: IndexSet::<_>::from_iter(warnings).into_iter().collect(),
    })
}

/// Validates and refines a scheme. Also returns the resolved value of each path that the scheme changes.
fn refine_scheme(
    mut draft: SchemeDraft,
    events: &mut EventSchedule,
    assets: &mut Assets,
) -> Result<(Scheme, Tree), Diagnostics> {
    let (valid, resolved) = draft.validate(assets)?;
    let name = draft.name.take().unwrap_or_else(|| {
        let mut modules: Vec<_> = valid.syncs.iter().map(|sync| sync.cccm.typetag_name()).collect();
        modules.dedup();
        if matches!(modules.len(), 1..=3) { modules.join(" + ") } else { "as declared".into() }
    });
    let plan = Arc::new(refine(valid));
    Ok((Scheme { name, changes: events.schedule(draft, &plan, assets)?, plan }, resolved))
}

fn check_experiment(
    decoded: &mut Decoded<Experiment>,
    schemes: &[&Scheme],
    topology: Option<&SchemeTopology<'_>>,
    replaces_lists: bool,
) -> Option<Experiment> {
    let mut experiment = decoded.value.take()?;
    decoded.report(experiment.problems());
    if let Some((first, topology)) = schemes.first().zip(topology) {
        let names: Vec<_> = schemes.iter().map(|scheme| scheme.name.as_str()).collect();
        if replaces_lists {
            let Experiment { reference, networks, .. } = &mut experiment;
            reference.retain(|scheme, _| names.contains(&scheme.as_str()));
            for figures in reference.values_mut() {
                figures.retain(|network, _| networks.contains_key(network));
            }
        }
        let syncs = &first.plan.architecture().syncs;
        let connectors: Vec<_> = syncs.iter().map(|sync| sync.terms.name.as_str()).collect();
        decoded.report(experiment.reference_problems(&names, &connectors));
        for (name, network) in &experiment.networks {
            decoded.report(topology.unknown_workspaces_in(network).map(|problem| problem.under(&[&"networks", name])));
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
