//! The targets that a sweep varies: each scheme, each network, and the experiment's own fields.

use plugsync_workspace_model::document::Tree;

use super::swept_path::SweptPath;
use crate::load::draft::StudyDraft;
use crate::load::locations::{self, PathLookup};
use crate::load::paths;
use crate::scope::{EXPERIMENT_FIELDS, PathScope};

pub(super) struct SweepTarget {
    pub(super) scope: PathScope,
    /// The target's index among the schemes or the networks.
    pub(super) index: usize,
    pub(super) name: Option<String>,
    /// The target without any swept values applied.
    pub(super) tree: Tree,
}

impl SweepTarget {
    pub(super) fn all(draft: &StudyDraft) -> Vec<Self> {
        let mut own_fields = draft.experiment.clone();
        own_fields.retain(|field| field.key().is_some_and(|key| EXPERIMENT_FIELDS.contains(&key)));
        own_fields.insert("architecture", Tree::string("", ""));
        let mut targets = vec![Self { scope: PathScope::Experiment, index: 0, name: None, tree: own_fields }];
        for (index, scheme) in draft.schemes.iter().enumerate() {
            targets.push(Self {
                scope: PathScope::Scheme,
                index,
                name: scheme.name.clone(),
                tree: scheme.architecture.clone(),
            });
        }
        for (index, tree) in paths::children(&draft.experiment, "networks").iter().enumerate() {
            targets.push(Self {
                scope: PathScope::Network,
                index,
                name: tree.key().map(String::from),
                tree: tree.clone(),
            });
        }
        targets
    }

    /// The path without its prefix, if it addresses this target.
    pub(super) fn within<'p>(&self, path: &'p str) -> Option<&'p str> {
        match self.scope {
            _ if PathScope::of(path) != self.scope => None,
            PathScope::Experiment => Some(path),
            PathScope::Network => locations::within_network(self.name.as_deref()?, path),
            PathScope::Scheme => locations::within_scheme(self.name.as_deref(), path),
        }
    }

    /// Resolves a swept path in `tree`, which is this target's tree or a variant of it.
    pub(super) fn lookup(&self, tree: &Tree, SweptPath { path, entry, .. }: &SweptPath) -> PathLookup {
        let (name, origin) = (self.name.as_deref(), |_: &str| entry.key_as_value().unwrap_or(entry).clone());
        match self.scope {
            _ if PathScope::of(path) != self.scope => PathLookup::Elsewhere,
            PathScope::Experiment => locations::in_experiment(tree, path),
            PathScope::Network => locations::in_network(name.unwrap_or_default(), tree, path, &origin),
            PathScope::Scheme => locations::in_scheme(name, tree, path),
        }
    }

    /// How many steps a path has within this target. Shorter paths are applied first, so a whole value is set before
    /// its fields.
    pub(super) fn depth(&self, swept: &SweptPath) -> Option<usize> {
        Some(self.within(&swept.path)?.split('.').count())
    }

    /// Whether the target has a path, or may gain it from another path's values, as a swept module brings its
    /// parameters.
    pub(super) fn may_have(&self, swept: &SweptPath, all: &[&SweptPath]) -> bool {
        let root = |swept: &SweptPath| Some(self.within(&swept.path)?.split('.').next()?.to_owned());
        let may_bring = |other: &SweptPath| {
            // A network's directions and instances inherit its delay model.
            let is_related = self.scope == PathScope::Network || root(other) == root(swept);
            let is_outer = self.depth(other).is_some_and(|depth| Some(depth) < self.depth(swept));
            is_related && is_outer && other.values().iter().any(|value| value.number().is_none())
        };
        match self.lookup(&self.tree, swept) {
            PathLookup::At(_) => true,
            PathLookup::Missing => all.iter().copied().any(may_bring),
            PathLookup::Elsewhere | PathLookup::Undecodable => false,
        }
    }
}
