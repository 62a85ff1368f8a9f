//! Where a path leads in the experiment, in one network or in one scheme. Settings and sweeps both put values there.

use plugsync_links::Network;
use plugsync_workspace_model::document::{Diagnostics, Tree};

use super::networks::{self, Origin};
use super::paths;
use crate::experiment::Experiment;

pub(crate) const OF_THE_EXPERIMENT: [&str; 8] =
    ["name", "duration_s", "warmup_s", "replications", "precision", "max_replications", "seed", "warp_threshold"];

/// What a path is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Experiment,
    Network,
    Scheme,
}

pub(super) enum Reach {
    /// The path's prefix picks another scheme or network.
    Elsewhere,
    Missing,
    /// The tree cannot be decoded, and its own errors say more than an unknown path would.
    Unreadable,
    At(Place),
}

pub(super) struct Place {
    scope: Scope,
    pub(super) steps: Vec<String>,
    /// The whole tree, with every default spelt out.
    defaults: Tree,
}

impl Scope {
    pub(crate) fn of(path: &str) -> Self {
        match path.split('.').next() {
            _ if OF_THE_EXPERIMENT.contains(&path) => Self::Experiment,
            Some("network" | "networks") => Self::Network,
            _ => Self::Scheme,
        }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Experiment => "experiment",
            Self::Network => "network",
            Self::Scheme => "scheme",
        }
    }

    /// The notice for a scheme or network that lacks a path.
    pub(super) fn unchanged(self, name: &str, path: &str) -> String {
        format!("the {} `{name}` has no `{path}`, and runs unchanged", self.noun())
    }
}

/// Whether a path is the netcode's to choose. How many play, and what they do, is as given as their network.
pub(crate) fn is_a_choice(path: &str) -> bool {
    let steps = Vec::from_iter(path.split('.'));
    let is_of_the_players =
        matches!(steps[..], [_, "count"] | [_, _, "behaviour", ..] | [_, "components", _, "behaviour", ..]);
    Scope::of(path) == Scope::Scheme && (steps[0] == "schemes" || !is_of_the_players)
}

impl Place {
    fn reach(scope: Scope, steps: Vec<String>, defaults: Tree) -> Reach {
        if defaults.get(&steps).is_some() { Reach::At(Self { scope, steps, defaults }) } else { Reach::Missing }
    }

    /// The value that is there now.
    pub(super) fn present(&self) -> Option<&Tree> {
        self.defaults.get(&self.steps)
    }

    pub(super) fn put(&self, tree: &mut Tree, value: &Tree, errors: &mut Diagnostics) {
        tree.set(&self.steps, value, &self.defaults);
        if self.scope == Scope::Network {
            plugsync_links::expand_presets(tree, errors);
        }
    }
}

pub(super) fn in_experiment(experiment: &Tree, path: &str) -> Reach {
    let Some(defaults) = paths::defaults::<Experiment>(experiment) else { return Reach::Unreadable };
    Place::reach(Scope::Experiment, vec![path.into()], defaults)
}

pub(super) fn in_network(name: &str, network: &Tree, path: &str, origin: &Origin<'_>) -> Reach {
    let Some(steps) = within_network(name, path).map(paths::steps) else { return Reach::Elsewhere };
    let defaults = paths::defaults::<Network>(network).and_then(|it| networks::with_path(&it, &steps, origin).ok());
    defaults.map_or(Reach::Unreadable, |defaults| Place::reach(Scope::Network, steps, defaults))
}

pub(super) fn in_scheme(name: Option<&str>, architecture: &Tree, path: &str) -> Reach {
    let Some(path) = within_scheme(name, path) else { return Reach::Elsewhere };
    let Some(defaults) = paths::architecture_defaults(architecture) else { return Reach::Unreadable };
    paths::in_scheme(&defaults, path).map_or(Reach::Missing, |steps| Place::reach(Scope::Scheme, steps, defaults))
}

/// A path without its prefix, if it is meant for this network.
pub(super) fn within_network<'p>(name: &str, path: &'p str) -> Option<&'p str> {
    path.strip_prefix("network.").or_else(|| below(path, "networks", name))
}

/// A path without its prefix, if it is meant for this scheme. No prefix picks one without a name.
pub(super) fn within_scheme<'p>(name: Option<&str>, path: &'p str) -> Option<&'p str> {
    if path.starts_with("schemes.") { below(path, "schemes", name?) } else { Some(path) }
}

/// What follows `list.name.` in a path. A name may itself hold dots.
fn below<'p>(path: &'p str, list: &str, name: &str) -> Option<&'p str> {
    path.strip_prefix(&format!("{list}.{name}."))
}
