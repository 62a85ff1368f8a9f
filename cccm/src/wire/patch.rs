use std::sync::Arc;

use plugsync_workspace_model::{EntityId, Store, Time, View, limits};

use super::{Decoder, Malformed, Message};

/// Some entities of a store with rules, at one tick. Unlike states, which are merged by time, a patch overwrites
/// whatever a copy holds.
pub(crate) struct Patch {
    pub(crate) view: View,
    gone: Vec<EntityId>,
}

impl Message {
    /// Adds a patch that holds the `named` entities, and removes those in `gone`. A named entity that the store lacks
    /// is removed too.
    pub(crate) fn put_patch(
        &mut self,
        store: &Store,
        named: impl IntoIterator<Item = EntityId>,
        mut gone: Vec<EntityId>,
    ) -> &mut Self {
        let mut rows = Vec::new();
        for id in named {
            match store.row(id) {
                Some(row) => rows.push(row),
                None => gone.push(id),
            }
        }
        self.put(&(store.view().tick(), gone)).put_view(store.view(), &rows)
    }

    /// Adds a patch that holds all of a view.
    pub(crate) fn put_snapshot(&mut self, view: &View) -> &mut Self {
        self.put_view_patch(view, &[])
    }

    /// Adds a patch that holds all of a view, and removes the entities in `gone`.
    pub(crate) fn put_view_patch(&mut self, view: &View, gone: &[EntityId]) -> &mut Self {
        self.put(&(view.tick(), gone)).put_view(view, &Vec::from_iter(0..view.len()))
    }
}

impl Decoder<'_> {
    /// Takes a patch for a store.
    pub(crate) fn take_patch(&mut self, store: &Store) -> Result<Patch, Malformed> {
        let (tick, gone) = self.take()?;
        let mut view = View::new(Arc::clone(store.view().schema()));
        self.take_view(&mut view)?;
        view.set_tick(tick);
        if store.view().len() + view.ids().iter().filter(|id| store.row(**id).is_none()).count() > limits::ENTITIES {
            return Err(Malformed("more entities than a store may hold"));
        }
        Ok(Patch { view, gone })
    }
}

impl Patch {
    pub(crate) fn apply(&self, store: &mut Store, now: Time) {
        for id in &self.gone {
            store.remove(*id);
        }
        store.overwrite(&self.view, now);
        store.set_tick(self.view.tick());
    }
}
