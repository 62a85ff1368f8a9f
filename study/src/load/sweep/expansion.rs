//! Makes a variant of each part for every combination of the swept paths that it has.

use plugsync_workspace_model::document::{Diagnostics, Tree};

use super::part::Part;
use super::{Sweep, Swept};
use crate::grid::Variant;
use crate::load::AS_SWEPT;
use crate::load::draft::Draft;
use crate::load::places::{Place, Reach, Scope};

impl Sweep {
    pub(super) fn vary(&mut self, parts: &[Part], draft: &mut Draft) {
        let mut is_known = vec![false; self.swept.len()];
        for part in parts {
            let point = vec![None; self.swept.len()];
            let mut variants = vec![Variant { of: part.place, point, value: part.tree.clone() }];
            let mut order = Vec::from_iter(0..self.swept.len());
            order.sort_by_key(|axis| part.depth(&self.swept[*axis]));
            for axis in order {
                is_known[axis] |= self.swept[axis].multiply(axis, part, &mut variants, draft);
            }
            match part.scope {
                Scope::Scheme => self.schemes.append(&mut variants),
                Scope::Network => self.networks.append(&mut variants),
                Scope::Experiment => self.protocols.append(&mut variants),
            }
        }
        for (Swept { path, entry, .. }, _) in self.swept.iter().zip(is_known).filter(|(_, is_known)| !is_known) {
            let problem = draft.unknown_path(path);
            problem.into_iter().for_each(|problem| draft.errors.push(entry.blame(problem.in_key())));
        }
    }
}

impl Swept {
    /// Replaces each variant that has the path with one for each value. Returns whether any may have it.
    fn multiply(&mut self, axis: usize, part: &Part, variants: &mut Vec<Variant<Tree>>, draft: &mut Draft) -> bool {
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
            draft
                .warnings
                .extend(draft.schemes[part.place].overruled(&self.path, &format!("the sweep of `{}`", self.path)));
        }
        some_have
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
