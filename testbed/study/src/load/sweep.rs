//! An experiment's `workloads` and `sweep`: which of its paths are varied, and over what.

mod expansion;
mod labels;
mod size;
mod swept_path;
mod target;
mod workload;

use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::{Diagnostic, Tree};

use super::draft::StudyDraft;
use super::{Overrides, Setting, paths};
use crate::grid::{GridPoint, GridVariant, SweepAxis, WORKLOAD};
use crate::scope::PathScope;
use swept_path::SweptPath;
use target::SweepTarget;
use workload::SweepWorkload;

#[derive(Default)]
pub(super) struct Sweep {
    workloads: Vec<SweepWorkload>,
    /// The swept paths, in the order of the file.
    swept: Vec<SweptPath>,
    pub(super) schemes: Vec<GridVariant<Tree>>,
    pub(super) networks: Vec<GridVariant<Tree>>,
    /// The variants of the experiment's own fields, such as `duration_s`.
    pub(super) param_sets: Vec<GridVariant<Tree>>,
}

impl Sweep {
    /// Makes the variants of each scheme and network, unless there would be too many. Errors and warnings go to the
    /// draft.
    pub(super) fn expand(draft: &mut StudyDraft, overrides: &Overrides) -> Self {
        let targets = SweepTarget::all(draft);
        let mut sweep = Self::default();
        for listed in paths::children(&draft.experiment, "workloads").to_vec() {
            let mut workload = SweepWorkload::read(listed);
            workload.changes = accepted(workload.changes, &targets, overrides, draft);
            sweep.workloads.push(workload);
        }
        let listed =
            paths::children(&draft.experiment, "sweep").iter().map(|entry| SweptPath::new(entry.clone(), "the sweep"));
        sweep.swept = accepted(listed.collect(), &targets, overrides, draft);
        for swept in &sweep.swept {
            draft.errors.keep(sweep.check_overlap_with_workloads(swept, &targets));
        }
        sweep.drop_unused_paths(&targets, overrides, &mut draft.warnings);
        if draft.errors.keep(size::check(&sweep, &targets, draft)).is_some() {
            sweep.vary(&targets, draft);
        }
        sweep
    }

    /// It is an error for a swept path to overwrite a value that a workload sets.
    fn check_overlap_with_workloads(&self, swept: &SweptPath, targets: &[SweepTarget]) -> Result<(), Diagnostic> {
        let mut changes = self.workloads.iter().flat_map(|workload| &workload.changes);
        let Some(undone) = changes.find(|change| swept.covers(&change.path, targets)) else { return Ok(()) };
        let message = format!("this sweep would undo what {} gives `{}`", undone.by, undone.path);
        Err(swept.entry.blame(Problem::new(message, "vary that value in only one of the two").in_key()))
    }

    /// Drops each swept path that nothing has any more, because flags have replaced the file's schemes or networks.
    fn drop_unused_paths(&mut self, targets: &[SweepTarget], overrides: &Overrides, warnings: &mut Vec<String>) {
        for index in (0..self.swept.len()).rev() {
            let swept = &self.swept[index];
            let flag = match PathScope::of(&swept.path) {
                PathScope::Scheme if !overrides.cccm.is_empty() => "--cccm",
                PathScope::Network if !overrides.networks.is_empty() => "--network",
                _ => continue,
            };
            if !targets.iter().any(|target| target.may_have(swept, &self.all_paths())) {
                warnings.push(format!("`{}` is not swept, since nothing that `{flag}` names has it", swept.path));
                self.swept.remove(index);
            }
        }
    }

    fn all_paths(&self) -> Vec<&SweptPath> {
        self.workloads.iter().flat_map(|workload| &workload.changes).chain(&self.swept).collect()
    }

    /// The source trees of the values at a point, for errors to point at.
    pub(super) fn values_at(&self, point: &GridPoint) -> Vec<&Tree> {
        let workloads = Vec::from_iter(self.workloads.iter().map(|workload| &workload.listed));
        let lists = self.swept.iter().map(|swept| Vec::from_iter(swept.values()));
        let axes = Some(workloads).filter(|workloads| !workloads.is_empty()).into_iter().chain(lists);
        axes.zip(point).filter_map(|(values, value)| values.get((*value)?).copied()).collect()
    }

    pub(super) fn axes(&self) -> Vec<Result<SweepAxis, Diagnostic>> {
        let axis = |swept: &SweptPath| {
            Ok(SweepAxis { path: swept.path.clone(), values: labels::of(swept.list().children())? })
        };
        SweepWorkload::axis(&self.workloads).map(Ok).into_iter().chain(self.swept.iter().map(axis)).collect()
    }

    /// Inserts the workloads and the sweep into an encoded experiment.
    pub(super) fn resolve(&self, experiment: &mut Tree) {
        if !self.workloads.is_empty() {
            experiment.insert("workloads", Tree::map(self.workloads.iter().map(SweepWorkload::resolved)));
        }
        if !self.swept.is_empty() {
            let entries = self.swept.iter().map(|swept| (Tree::string("", &swept.path), swept.list().clone()));
            experiment.insert("sweep", Tree::map(entries));
        }
    }
}

/// The `listed` paths that are valid and that no command-line setting fixes to one value.
fn accepted(
    listed: Vec<SweptPath>,
    targets: &[SweepTarget],
    overrides: &Overrides,
    draft: &mut StudyDraft,
) -> Vec<SweptPath> {
    let mut accepted = Vec::new();
    for swept in listed {
        let verdict = swept.is_accepted(&accepted, targets, &overrides.settings, &mut draft.warnings);
        accepted.extend(draft.errors.keep(verdict).filter(|is_accepted| *is_accepted).map(|_| swept));
    }
    accepted
}

impl SweptPath {
    fn is_accepted(
        &self,
        earlier: &[Self],
        targets: &[SweepTarget],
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
        if let Some(earlier) = earlier.iter().find(|earlier| self.relative_paths(&earlier.path, targets).any(is_same)) {
            let help = "remove one, or give each scheme or network a path with its own prefix";
            return refuse(format!("`{}` varies this value already", earlier.path), help);
        }
        let mut settings = settings.iter().filter_map(|setting| Some((setting, setting.path()?)));
        let fixes =
            |other| self.relative_paths(other, targets).map(is_same).reduce(|all, next| all && next) == Some(true);
        if let Some((setting, _)) = settings.clone().rfind(|(_, other)| fixes(other)) {
            warnings.push(format!("{by} leaves `{path}` as it is, since `{}` fixes it", setting.text));
            return Ok(false);
        }
        match settings.find(|(_, other)| self.covers(other, targets)) {
            Some((setting, _)) => refuse(
                format!("{by} would undo `{}`", setting.text),
                &format!("fix the whole of it with `--set {path}=…`, or change {by}"),
            ),
            None => Ok(true),
        }
    }

    /// For each target that this path addresses: this path relative to the target, and `other` relative to the target
    /// if `other` addresses it too.
    fn relative_paths<'p>(
        &'p self,
        other: &'p str,
        targets: &'p [SweepTarget],
    ) -> impl Iterator<Item = (&'p str, Option<&'p str>)> {
        targets.iter().filter_map(move |target| Some((target.within(&self.path)?, target.within(other))))
    }

    /// Whether the `other` path names this path's value, or a value inside it.
    fn covers(&self, other: &str, targets: &[SweepTarget]) -> bool {
        let rest = |(own, other): (&str, Option<&str>)| Some(other?.strip_prefix(own)?.chars().next());
        self.relative_paths(other, targets).filter_map(rest).any(|next| matches!(next, None | Some('.')))
    }
}
