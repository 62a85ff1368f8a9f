//! A study as undecoded trees: the experiment, its architecture, and a modified copy of the architecture for each
//! scheme.

use plugsync_links::PAPER_PRESETS;
use plugsync_refinery::{Architecture, Valid};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::{Assets, Problem};

use super::overrides::{ONLY_CONNECTOR, Overrides};
use super::{locations, paths};
use crate::experiment::Experiment;
use crate::files::read_tree;

/// The name of the implicit scheme of a file that lists none, if a sweep varies the modules that it would be named
/// after.
pub(super) const AS_SWEPT: &str = "as swept";
/// Bounds the work of loading: the size of a tree times the number of passes over it.
pub(super) const MAX_VALUES_OVER_PASSES: usize = 1_000_000;

pub(super) struct StudyDraft {
    pub(super) experiment: Tree,
    /// `None` if the architecture could not be read.
    pub(super) architecture: Option<Tree>,
    pub(super) schemes: Vec<SchemeDraft>,
    /// Whether flags have replaced the schemes or the networks.
    pub(super) replaces_lists: bool,
    pub(super) errors: Diagnostics,
    pub(super) warnings: Vec<String>,
}

pub(super) struct SchemeDraft {
    /// `None` for the implicit scheme of a file that lists no schemes.
    pub(super) name: Option<String>,
    pub(super) architecture: Tree,
    /// The connectors and paths at which the scheme may differ from the declared architecture.
    pub(super) changes: Vec<String>,
}

impl StudyDraft {
    pub(super) fn read(
        file: Tree,
        overrides: &Overrides,
        schemes: Option<Result<Tree, Diagnostic>>,
    ) -> Result<Self, Diagnostics> {
        let mut errors = Diagnostics::default();
        let mut experiment = as_experiment(file)?;
        let mut replaces_lists = false;
        for (list, flags) in [("schemes", schemes), ("networks", overrides.networks())] {
            if let Some(map) = flags.and_then(|map| errors.keep(map)) {
                experiment.insert(list, map);
                replaces_lists = true;
            }
        }
        expand_presets(&mut experiment, &mut errors);

        // Decoding repairs the top level of the tree, so the architecture and the schemes can be found in spite of
        // errors.
        let mut outline = experiment.decode::<Experiment>();
        let oversized = outline.value.as_ref().and_then(Experiment::oversized);
        let is_workable = outline.value.is_some() && oversized.is_none();
        outline.report(oversized);
        errors.append(outline.errors);
        if !is_workable {
            return Err(errors);
        }
        let mut experiment = outline.tree;
        if paths::children(&experiment, "networks").is_empty() {
            let presets = PAPER_PRESETS.map(|(name, _)| (Tree::string("", name), Tree::string("", name)));
            experiment.insert("networks", Tree::map(presets));
            expand_presets(&mut experiment, &mut errors);
        }
        let named = experiment.get(&["architecture"]).filter(|tree| !tree.is_made_up());
        let architecture = named.and_then(|tree| errors.keep(open_architecture(tree)));
        let architecture = architecture.filter(|tree| errors.keep(check_size(tree, &experiment, overrides)).is_some());
        let schemes =
            architecture.as_ref().map_or(Vec::new(), |declared| schemes_of(&experiment, declared, &mut errors));

        let mut draft = Self { experiment, architecture, schemes, replaces_lists, errors, warnings: Vec::new() };
        for setting in &overrides.settings {
            let applied = draft.apply(setting);
            draft.errors.keep(applied);
        }
        Ok(draft)
    }
}

/// Wraps an architecture in an experiment that leaves everything to its defaults.
fn as_experiment(tree: Tree) -> Result<Tree, Diagnostic> {
    let has = |field: &str| tree.get(&[field]).is_some();
    match tree.name() {
        Some("Experiment") => return Ok(tree),
        Some("Architecture") => {}
        _ if has("architecture") => return Ok(tree),
        _ if has("workspaces") => {}
        _ => {
            let help = "start the file with `Architecture(` or `Experiment(`; `plugsync new DIR` writes one of each";
            return Err(tree.blame(Problem::new("this is neither an architecture nor an experiment", help)));
        }
    }
    let mut experiment = Tree::parse(&Source::inline("the defaults", "Experiment(name: \"unnamed\")"))?;
    if let Some(name) = tree.get(&["name"]).filter(|name| name.text().is_some()) {
        experiment.insert("name", name.clone());
    }
    experiment.insert("architecture", tree);
    Ok(experiment)
}

fn open_architecture(tree: &Tree) -> Result<Tree, Diagnostic> {
    let architecture = tree.file().map_or_else(|| Ok(tree.clone()), |path| read_tree(&path, Some(tree)))?;
    if architecture.name() == Some("Experiment") {
        return Err(tree.blame(Problem::new("this is an experiment, not an architecture", "name the file of the game")));
    }
    Ok(architecture)
}

