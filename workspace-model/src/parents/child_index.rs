use std::collections::{BTreeMap, BTreeSet};

use crate::{EntityId, limits};

/// Finds the entities that move in the world when another one does.
#[derive(Debug, Default)]
pub struct ChildIndex {
    parents: BTreeMap<EntityId, EntityId>,
    children: BTreeMap<EntityId, BTreeSet<EntityId>>,
}

impl ChildIndex {
    /// Records an entity's parent, and returns whether it has changed. Pass `None` for an entity that is gone, too.
    pub fn set_parent(&mut self, child: EntityId, parent: Option<EntityId>) -> bool {
        let earlier = match parent {
            Some(parent) => self.parents.insert(child, parent),
            None => self.parents.remove(&child),
        };
        if earlier == parent {
            return false;
        }
        if let Some(earlier) = earlier
            && let Some(siblings) = self.children.get_mut(&earlier)
        {
            siblings.remove(&child);
            if siblings.is_empty() {
                self.children.remove(&earlier);
            }
        }
        if let Some(parent) = parent {
            self.children.entry(parent).or_default().insert(child);
        }
        true
    }

    /// `entities` with their descendants, as far down as the limit on depth.
    pub fn with_descendants(&self, entities: impl IntoIterator<Item = EntityId>) -> BTreeSet<EntityId> {
        let mut found = BTreeSet::from_iter(entities);
        let mut generation = Vec::from_iter(found.iter().copied());
        for _ in 0..limits::PARENT_DEPTH {
            let children = generation.iter().filter_map(|id| self.children.get(id)).flatten();
            generation = children.copied().filter(|child| found.insert(*child)).collect();
        }
        found
    }
}
