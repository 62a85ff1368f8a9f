//! An experiment's `workloads` and `sweep`: which of its paths are varied, and over what.

mod expansion;
mod labels;
mod part;
mod size;
mod workload;

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::draft::Draft;
use super::places::Scope;
use super::{Overrides, Setting, paths};
use crate::grid::{Axis, Point, Variant, WORKLOAD};
use part::Part;
use workload::Workload;

#[derive(Default)]
pub(super) struct Sweep {
    workloads: Vec<Workload>,
    /// In the order of the file.
    swept: Vec<Swept>,
    pub(super) schemes: Vec<Variant<Tree>>,
    pub(super) networks: Vec<Variant<Tree>>,
    /// The experiment's own fields.
    pub(super) protocols: Vec<Variant<Tree>>,
}

/// A path with the values that it takes. In a workload, it has one.
struct Swept {
    path: String,
    /// What varies it, for messages.
    by: String,
    /// The list of values, under its key.
    entry: Tree,
    /// The same once the path has been applied, which shows which of its texts name files.
    resolved: Option<Tree>,
    /// Whether any part may have the path.
    is_known: bool,
}

impl Sweep {
    /// Makes the variants of each scheme and network, unless they are too many. Errors and notices go to the draft.
    pub(super) fn expand(draft: &mut Draft, overrides: &Overrides) -> Self {
        let parts = Part::all(draft);
        let mut sweep = Self::default();
        for listed in paths::children(&draft.experiment, "workloads").to_vec() {
            let mut workload = Workload::read(listed);
            workload.changes = admitted(workload.changes, &parts, overrides, draft);
            sweep.workloads.push(workload);
        }
        let listed =
            paths::children(&draft.experiment, "sweep").iter().map(|entry| Swept::new(entry.clone(), "the sweep"));
        sweep.swept = admitted(listed.collect(), &parts, overrides, draft);
        sweep.swept.iter().for_each(|swept| _ = draft.errors.keep(sweep.spares_workloads(swept, &parts)));
        sweep.drop_orphans(&parts, overrides, &mut draft.warnings);
        if draft.errors.keep(size::check(&sweep, &parts, draft)).is_some() {
            sweep.vary(&parts, draft);
        }
        sweep
    }

    fn spares_workloads(&self, swept: &Swept, parts: &[Part]) -> Result<(), Diagnostic> {
        let mut changes = self.workloads.iter().flat_map(|workload| &workload.changes);
        let Some(undone) = changes.find(|change| swept.covers(&change.path, parts)) else { return Ok(()) };
        let message = format!("this sweep would undo what {} gives `{}`", undone.by, undone.path);
        Err(swept.entry.blame(Problem::new(message, "vary that value in only one of the two").in_key()))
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
            if !parts.iter().any(|part| part.may_have(swept, &self.all_paths())) {
                warnings.push(format!("`{}` is not swept, since nothing that `{flag}` names has it", swept.path));
                self.swept.remove(place);
            }
        }
    }

    fn all_paths(&self) -> Vec<&Swept> {
        self.workloads.iter().flat_map(|workload| &workload.changes).chain(&self.swept).collect()
    }

    /// The values at a point, where the file has them.
    pub(super) fn values_at(&self, point: &Point) -> Vec<&Tree> {
        let workloads = Vec::from_iter(self.workloads.iter().map(|workload| &workload.listed));
        let lists = self.swept.iter().map(|swept| Vec::from_iter(swept.values()));
        let axes = Some(workloads).filter(|workloads| !workloads.is_empty()).into_iter().chain(lists);
        axes.zip(point).filter_map(|(values, value)| values.get((*value)?).copied()).collect()
    }

    pub(super) fn axes(&self) -> Vec<Result<Axis, Diagnostic>> {
        let axis = |swept: &Swept| Ok(Axis { path: swept.path.clone(), values: labels::of(swept.list().children())? });
        Workload::axis(&self.workloads).map(Ok).into_iter().chain(self.swept.iter().map(axis)).collect()
    }

    /// Puts what is varied into an encoded experiment.
    pub(super) fn resolve(&self, experiment: &mut Tree) {
        if !self.workloads.is_empty() {
            experiment.insert("workloads", Tree::map(self.workloads.iter().map(Workload::resolved)));
        }
        if !self.swept.is_empty() {
            let entries = self.swept.iter().map(|swept| (Tree::string("", &swept.path), swept.list().clone()));
            experiment.insert("sweep", Tree::map(entries));
        }
    }
}

