//! What a sweep varies: each scheme, each network, and the experiment's own fields.

use plugsync_workspace_model::document::Tree;

use super::Swept;
use crate::load::draft::Draft;
use crate::load::paths;
use crate::load::places::{self, OF_THE_EXPERIMENT, Reach, Scope};

pub(super) struct Part {
    pub(super) scope: Scope,
    /// Its place among the schemes or the networks.
    pub(super) place: usize,
    pub(super) name: Option<String>,
    /// As it is without the sweep.
    pub(super) tree: Tree,
}

impl Part {
    pub(super) fn all(draft: &Draft) -> Vec<Self> {
        let mut own_fields = draft.experiment.clone();
        own_fields.retain(|field| field.key().is_some_and(|key| OF_THE_EXPERIMENT.contains(&key)));
        own_fields.insert("architecture", Tree::string("", ""));
        let mut parts = vec![Self { scope: Scope::Experiment, place: 0, name: None, tree: own_fields }];
        for (place, scheme) in draft.schemes.iter().enumerate() {
            parts.push(Self {
                scope: Scope::Scheme,
                place,
                name: scheme.name.clone(),
                tree: scheme.architecture.clone(),
            });
        }
        for (place, tree) in paths::children(&draft.experiment, "networks").iter().enumerate() {
            parts.push(Self { scope: Scope::Network, place, name: tree.key().map(String::from), tree: tree.clone() });
        }
        parts
    }

    /// A path without its prefix, if it is meant for this part.
    pub(super) fn within<'p>(&self, path: &'p str) -> Option<&'p str> {
        match self.scope {
            _ if Scope::of(path) != self.scope => None,
            Scope::Experiment => Some(path),
            Scope::Network => places::within_network(self.name.as_deref()?, path),
            Scope::Scheme => places::within_scheme(self.name.as_deref(), path),
        }
    }

    /// Where a path leads in `tree`, which is this part or a variant of it.
    pub(super) fn reach(&self, tree: &Tree, Swept { path, entry, .. }: &Swept) -> Reach {
        let (name, origin) = (self.name.as_deref(), |_: &str| entry.key_as_value().unwrap_or(entry).clone());
        match self.scope {
            _ if Scope::of(path) != self.scope => Reach::Elsewhere,
            Scope::Experiment => places::in_experiment(tree, path),
            Scope::Network => places::in_network(name.unwrap_or_default(), tree, path, &origin),
            Scope::Scheme => places::in_scheme(name, tree, path),
        }
    }

    /// How many steps a path takes within this part. A whole value is set before those that lie inside it.
    pub(super) fn depth(&self, swept: &Swept) -> Option<usize> {
        Some(self.within(&swept.path)?.split('.').count())
    }

    /// Whether the part has a path, or may get it from the values of another: a module brings its parameters.
    pub(super) fn may_have(&self, swept: &Swept, all: &[&Swept]) -> bool {
        let root = |swept: &Swept| Some(self.within(&swept.path)?.split('.').next()?.to_owned());
        let may_bring = |other: &Swept| {
            // A network's directions and instances inherit its delay model.
            let is_related = self.scope == Scope::Network || root(other) == root(swept);
            let is_outer = self.depth(other).is_some_and(|depth| Some(depth) < self.depth(swept));
            is_related && is_outer && other.values().iter().any(|value| value.number().is_none())
        };
        match self.reach(&self.tree, swept) {
            Reach::At(_) => true,
            Reach::Missing => all.iter().copied().any(may_bring),
            Reach::Elsewhere | Reach::Unreadable => false,
        }
    }
}
