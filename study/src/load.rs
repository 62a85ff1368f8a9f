//! From a file and its overrides to a study, with every error on the way.

mod draft;
mod footprint;
mod overrides;
mod paths;
mod settings;

use std::path::Path;
use std::sync::Arc;

use plugsync_refinery::{Architecture, Plan, refine};
use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::{Decoded, Diagnostics, Tree};

use crate::experiment::Experiment;
use crate::read_file;
use crate::study::{Scheme, Study};
use draft::{Draft, SchemeDraft};
pub use overrides::{Overrides, Setting};

/// Loads an experiment, or an architecture as an experiment on the preset networks.
pub fn load(file: &Path, overrides: &Overrides) -> Result<Study, Diagnostics> {
    let draft = Draft::read(file, overrides, overrides.schemes())?;
    let study = finish(file, draft, overrides)?;
    Ok(Study { most_jobs: footprint::check(&study)?, ..study })
}

/// Loads the plan of a file's architecture, with all the overriding modules at once, and the warnings on the way.
pub fn load_plan(file: &Path, overrides: &Overrides) -> Result<(Arc<Plan>, Vec<String>), Diagnostics> {
    let draft = Draft::read(file, overrides, Some(overrides.one_scheme()))?;
    let Study { mut schemes, warnings, .. } = finish(file, draft, overrides)?;
    Ok((schemes.swap_remove(0).plan, warnings))
}

fn finish(file: &Path, draft: Draft, overrides: &Overrides) -> Result<Study, Diagnostics> {
    let Draft { experiment, architecture, schemes, replaces_lists, mut errors, mut warnings } = draft;
    let mut assets = Assets::new(read_file);
    let declared = architecture.and_then(|tree| errors.keep(tree.decode::<Architecture>().into_result()));
    let schemes: Vec<_> = schemes.into_iter().map(|scheme| errors.keep(refine_scheme(scheme, &mut assets))).collect();
    let schemes: Option<Vec<_>> = schemes.into_iter().collect();
    warnings.extend_from_slice(assets.warnings());

    let mut decoded = experiment.decode::<Experiment>();
    let experiment = check_experiment(&mut decoded, schemes.as_deref().unwrap_or_default(), replaces_lists);
    errors.append(decoded.errors);
    let ((experiment, declared), schemes) = errors.finish(experiment.zip(declared).zip(schemes))?;

    let (schemes, changes): (Vec<_>, Vec<_>) = schemes.into_iter().unzip();
    let mut resolved = Tree::encode(&experiment)?;
    resolved.insert("architecture", Tree::encode(&declared)?);
    resolved.insert("schemes", Tree::map(schemes.iter().map(|scheme| Tree::string("", &scheme.name)).zip(changes)));
    Ok(Study {
        file: file.into(),
        most_jobs: 1,
        experiment,
        schemes,
        resolved,
        variant: overrides.fingerprint(),
        warnings,
    })
}

/// The scheme, and the resolved value of each path that it changes.
fn refine_scheme(draft: SchemeDraft, assets: &mut Assets) -> Result<(Scheme, Tree), Diagnostics> {
    let (architecture, valid) = draft.architecture.decode::<Architecture>().validate(assets)?;

    let spelt_out = if draft.changes.is_empty() { Tree::map([]) } else { Tree::encode(&architecture)? };
    let changes = draft.changes.iter().filter_map(|key| {
        let value = spelt_out.get(&paths::in_scheme(&spelt_out, key)?)?;
        Some((Tree::string("", key), value.clone()))
    });
    let name = draft.name.unwrap_or_else(|| {
        let mut modules: Vec<_> = valid.syncs.iter().map(|sync| sync.cccm.typetag_name()).collect();
        modules.dedup();
        if matches!(modules.len(), 1..=3) { modules.join(" + ") } else { "as declared".into() }
    });
    Ok((Scheme { name, plan: Arc::new(refine(valid)), changes: Vec::new() }, Tree::map(changes)))
}

fn check_experiment(
    decoded: &mut Decoded<Experiment>,
    schemes: &[(Scheme, Tree)],
    replaces_lists: bool,
) -> Option<Experiment> {
    let mut experiment = decoded.value.take()?;
    decoded.report(experiment.problems());
    if let Some((first, _)) = schemes.first() {
        let names: Vec<_> = schemes.iter().map(|(scheme, _)| scheme.name.as_str()).collect();
        if replaces_lists {
            let Experiment { reference, networks, .. } = &mut experiment;
            reference.retain(|scheme, _| names.contains(&scheme.as_str()));
            reference.values_mut().for_each(|figures| figures.retain(|network, _| networks.contains_key(network)));
        }
        let syncs = &first.plan.architecture().syncs;
        let connectors: Vec<_> = syncs.iter().map(|sync| sync.terms.name.as_str()).collect();
        decoded.report(experiment.reference_problems(&names, &connectors));
    }
    Some(experiment)
}
