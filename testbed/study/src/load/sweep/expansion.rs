//! Makes a variant of each sweep target for every workload, and for every combination of the swept paths that apply to
//! it.

use plugsync_workspace_model::document::{Diagnostics, Tree};

use super::target::SweepTarget;
use super::{Sweep, SweptPath};
use crate::grid::GridVariant;
use crate::load::draft::{AS_SWEPT, StudyDraft};
use crate::load::locations::{PathLocation, PathLookup};
use crate::scope::PathScope;
use crate::sorting::sort_by_key;

impl Sweep {
    pub(super) fn vary(&mut self, targets: &[SweepTarget], draft: &mut StudyDraft) {
        for target in targets {
            let unvaried = || vec![GridVariant { of: target.index, point: Vec::new(), value: target.tree.clone() }];
            let mut variants = if self.workloads.is_empty() { unvaried() } else { Vec::new() };
            for (number, workload) in self.workloads.iter_mut().enumerate() {
                let changed = apply(&mut workload.changes, target, unvaried(), draft);
                variants
                    .extend(changed.into_iter().map(|variant| GridVariant { point: vec![Some(number)], ..variant }));
            }
            let all = match target.scope {
                PathScope::Scheme => &mut self.schemes,
                PathScope::Network => &mut self.networks,
                PathScope::Experiment => &mut self.param_sets,
            };
            all.extend(apply(&mut self.swept, target, variants, draft));
        }
        for SweptPath { path, entry, .. } in self.all_paths().into_iter().filter(|swept| !swept.is_known) {
            if let Some(problem) = draft.unknown_path(path) {
                draft.errors.push(entry.blame(problem.in_key()));
            }
        }
    }
}

/// Adds an axis for each of `paths` to the variants' points, and multiplies the variants along those axes.
fn apply(
    paths: &mut [SweptPath],
    target: &SweepTarget,
    mut variants: Vec<GridVariant<Tree>>,
    draft: &mut StudyDraft,
) -> Vec<GridVariant<Tree>> {
    let first_axis = variants.first().map_or(0, |variant| variant.point.len());
    for variant in &mut variants {
        variant.point.resize(first_axis + paths.len(), None);
    }
    let mut order = Vec::from_iter(paths.iter_mut().zip(first_axis..));
    sort_by_key(&mut order, |(swept, _)| target.depth(swept));
    for (swept, axis) in order {
        swept.multiply(axis, target, &mut variants, draft);
    }
    variants
}

impl SweptPath {
    /// Replaces each variant that has this path with one variant for each of the path's values.
    fn multiply(
        &mut self,
        axis: usize,
        target: &SweepTarget,
        variants: &mut Vec<GridVariant<Tree>>,
        draft: &mut StudyDraft,
    ) {
        let (mut some_have, mut some_lack) = (false, false);
        for variant in std::mem::take(variants) {
            let lookup = target.lookup(&variant.value, self);
            some_have |= matches!(lookup, PathLookup::At(_) | PathLookup::Undecodable);
            some_lack |= matches!(lookup, PathLookup::Missing);
            let PathLookup::At(location) = lookup else {
                variants.push(variant);
                continue;
            };
            if self.resolved.is_none() {
                self.resolved = Some(self.with_files(target, &variant.value, &location));
            }
            for (number, value) in self.values().iter().enumerate() {
                let mut varied = variant.clone();
                varied.point[axis] = Some(number);
                location.put(&mut varied.value, value, &mut draft.errors);
                variants.push(varied);
            }
        }
        if some_lack {
            let notice = target.scope.unchanged(target.name.as_deref().unwrap_or(AS_SWEPT), &self.path);
            draft.warnings.push(if some_have { format!("in part of the sweep, {notice}") } else { notice });
        }
        if some_have && target.scope == PathScope::Scheme {
            let by = format!("`{}` in {}", self.path, self.by);
            draft.warnings.extend(draft.schemes[target.index].override_warning(&self.path, &by));
        }
        self.is_known |= some_have;
    }

    /// The values as typed, with each file name marked as a file, so that its path can be rewritten for the output
    /// folder.
    fn with_files(&self, target: &SweepTarget, tree: &Tree, location: &PathLocation) -> Tree {
        let mut list = self.entry.clone();
        for value in list.children_mut().iter_mut().filter(|value| has_text(value)) {
            let mut tree = tree.clone();
            location.put(&mut tree, value, &mut Diagnostics::default());
            if let PathLookup::At(location) = target.lookup(&tree, self)
                && let Some(spelt_out) = location.present()
            {
                value.take_files_from(spelt_out);
            }
        }
        list
    }
}

fn has_text(tree: &Tree) -> bool {
    tree.text().is_some() || tree.children().iter().any(has_text)
}
