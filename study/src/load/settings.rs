//! Applies `PATH=VALUE` to each scheme or network that has the path.

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Source, Tree};

use super::draft::Draft;
use super::{Setting, networks, paths};
use crate::experiment::Experiment;

const OF_THE_EXPERIMENT: [&str; 6] = ["name", "duration_s", "warmup_s", "replications", "seed", "warp_threshold"];

/// Whether each scheme or network that a path is meant for has it.
type Reach = Vec<(String, bool)>;

impl Draft {
    pub(super) fn apply(&mut self, setting: &Setting) -> Result<(), Diagnostic> {
        let Some((path, _)) = setting.text.split_once('=') else {
            let problem = Problem::new("a setting needs a path and a value", "write it as in `client.count=4`");
            return Err(Tree::string(setting.flag, &setting.text).blame(problem));
        };
        let path = path.trim();
        // Where something cannot be decoded, its own errors say more than an unknown path would.
        let Some(defaults) = paths::defaults::<Experiment>(&self.experiment) else { return Ok(()) };
        if OF_THE_EXPERIMENT.contains(&path) {
            return put(&mut self.experiment, &[path.into()], setting, &defaults).map(drop);
        }
        let (kind, reach) = match path.split('.').next() {
            Some("network" | "networks") => ("network", self.set_in_networks(path, setting, &defaults)?),
            _ if self.architecture.as_ref().and_then(paths::architecture_defaults).is_none() => return Ok(()),
            _ => ("scheme", self.set_in_schemes(path, setting)?),
        };
        if !reach.iter().any(|(_, has)| *has) {
            let problem = Problem::unknown("path", path, self.known_paths(&defaults));
            return Err(Tree::string(setting.flag, path).blame(problem));
        }
        let without = reach.into_iter().filter(|(_, has)| !has);
        self.warnings
            .extend(without.map(|(name, _)| format!("the {kind} `{name}` has no `{path}`, and runs unchanged")));
        Ok(())
    }

    fn set_in_networks(&mut self, path: &str, setting: &Setting, defaults: &Tree) -> Result<Reach, Diagnostic> {
        let mut reach = Reach::new();
        let Some(mut listed) = self.experiment.get(&["networks"]).cloned() else { return Ok(reach) };
        for network in listed.children_mut() {
            let name = network.key().unwrap_or_default().to_owned();
            let rest = path.strip_prefix("network.").or_else(|| below(path, "networks", &name));
            let Some((steps, defaults)) = rest.map(paths::steps).zip(defaults.get(&["networks", &name])) else {
                continue;
            };
            reach.push((name, put(network, &steps, setting, &networks::with_path(defaults, &steps, setting.flag)?)?));
            networks::expand_presets(network, &mut self.errors);
        }
        self.experiment.insert("networks", listed);
        Ok(reach)
    }

    fn set_in_schemes(&mut self, path: &str, setting: &Setting) -> Result<Reach, Diagnostic> {
        let is_for_all = !path.starts_with("schemes.");
        if let Some(declared) = self.architecture.as_mut().filter(|_| is_for_all) {
            put_in_architecture(declared, path, setting)?;
        }
        let mut reach = Reach::new();
        for scheme in &mut self.schemes {
            let name = scheme.name.clone().unwrap_or_default();
            let Some(rest) = below(path, "schemes", &name).or(is_for_all.then_some(path)) else { continue };
            let has = put_in_architecture(&mut scheme.architecture, rest, setting)?;
            let is_its_own = |change: &String| change == rest || rest.strip_suffix(".cccm") == Some(change);
            if is_for_all && scheme.changes.iter().any(is_its_own) {
                self.warnings.push(format!(
                    "the scheme `{name}` keeps its name, but `{}` replaces its own choice",
                    setting.text
                ));
            }
            if has && !is_for_all && !scheme.changes.iter().any(|change| change == rest) {
                scheme.changes.push(rest.into());
            }
            reach.push((name, has));
        }
        Ok(reach)
    }

    fn known_paths(&self, defaults: &Tree) -> Vec<String> {
        let (mut shared, mut picked) = (Vec::new(), Vec::new());
        for scheme in &self.schemes {
            let own = paths::architecture_defaults(&scheme.architecture)
                .map_or(Vec::new(), |tree| paths::of_architecture(&tree));
            picked.extend(
                scheme.name.iter().flat_map(|name| own.iter().map(move |path| format!("schemes.{name}.{path}"))),
            );
            shared.extend(own);
        }
        for network in paths::children(defaults, "networks") {
            paths::list_below("network", network, &mut shared);
            paths::list_below(&format!("networks.{}", network.key().unwrap_or_default()), network, &mut picked);
        }
        let all =
            OF_THE_EXPERIMENT.map(String::from).into_iter().chain(shared).chain(networks::common_paths()).chain(picked);
        all.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

/// What follows `list.name.` in a path. A name may itself hold dots.
fn below<'p>(path: &'p str, list: &str, name: &str) -> Option<&'p str> {
    path.strip_prefix(&format!("{list}.{name}."))
}

fn put_in_architecture(tree: &mut Tree, path: &str, setting: &Setting) -> Result<bool, Diagnostic> {
    let Some(defaults) = paths::architecture_defaults(tree) else { return Ok(true) };
    paths::in_architecture(&defaults, path).map_or(Ok(false), |steps| put(tree, &steps, setting, &defaults))
}

/// Returns whether the tree has the path.
fn put(tree: &mut Tree, steps: &[String], setting: &Setting, defaults: &Tree) -> Result<bool, Diagnostic> {
    let (Some(present), Some((path, typed))) = (defaults.get(steps), setting.text.split_once('=')) else {
        return Ok(false);
    };
    // A shell takes the quotes off `file="lap.csv"`, so text may come bare, and so may a preset's name.
    let names_preset = matches!(steps, [only, _] if only == "only") && !typed.contains('(');
    let value = if (present.file().is_some() || names_preset) && !typed.trim_start().starts_with('"') {
        Tree::string(setting.flag, typed.trim())
    } else {
        Tree::parse_from(&Source::inline(setting.flag, &setting.text), path.len() + 1)?
    };
    tree.set(steps, &value, defaults);
    Ok(true)
}
