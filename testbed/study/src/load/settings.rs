//! Applies `PATH=VALUE` to each scheme or network that has the path.

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};

use super::draft::StudyDraft;
use super::locations::{self, PathLookup};
use super::{Setting, networks, paths};
use crate::experiment::Experiment;
use crate::scope::{EXPERIMENT_FIELDS, PathScope};

/// For each scheme or network that a path addresses: its name, and whether it has the path.
type PathMatches = Vec<(String, bool)>;

impl StudyDraft {
    pub(super) fn apply(&mut self, setting: &Setting) -> Result<(), Diagnostic> {
        let Some(path) = setting.path() else {
            let problem = Problem::new("a setting needs a path and a value", "write it as in `client.count=4`");
            return Err(Tree::string(setting.flag, &setting.text).blame(problem));
        };
        let scope = PathScope::of(path);
        let outcomes = match scope {
            PathScope::Experiment => {
                let lookup = locations::in_experiment(&self.experiment, path);
                return put(&mut self.experiment, lookup, setting, &mut self.errors).map(drop);
            }
            PathScope::Network => self.set_in_networks(path, setting)?,
            PathScope::Scheme => self.set_in_schemes(path, setting)?,
        };
        if !outcomes.iter().any(|(_, has)| *has) {
            return self.unknown_path(path).map_or(Ok(()), |it| Err(Tree::string(setting.flag, path).blame(it)));
        }
        let without = outcomes.into_iter().filter(|(_, has)| !has);
        self.warnings.extend(without.map(|(name, _)| scope.unchanged(&name, path)));
        Ok(())
    }

    fn set_in_networks(&mut self, path: &str, setting: &Setting) -> Result<PathMatches, Diagnostic> {
        let mut outcomes = PathMatches::new();
        let Some(mut listed) = self.experiment.get(&["networks"]).cloned() else { return Ok(outcomes) };
        for network in listed.children_mut() {
            let name = network.key().unwrap_or_default().to_owned();
            let lookup = locations::in_network(&name, network, path, &|step| Tree::string(setting.flag, step));
            outcomes.extend(put(network, lookup, setting, &mut self.errors)?.map(|has| (name, has)));
        }
        self.experiment.insert("networks", listed);
        Ok(outcomes)
    }

    fn set_in_schemes(&mut self, path: &str, setting: &Setting) -> Result<PathMatches, Diagnostic> {
        if let Some(declared) = &mut self.architecture {
            let lookup = locations::in_scheme(None, declared, path);
            put(declared, lookup, setting, &mut self.errors)?;
        }
        let mut outcomes = PathMatches::new();
        for scheme in &mut self.schemes {
            let lookup = locations::in_scheme(scheme.name.as_deref(), &scheme.architecture, path);
            let Some(has) = put(&mut scheme.architecture, lookup, setting, &mut self.errors)? else { continue };
            self.warnings.extend(scheme.override_warning(path, &format!("`{}`", setting.text)));
            let picked = locations::within_scheme(scheme.name.as_deref(), path).filter(|rest| has && *rest != path);
            if let Some(rest) = picked.filter(|rest| scheme.changes.iter().all(|change| change != rest)) {
                scheme.changes.push(rest.into());
            }
            outcomes.push((scheme.name.clone().unwrap_or_default(), has));
        }
        Ok(outcomes)
    }

    /// The error for a path that nothing has. `None` if a tree cannot be decoded, since the decoding errors say more.
    pub(super) fn unknown_path(&self, path: &str) -> Option<Problem> {
        let defaults = paths::defaults::<Experiment>(&self.experiment)?;
        if PathScope::of(path) == PathScope::Scheme {
            paths::architecture_defaults(self.architecture.as_ref()?)?;
        }
        Some(paths::unknown(path, self.known_paths(&defaults)))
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
            EXPERIMENT_FIELDS.map(String::from).into_iter().chain(shared).chain(networks::common_paths()).chain(picked);
        all.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

/// Puts the setting's value into the tree. Returns whether the tree has the path, or `None` if the path addresses
/// another tree.
fn put(
    tree: &mut Tree,
    lookup: PathLookup,
    setting: &Setting,
    errors: &mut Diagnostics,
) -> Result<Option<bool>, Diagnostic> {
    let location = match lookup {
        PathLookup::Elsewhere => return Ok(None),
        PathLookup::Missing => return Ok(Some(false)),
        PathLookup::Undecodable => return Ok(Some(true)),
        PathLookup::At(location) => location,
    };
    let (path, typed) = setting.text.split_once('=').unwrap_or_default();
    // A shell strips the quotes from `file="lap.csv"`, so a file name or a preset's name is accepted without quotes.
    let names_preset = matches!(&location.steps[..], [only, _] if only == "only") && !typed.contains('(');
    let is_text = location.present().and_then(Tree::file).is_some() || names_preset;
    let value = if is_text && !typed.trim_start().starts_with('"') {
        Tree::string(setting.flag, typed.trim())
    } else {
        Tree::parse_from(&Source::inline(setting.flag, &setting.text), path.len() + 1)?
    };
    location.put(tree, &value, errors);
    Ok(Some(true))
}
