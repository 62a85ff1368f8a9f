//! Makes a variant of each part for every workload, and every combination of the swept paths that it has.

use plugsync_workspace_model::document::{Diagnostics, Tree};

use super::part::Part;
use super::{Sweep, Swept};
use crate::grid::Variant;
use crate::load::AS_SWEPT;
use crate::load::draft::Draft;
use crate::load::places::{Place, Reach, Scope};

impl Sweep {
    pub(super) fn vary(&mut self, parts: &[Part], draft: &mut Draft) {
        for part in parts {
            let unvaried = || vec![Variant { of: part.place, point: Vec::new(), value: part.tree.clone() }];
            let mut variants = if self.workloads.is_empty() { unvaried() } else { Vec::new() };
            for (number, workload) in self.workloads.iter_mut().enumerate() {
                let changed = apply(&mut workload.changes, part, unvaried(), draft);
                variants.extend(changed.into_iter().map(|variant| Variant { point: vec![Some(number)], ..variant }));
            }
            let all = match part.scope {
                Scope::Scheme => &mut self.schemes,
                Scope::Network => &mut self.networks,
                Scope::Experiment => &mut self.protocols,
            };
            all.extend(apply(&mut self.swept, part, variants, draft));
        }
        for Swept { path, entry, .. } in self.all_paths().into_iter().filter(|swept| !swept.is_known) {
            let problem = draft.unknown_path(path);
            problem.into_iter().for_each(|problem| draft.errors.push(entry.blame(problem.in_key())));
        }
    }
}

/// Adds an axis for each path to the points of some variants, and varies them along it.
fn apply(paths: &mut [Swept], part: &Part, mut variants: Vec<Variant<Tree>>, draft: &mut Draft) -> Vec<Variant<Tree>> {
    let first_axis = variants.first().map_or(0, |variant| variant.point.len());
    variants.iter_mut().for_each(|variant| variant.point.resize(first_axis + paths.len(), None));
    let mut order = Vec::from_iter(paths.iter_mut().zip(first_axis..));
    order.sort_by_key(|(swept, _)| part.depth(swept));
    order.into_iter().for_each(|(swept, axis)| swept.multiply(axis, part, &mut variants, draft));
    variants
}

impl Swept {
    /// Replaces each variant that has the path with one for each value.
    fn multiply(&mut self, axis: usize, part: &Part, variants: &mut Vec<Variant<Tree>>, draft: &mut Draft) {
        let (mut some_have, mut some_lack) = (false, false);
        for variant in std::mem::take(variants) {
            let reach = part.reach(&variant.value, self);
            some_have |= matches!(reach, Reach::At(_) | Reach::Unreadable);
            some_lack |= matches!(reach, Reach::Missing);
            let Reach::At(place) = reach else {
                variants.push(variant);
                continue;
            };
            if self.resolved.is_none() {
                self.resolved = Some(self.with_files(part, &variant.value, &place));
            }
            for (number, value) in self.values().iter().enumerate() {
                let mut varied = variant.clone();
                varied.point[axis] = Some(number);
                place.put(&mut varied.value, value, &mut draft.errors);
                variants.push(varied);
            }
        }
        if some_lack {
            let notice = part.scope.unchanged(part.name.as_deref().unwrap_or(AS_SWEPT), &self.path);
            draft.warnings.push(if some_have { format!("in part of the sweep, {notice}") } else { notice });
        }
        if some_have && part.scope == Scope::Scheme {
            let by = format!("`{}` in {}", self.path, self.by);
            draft.warnings.extend(draft.schemes[part.place].overruled(&self.path, &by));
        }
        self.is_known |= some_have;
    }

    /// The values as they were typed, but with each file known for one, so that it can be named from another folder.
    fn with_files(&self, part: &Part, tree: &Tree, place: &Place) -> Tree {
        let mut list = self.entry.clone();
        for value in list.children_mut().iter_mut().filter(|value| has_text(value)) {
            let mut tree = tree.clone();
            place.put(&mut tree, value, &mut Diagnostics::default());
            if let Reach::At(place) = part.reach(&tree, self) {
                place.present().into_iter().for_each(|spelt_out| value.take_files_from(spelt_out));
            }
        }
        list
    }
}

fn has_text(tree: &Tree) -> bool {
    tree.text().is_some() || tree.children().iter().any(has_text)
}
