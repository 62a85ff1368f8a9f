//! An experiment's `sweep`: which of its paths are swept, and over what.

mod expansion;
mod labels;
mod part;
mod size;

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::draft::Draft;
use super::places::Scope;
use super::{Overrides, Setting, paths};
use crate::grid::{Axis, Point, Variant};
use part::Part;

#[derive(Default)]
pub(super) struct Sweep {
    /// In the order of the file.
    swept: Vec<Swept>,
    pub(super) schemes: Vec<Variant<Tree>>,
    pub(super) networks: Vec<Variant<Tree>>,
    /// The experiment's own fields.
    pub(super) protocols: Vec<Variant<Tree>>,
}

struct Swept {
    path: String,
    /// The list of values, under its key.
    entry: Tree,
    /// The same once the path has been applied, which shows which of its texts name files.
    resolved: Option<Tree>,
}

impl Sweep {
    /// Makes the variants of each scheme and network, unless they are too many. Errors and notices go to the draft.
    pub(super) fn expand(draft: &mut Draft, overrides: &Overrides) -> Self {
        let parts = Part::all(draft);
        let mut sweep = Self::default();
        for entry in paths::children(&draft.experiment, "sweep").to_vec() {
            let swept = Swept { path: entry.key().unwrap_or_default().into(), entry, resolved: None };
            match sweep.admits(&swept, &parts, &overrides.settings, &mut draft.warnings) {
                Ok(is_admitted) => sweep.swept.extend(is_admitted.then_some(swept)),
                Err(error) => draft.errors.push(error),
            }
        }
        sweep.drop_orphans(&parts, overrides, &mut draft.warnings);
        if draft.errors.keep(size::check(&sweep.swept, &parts, draft)).is_some() {
            sweep.vary(&parts, draft);
        }
        sweep
    }

    /// Whether a path is to be swept, given those before it and the settings.
    fn admits(
        &self,
        swept: &Swept,
        parts: &[Part],
        settings: &[Setting],
        warnings: &mut Vec<String>,
    ) -> Result<bool, Diagnostic> {
        let Swept { path, entry, .. } = swept;
        let refuse = |message: String, help: &str| Err(entry.blame(Problem::new(message, help).in_key()));
        if entry.is_made_up() {
            return Ok(false);
        }
        if path == "name" {
            return refuse("`name` cannot be swept, since it changes no result".into(), "remove it");
        }
        if swept.values().is_empty() {
            return Err(entry.blame(Problem::new(format!("`{path}` has no values"), "list at least one, or remove it")));
        }
        // Each part that the path is meant for: the path within it, and another path, if that is meant for it too.
        let beside = |other: &str| -> Vec<_> {
            let own = parts.iter().filter_map(|part| Some((part, part.within(path)?)));
            own.map(|(part, own)| (own.to_owned(), part.within(other).map(String::from))).collect()
        };
        let is_same = |(own, other): &(String, Option<String>)| other.as_ref() == Some(own);
        if let Some(earlier) = self.swept.iter().find(|earlier| beside(&earlier.path).iter().any(is_same)) {
            let help = "remove one, or give each scheme or network a path with its own prefix";
            return refuse(format!("`{}` sweeps this value already", earlier.path), help);
        }
        let settings = Vec::from_iter(settings.iter().filter_map(|setting| Some((setting, beside(setting.path()?)))));
        if let Some((setting, _)) = settings.iter().rfind(|(_, pairs)| !pairs.is_empty() && pairs.iter().all(is_same)) {
            warnings.push(format!("`{path}` is not swept, since `{}` fixes it", setting.text));
            return Ok(false);
        }
        let is_inside = |(own, other): &(String, Option<String>)| {
            other.as_ref().is_some_and(|other| format!("{other}.").starts_with(&format!("{own}.")))
        };
        match settings.iter().find(|(_, pairs)| pairs.iter().any(is_inside)) {
            Some((setting, _)) => refuse(
                format!("this sweep would undo `{}`", setting.text),
                &format!("fix the whole of it with `--set {path}=…`, or change the sweep"),
            ),
            None => Ok(true),
        }
    }

    /// Leaves out the paths that only the file's schemes or networks may have had, where flags have replaced those.
    fn drop_orphans(&mut self, parts: &[Part], overrides: &Overrides, warnings: &mut Vec<String>) {
        for place in (0..self.swept.len()).rev() {
            let swept = &self.swept[place];
            let flag = match Scope::of(&swept.path) {
                Scope::Scheme if !overrides.cccm.is_empty() => "--cccm",
                Scope::Network if !overrides.networks.is_empty() => "--network",
                _ => continue,
            };
            if !parts.iter().any(|part| part.may_have(swept, &self.swept)) {
                warnings.push(format!("`{}` is not swept, since nothing that `{flag}` names has it", swept.path));
                self.swept.remove(place);
            }
        }
    }

    /// The values at a point, where the file has them.
    pub(super) fn values_at(&self, point: &Point) -> Vec<&Tree> {
        self.swept.iter().zip(point).filter_map(|(swept, value)| swept.values().get((*value)?)).collect()
    }

    pub(super) fn axes(&self) -> Vec<Result<Axis, Diagnostic>> {
        let axis = |swept: &Swept| Ok(Axis { path: swept.path.clone(), values: labels::of(swept.list().children())? });
        self.swept.iter().map(axis).collect()
    }

    /// Puts what is swept into an encoded experiment.
    pub(super) fn resolve(&self, experiment: &mut Tree) {
        if !self.swept.is_empty() {
            let entries = self.swept.iter().map(|swept| (Tree::string("", &swept.path), swept.list().clone()));
            experiment.insert("sweep", Tree::map(entries));
        }
    }
}

impl Swept {
    fn values(&self) -> &[Tree] {
        self.entry.children()
    }

    fn list(&self) -> &Tree {
        self.resolved.as_ref().unwrap_or(&self.entry)
    }
}
