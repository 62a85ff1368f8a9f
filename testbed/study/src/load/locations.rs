//! Resolves a path within the experiment, one network or one scheme, so that a setting or a sweep can put a value
//! there.

use plugsync_links::Network;
use plugsync_workspace_model::document::{Diagnostics, Tree};

use super::networks::{self, StepOrigin};
use super::paths;
use crate::experiment::Experiment;
use crate::scope::PathScope;

pub(super) enum PathLookup {
    /// The path's prefix selects another scheme or network.
    Elsewhere,
    Missing,
    /// The tree cannot be decoded. Its decoding errors say more than an error about an unknown path would.
    Undecodable,
    At(PathLocation),
}

pub(super) struct PathLocation {
    scope: PathScope,
    pub(super) steps: Vec<String>,
    /// The whole tree, with every default spelt out.
    defaults: Tree,
}

impl PathLocation {
    fn lookup(scope: PathScope, steps: Vec<String>, defaults: Tree) -> PathLookup {
        if defaults.get(&steps).is_some() {
            PathLookup::At(Self { scope, steps, defaults })
        } else {
            PathLookup::Missing
        }
    }

    /// The current value at the path.
    pub(super) fn present(&self) -> Option<&Tree> {
        self.defaults.get(&self.steps)
    }

    pub(super) fn put(&self, tree: &mut Tree, value: &Tree, errors: &mut Diagnostics) {
        tree.set(&self.steps, value, &self.defaults);
        if self.scope == PathScope::Network {
            plugsync_links::expand_presets(tree, errors);
        }
    }
}

pub(super) fn in_experiment(experiment: &Tree, path: &str) -> PathLookup {
    let Some(defaults) = paths::defaults::<Experiment>(experiment) else { return PathLookup::Undecodable };
    PathLocation::lookup(PathScope::Experiment, vec![path.into()], defaults)
}

pub(super) fn in_network(name: &str, network: &Tree, path: &str, origin: &StepOrigin<'_>) -> PathLookup {
    let Some(steps) = within_network(name, path).map(paths::steps) else { return PathLookup::Elsewhere };
    let defaults = paths::defaults::<Network>(network).and_then(|it| networks::with_path(&it, &steps, origin).ok());
    defaults.map_or(PathLookup::Undecodable, |defaults| PathLocation::lookup(PathScope::Network, steps, defaults))
}

pub(super) fn in_scheme(name: Option<&str>, architecture: &Tree, path: &str) -> PathLookup {
    let Some(path) = within_scheme(name, path) else { return PathLookup::Elsewhere };
    let Some(defaults) = paths::architecture_defaults(architecture) else { return PathLookup::Undecodable };
    paths::in_scheme(&defaults, path)
        .map_or(PathLookup::Missing, |steps| PathLocation::lookup(PathScope::Scheme, steps, defaults))
}

/// The path without its prefix, if it addresses the named network.
pub(super) fn within_network<'p>(name: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix("network.").or_else(|| below(path, "networks", name))
}

/// The path without its prefix, if it addresses the named scheme. No `schemes.` prefix can select an unnamed scheme.
pub(super) fn within_scheme<'p>(name: Option<&str>, path: &'p str) -> Option<&'p str> {
    if path.starts_with("schemes.") { below(path, "schemes", name?) } else { Some(path) }
}

/// What follows `list.name.` in a path. A name may itself hold dots.
fn below<'p>(path: &'p str, list: &str, name: &str) -> Option<&'p str> {
    path.strip_prefix(&format!("{list}.{name}."))
}