/// Refuses a file that would take too long to load. Each scheme, and each change to a scheme, takes a pass over a copy
/// of the architecture.
fn check_size(architecture: &Tree, experiment: &Tree, overrides: &Overrides) -> Result<(), Diagnostic> {
    let schemes = paths::children(experiment, "schemes");
    let changes: usize = schemes.iter().map(|scheme| scheme.children().len()).sum();
    let for_each_scheme = 1 + overrides.settings.len() + passes_for_events(experiment);
    let (values, passes) = (architecture.size(), changes + schemes.len().max(1) * for_each_scheme);
    if values.saturating_mul(passes) <= MAX_VALUES_OVER_PASSES {
        return Ok(());
    }
    let message = format!(
        "{values} values in the architecture, times {passes} schemes and changes, are past the limit of {MAX_VALUES_OVER_PASSES}"
    );
    Err(architecture.blame(Problem::new(message, "split the experiment, or move a long path into a `Recording`")))
}

pub(super) fn passes_for_events(experiment: &Tree) -> usize {
    paths::children(experiment, "events").iter().map(|event| 2 * paths::children(event, "set").len()).sum()
}

/// Replaces each network preset's name with its RON.
fn expand_presets(experiment: &mut Tree, errors: &mut Diagnostics) {
    let Some(mut listed) = experiment.get(&["networks"]).cloned() else { return };
    for network in listed.children_mut() {
        plugsync_links::expand_presets(network, errors);
    }
    experiment.insert("networks", listed);
}

fn schemes_of(experiment: &Tree, declared: &Tree, errors: &mut Diagnostics) -> Vec<SchemeDraft> {
    let listed = experiment.get(&["schemes"]).map(Tree::children).unwrap_or_default();
    let unchanged = |name: Option<&str>| SchemeDraft {
        name: name.map(String::from),
        architecture: declared.clone(),
        changes: Vec::new(),
    };
    if listed.is_empty() {
        return vec![unchanged(None)];
    }
    let changed = listed.iter().map(|scheme| {
        let mut draft = unchanged(scheme.key());
        for change in scheme.children() {
            errors.keep(draft.change(change));
        }
        draft
    });
    changed.collect()
}

impl SchemeDraft {
    /// Validates the current architecture. Also returns the resolved value of each path that has changed since the last
    /// call.
    pub(super) fn validate(&mut self, assets: &mut Assets) -> Result<(Valid, Tree), Diagnostics> {
        let (architecture, valid) = self.architecture.clone().decode::<Architecture>().validate(assets)?;
        let spelt_out = if self.changes.is_empty() { Tree::map([]) } else { Tree::encode(&architecture)? };
        let changes = self.changes.drain(..).filter_map(|key| {
            let value = spelt_out.get(&paths::in_scheme(&spelt_out, &key)?)?;
            Some((Tree::string("", &key), value.clone()))
        });
        Ok((valid, Tree::map(changes)))
    }

    /// A warning, if a path for all schemes overrides a value that this scheme sets itself.
    pub(super) fn override_warning(&self, path: &str, by: &str) -> Option<String> {
        let (name, path) = (self.name.as_ref()?, locations::within_scheme(None, path)?);
        let is_its_own = |change: &String| change == path || path.strip_suffix(".cccm") == Some(change);
        let notice = format!("the scheme `{name}` keeps its name, but {by} replaces its own choice");
        self.changes.iter().any(is_its_own).then_some(notice)
    }

    /// Applies one entry of a scheme: a connector and its module, or a path and its value.
    pub(super) fn change(&mut self, change: &Tree) -> Result<(), Diagnostic> {
        // If the architecture cannot be decoded, its decoding errors are reported instead.
        let Some(defaults) = paths::architecture_defaults(&self.architecture) else { return Ok(()) };
        let connectors = paths::connectors(&defaults);
        let key = match (change.key().unwrap_or_default(), connectors.as_slice()) {
            (ONLY_CONNECTOR, [only]) => *only,
            (ONLY_CONNECTOR, []) => return Err(change.blame(Problem::new("there is no sync connector", "declare one"))),
            (ONLY_CONNECTOR, [first, ..]) => {
                let message = format!("this module could be for any of {}", connectors.join(", "));
                return Err(change.blame(Problem::new(message, format!("name one, as in `--cccm '{first}={change}'`"))));
            }
            (key, _) => key,
        };
        let path = paths::in_scheme(&defaults, key).ok_or_else(|| {
            let problem = match key.contains('.') {
                true => paths::unknown(key, paths::of_architecture(&defaults)),
                false => Problem::unknown("sync connector", key, &connectors),
            };
            change.blame(problem.in_key())
        })?;
        self.architecture.set(&path, change, &defaults);
        self.changes.push(key.into());
        Ok(())
    }
}
