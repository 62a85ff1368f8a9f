use crate::{EntityId, View};

/// Finds the rows of a [`View`] by id. It is rebuilt only when the view's entities have changed.
#[derive(Debug, Default)]
pub struct RowIndex {
    /// The view's ids, in the order of its rows.
    ids: Vec<EntityId>,
    sorted: Vec<(EntityId, usize)>,
}

impl RowIndex {
    /// Makes this the index of `view`.
    pub fn update(&mut self, view: &View) {
        if !self.is_of(view) {
            view.ids().clone_into(&mut self.ids);
            self.sorted.clear();
            self.sorted.extend(self.ids.iter().copied().zip(0..));
            self.sorted.sort_unstable();
        }
    }

    /// An entity's row.
    pub fn row(&self, id: EntityId) -> Option<usize> {
        self.sorted.binary_search_by_key(&id, |(id, _)| *id).ok().map(|index| self.sorted[index].1)
    }

    pub(crate) fn is_of(&self, view: &View) -> bool {
        self.ids == view.ids()
    }

    /// Each entity with its row, in the order of the ids.
    pub(crate) fn by_id(&self) -> impl Iterator<Item = (EntityId, usize)> {
        self.sorted.iter().copied()
    }
}
