//! Classifies a path of a setting or a sweep by what it addresses.

/// The experiment's own fields that a path may name.
pub(crate) const EXPERIMENT_FIELDS: [&str; 9] = [
    "name",
    "duration_s",
    "warmup_s",
    "replications",
    "precision",
    "max_replications",
    "seed",
    "warp_threshold",
    "timeout_s",
];

/// The kind of thing that a path addresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathScope {
    Experiment,
    Network,
    Scheme,
}

impl PathScope {
    pub(crate) fn of(path: &str) -> Self {
        match path.split('.').next() {
            _ if EXPERIMENT_FIELDS.contains(&path) => Self::Experiment,
            Some("network" | "networks") => Self::Network,
            _ => Self::Scheme,
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Experiment => "experiment",
            Self::Network => "network",
            Self::Scheme => "scheme",
        }
    }

    /// The warning for a scheme or network that lacks a path.
    pub(crate) fn unchanged(self, name: &str, path: &str) -> String {
        format!("the {} `{name}` has no `{path}`, and runs unchanged", self.noun())
    }
}

/// Whether a path is a netcode setting. The number of players and their behaviour are given conditions, like the
/// network.
pub(crate) fn is_netcode_setting(path: &str) -> bool {
    let steps = Vec::from_iter(path.split('.'));
    let is_of_the_players =
        matches!(steps[..], [_, "count"] | [_, _, "behaviour", ..] | [_, "components", _, "behaviour", ..]);
    PathScope::of(path) == PathScope::Scheme && (steps[0] == "schemes" || !is_of_the_players)
}