/// The paths of one list that are to be varied, given the settings.
fn admitted(listed: Vec<Swept>, parts: &[Part], overrides: &Overrides, draft: &mut Draft) -> Vec<Swept> {
    let mut admitted = Vec::new();
    for swept in listed {
        let verdict = swept.is_admitted(&admitted, parts, &overrides.settings, &mut draft.warnings);
        admitted.extend(draft.errors.keep(verdict).filter(|is_admitted| *is_admitted).map(|_| swept));
    }
    admitted
}

impl Swept {
    fn new(entry: Tree, by: &str) -> Self {
        Self { path: entry.key().unwrap_or_default().into(), by: by.into(), entry, resolved: None, is_known: false }
    }

    fn is_admitted(
        &self,
        earlier: &[Self],
        parts: &[Part],
        settings: &[Setting],
        warnings: &mut Vec<String>,
    ) -> Result<bool, Diagnostic> {
        let Self { path, by, entry, .. } = self;
        let refuse = |message: String, help: &str| Err(entry.blame(Problem::new(message, help).in_key()));
        if entry.is_made_up() {
            return Ok(false);
        }
        if path == "name" {
            return refuse("`name` cannot be varied, since it changes no result".into(), "remove it");
        }
        if path == WORKLOAD {
            return refuse(format!("`{WORKLOAD}` is not a path"), "list the workloads in the experiment's `workloads`");
        }
        if self.values().is_empty() {
            return Err(entry.blame(Problem::new(format!("`{path}` has no values"), "list at least one, or remove it")));
        }
        let is_same = |(own, other): (&str, Option<&str>)| other == Some(own);
        if let Some(earlier) = earlier.iter().find(|earlier| self.beside(&earlier.path, parts).any(is_same)) {
            let help = "remove one, or give each scheme or network a path with its own prefix";
            return refuse(format!("`{}` varies this value already", earlier.path), help);
        }
        let mut settings = settings.iter().filter_map(|setting| Some((setting, setting.path()?)));
        let fixes = |other| self.beside(other, parts).map(is_same).reduce(|all, next| all && next) == Some(true);
        if let Some((setting, _)) = settings.clone().rfind(|(_, other)| fixes(other)) {
            warnings.push(format!("{by} leaves `{path}` as it is, since `{}` fixes it", setting.text));
            return Ok(false);
        }
        match settings.find(|(_, other)| self.covers(other, parts)) {
            Some((setting, _)) => refuse(
                format!("{by} would undo `{}`", setting.text),
                &format!("fix the whole of it with `--set {path}=…`, or change {by}"),
            ),
            None => Ok(true),
        }
    }

    /// For each part that the path is meant for: the path within it, and another path, if that is meant for it too.
    fn beside<'p>(&'p self, other: &'p str, parts: &'p [Part]) -> impl Iterator<Item = (&'p str, Option<&'p str>)> {
        parts.iter().filter_map(move |part| Some((part.within(&self.path)?, part.within(other))))
    }

    /// Whether another path names this value, or one inside it.
    fn covers(&self, other: &str, parts: &[Part]) -> bool {
        let rest = |(own, other): (&str, Option<&str>)| Some(other?.strip_prefix(own)?.chars().next());
        self.beside(other, parts).filter_map(rest).any(|next| matches!(next, None | Some('.')))
    }

    fn values(&self) -> &[Tree] {
        self.entry.children()
    }

    fn list(&self) -> &Tree {
        self.resolved.as_ref().unwrap_or(&self.entry)
    }
}
