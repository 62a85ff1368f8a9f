//! Resolves paths into networks, and checks the workspaces and sites that a network names against the schemes.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_links::{Clocks, Network};
use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Source, Tree, fields_of};

use crate::scheme::Scheme;

/// Gives, for a step of a path, a tree whose source location is where the path was typed.
pub(super) type StepOrigin<'a> = dyn Fn(&str) -> Tree + 'a;

/// An encoded network omits the fields that are not set. This adds the omitted fields along a path, so that the path
/// resolves.
pub(super) fn with_path(network: &Tree, steps: &[String], origin: &StepOrigin<'_>) -> Result<Tree, Diagnostic> {
    let steps = Vec::from_iter(steps.iter().map(String::as_str));
    open_layer(network.clone(), &steps, None, origin)
}

fn open_layer(
    mut layer: Tree,
    steps: &[&str],
    outer_delay: Option<&Tree>,
    origin: &StepOrigin<'_>,
) -> Result<Tree, Diagnostic> {
    let or_else = |tree: &Tree, field: &str, ron: &str| {
        tree.get(&[field]).cloned().map_or_else(|| Tree::parse(&Source::inline("the presets", ron)), Ok)
    };
    let delay = layer.get(&["delay"]).or(outer_delay);
    let open = |outer: &Tree, name: &str, rest| open_layer(or_else(outer, name, "Network")?, rest, delay, origin);
    let (field, value) = match (steps, delay) {
        (["delay", _, ..], Some(delay)) => ("delay", delay.clone()),
        ([way @ ("up" | "down" | "backbone"), rest @ ..], _) => (*way, open(&layer, way, rest)?),
        (["only", name, rest @ ..], _) => {
            let mut only = or_else(&layer, "only", "{}")?;
            let entry = open(&only, name, rest)?;
            insert_from(origin, &mut only, name, entry);
            ("only", only)
        }
        (["clocks", bound], _) if fields_of::<Clocks>().contains(bound) => {
            let mut clocks = or_else(&layer, "clocks", "Clocks")?;
            clocks.insert(bound, or_else(&clocks, bound, "None")?);
            ("clocks", clocks)
        }
        ([field], _) if fields_of::<Network>().contains(field) => (*field, or_else(&layer, field, "None")?),
        _ => return Ok(layer),
    };
    insert_from(origin, &mut layer, field, value);
    Ok(layer)
}

/// Sets a field so that an error in its name points at the typed path. A new key takes the source location of the first
/// value inserted under it.
fn insert_from(origin: &StepOrigin<'_>, tree: &mut Tree, key: &str, value: Tree) {
    tree.insert(key, origin(key));
    tree.insert(key, value);
}

/// The paths that every network has, whether or not they are set, for suggestions.
pub(super) fn common_paths() -> impl Iterator<Item = String> {
    let under = |prefix, fields: &'static [&str]| fields.iter().map(move |field| format!("network.{prefix}{field}"));
    let layers = ["", "up.", "down."].into_iter().flat_map(move |prefix| under(prefix, fields_of::<Network>()));
    layers.chain(under("clocks.", fields_of::<Clocks>()))
}

/// The workspace instances and sites that the schemes use, which every network is checked against.
pub(super) struct SchemeTopology<'s> {
    /// For each workspace, the largest number of instances in any scheme, including those that join.
    counts: BTreeMap<&'s str, u32>,
    /// For each scheme, the sites that it uses.
    sites: BTreeSet<BTreeSet<&'s str>>,
}

impl<'s> SchemeTopology<'s> {
    pub(super) fn of(schemes: impl Iterator<Item = &'s Scheme>) -> Self {
        let (mut counts, mut sites) = (BTreeMap::new(), BTreeSet::new());
        for scheme in schemes {
            let mut used = BTreeSet::new();
            for id in scheme.instances() {
                let workspace = &scheme.plan.architecture().workspaces[usize::from(id.index)];
                let count: &mut u32 = counts.entry(workspace.name.as_str()).or_default();
                *count = (id.instance + 1).max(*count);
                used.extend(workspace.deployment.site(id.instance));
            }
            sites.insert(used);
        }
        Self { counts, sites }
    }

    /// Reports workspaces that the network names and no scheme has, and sites that the schemes use and the network
    /// lacks.
    pub(super) fn mismatches(&self, network: &Network) -> Vec<Problem> {
        self.unknown_workspaces_in(network).chain(self.check_sites(network).err()).collect()
    }

    fn check_sites(&self, network: &Network) -> Result<(), Problem> {
        let mut pairs =
            self.sites.iter().flat_map(|used| used.iter().flat_map(move |one| used.iter().map(move |it| (one, it))));
        pairs.try_for_each(|(one, other)| network.check_sites(one, other))
    }

    /// Reports the entries of the network's `only` that match no workspace instance.
    pub(super) fn unknown_workspaces_in(&self, network: &Network) -> impl Iterator<Item = Problem> {
        network.only_keys().filter_map(|name| Some(self.check(name).err()?.in_key().under(&[&"only", &name])))
    }

    fn check(&self, name: &str) -> Result<(), Problem> {
        if self.counts.contains_key(name) {
            return Ok(());
        }
        let (workspace, index) = name.rfind('[').map_or((name, ""), |bracket| name.split_at(bracket));
        let Some(&count) = self.counts.get(workspace) else {
            return Err(Problem::unknown("workspace", name, self.counts.keys().map(|known| format!("{known}{index}"))));
        };
        let number = index.trim_matches(['[', ']']).parse::<u32>();
        if number.is_ok_and(|number| number < count && index == format!("[{number}]")) {
            return Ok(());
        }
        let help = format!("instances are numbered from 0, and the last is `{workspace}[{}]`", count - 1);
        Err(Problem::new(format!("the game has no such instance of `{workspace}`"), help))
    }
}
